#include "libstore/table/collector.h"

#include <algorithm>
#include <iterator>

namespace stele {

std::vector<std::string> Collector::RemoveUnpinned(const CatalogState& state) {
  const KeyRange durable{RetiredRecord::All().begin,
                         RetiredRecord::Key(catalog_.DurableVersion() + 1, 0, 0)};
  std::vector<std::string> keys;
  // In small steps, so that the backlog behind a long reader costs a write nothing.
  constexpr size_t kStep = 16;
  for (KeyRange rest = durable;; rest.begin = keys.back() + '\0') {
    const CatalogState::Entries entries = state.Scan(rest, kStep);
    for (const auto& [key, value] : entries) {
      if (!TryRemove(DecodeRecord<RetiredRecord>(value))) return keys;
      keys.push_back(key);
    }
    if (entries.size() < kStep) return keys;
  }
}

void Collector::Watch(std::vector<RetiredRecord> retired) {
  const std::lock_guard lock(mutex_);
  std::ranges::move(retired, std::back_inserter(watched_));
}

void Collector::RemoveWatched() noexcept {
  const std::lock_guard lock(mutex_);
  try {
    auto first_pinned = watched_.begin();
    while (first_pinned != watched_.end() && TryRemove(*first_pinned)) ++first_pinned;
    watched_.erase(watched_.begin(), first_pinned);
  } catch (const std::exception&) {
    watched_.clear();  // They are still on record, for the next write.
  }
}

uint64_t Collector::PinnedBytes(const CatalogState& state, std::optional<uint64_t> table_id) {
  uint64_t bytes = 0;
  for (const RetiredRecord& retired : ScanRecords<RetiredRecord>(state, RetiredRecord::All())) {
    if (table_id && retired.table_id != *table_id) continue;
    if (!catalog_.IsPinnedBelow(retired.version)) continue;
    for (const FileRecord& file : retired.files) bytes += file.bytes;
  }
  return bytes;
}

bool Collector::TryRemove(const RetiredRecord& retired) {
  if (catalog_.IsPinnedBelow(retired.version)) return false;
  for (const FileRecord& file : retired.files) files_.Remove(file.name);
  return true;
}

}  // namespace stele
