#include "libexec/cluster/catalog/catalog_log.h"

#include "libexec/cluster/catalog/cluster_records.h"

namespace stele {
namespace {

constexpr uint32_t kLogFormat = 1;
// etcd refuses a request of over 1.5 MiB by default.
constexpr size_t kPartBytes = size_t{1} << 20;
constexpr size_t kLeastBytesBetweenImages = size_t{4} << 20;
// Each may have a part's bytes, and a request has little time.
constexpr size_t kEntriesPerRead = 64;
const std::string kImagePrefix = "image/";

std::string EntryKey(uint64_t index) { return fmt::format("log/{:016x}", index); }
std::string ImageKey(uint64_t index) { return fmt::format("{}{:016x}", kImagePrefix, index); }
std::string PartsKey(uint64_t index) { return fmt::format("parts/{:016x}", index); }
std::string PartKey(const std::string& parts_key, uint64_t id, uint32_t part) {
  return fmt::format("{}/{:016x}/{}", parts_key, id, part);
}
uint64_t IndexIn(const std::string& key) {
  return std::stoull(key.substr(key.find('/') + 1), nullptr, 16);
}

using WireChanges = google::protobuf::RepeatedPtrField<wire::Change>;

template <typename Items>
void AddWireChanges(const Items& items, WireChanges& changes) {
  for (const auto& [key, item] : items) {
    const std::optional<std::string_view> value = item;
    wire::Change& change = *changes.Add();
    change.set_key(key);
    change.set_value(std::string(value.value_or("")));
    change.set_is_deletion(!value);
  }
}

template <typename Items>
std::string EncodeChanges(const Items& records, const Items& cluster) {
  wire::Changes changes;
  AddWireChanges(records, *changes.mutable_records());
  AddWireChanges(cluster, *changes.mutable_cluster_records());
  if (changes.ByteSizeLong() > INT32_MAX) {
    Fail(ErrorCode::kLimitExceeded,
         "the cluster's catalog, or one change to it, would pass 2 GiB; use fewer tablets");
  }
  return changes.SerializeAsString();
}

std::shared_ptr<const MemoryState> Changed(const std::shared_ptr<const MemoryState>& state,
                                           WireChanges& changes, uint64_t version) {
  if (changes.empty() && state->version() == version) return state;
  MemoryState::Layer layer;
  layer.reserve(changes.size());
  for (wire::Change& change : changes) {
    auto& item = layer.emplace_back(std::move(*change.mutable_key()), std::nullopt);
    if (!change.is_deletion()) item.second = std::move(*change.mutable_value());
  }
  return state->With(std::move(layer), version);
}

LoggedState StateAfter(const LoggedState& base, uint64_t index, uint64_t version,
                       const std::string& encoded) {
  auto changes = DecodeWire<wire::Changes>(encoded);
  return {index, Changed(base.records, *changes.mutable_records(), version),
          Changed(base.cluster, *changes.mutable_cluster_records(), 0)};
}

[[noreturn]] void FailLogLost(uint64_t index) {
  Fail(ErrorCode::kCorruption,
       "etcd no longer has entry {} of the catalog; was it emptied, or restored from a snapshot?",
       index);
}

}  // namespace

LogProposal::LogProposal(LoggedState on)
    : base(std::move(on)), records(*base.records), cluster(*base.cluster) {}

uint64_t LogProposal::version() const {
  return records.changes().empty() ? base.records->version() : records.version();
}

LoggedState CatalogLog::Known() const {
  const std::lock_guard lock(mutex_);
  return known_;
}

LoggedState CatalogLog::Refresh() {
  const uint64_t begun_before = reads_begun_;
  const std::lock_guard lock(reading_);
  // Those who waited share the outcome of a read that began after they came.
  if (last_read_ <= begun_before) {
    last_read_ = ++reads_begun_;
    last_failure_ = nullptr;
    try {
      ReadNewEntries();
    } catch (const Error&) {
      last_failure_ = std::current_exception();
    }
  }
  if (last_failure_) std::rethrow_exception(last_failure_);
  return Known();
}

void CatalogLog::ReadNewEntries() {
  for (bool is_complete = false; !is_complete;) {
    const uint64_t index = Known().index;
    EtcdTransaction read{.reads = {{EntryKey(index + 1), EntryKey(UINT64_MAX)}},
                         .most_read = kEntriesPerRead};
    read.conditions.push_back({EntryKey(index), EtcdCondition::kPresent});
    const EtcdResult found = etcd_.Run(read);
    // The newest entry is never erased.
    if (!found.held && found.reads[0].empty() && index != 0) FailLogLost(index);
    is_complete = found.reads[0].size() < kEntriesPerRead;
    for (const EtcdValue& entry : found.reads[0]) {
      const LoggedState base = Known();
      const uint64_t next = IndexIn(entry.key);
      if (next <= base.index) continue;
      if (next == base.index + 1 && Apply(base, next, entry.value)) continue;
      ReadImage();
      if (Known().index == index) FailLogLost(index + 1);
      is_complete = false;
      break;
    }
  }
}

void CatalogLog::ReadImage() {
  // Its parts go only when a newer image takes its place.
  for (std::string failed;;) {
    const EtcdResult found = etcd_.Run({.reads = {KeyRange::WithPrefix(kImagePrefix)}});
    if (found.reads[0].empty() || found.reads[0].back().key == failed) return;
    const EtcdValue& image = found.reads[0].back();
    if (Apply({}, IndexIn(image.key), image.value)) break;
    failed = image.key;
  }
}

bool CatalogLog::Apply(const LoggedState& base, uint64_t index, const std::string& encoded) {
  auto entry = DecodeWire<wire::LogEntry>(encoded);
  if (entry.format() > kLogFormat) {
    Fail(ErrorCode::kUnsupported,
         "the cluster's catalog has format {}, and this release reads up to format {}; upgrade "
         "Stele",
         entry.format(), kLogFormat);
  }
  std::string& changes = *entry.mutable_changes();
  for (uint32_t part = 0; part < entry.parts(); ++part) {
    const EtcdResult found =
        etcd_.Run({.reads = {OnlyKey(PartKey(PartsKey(index), entry.id(), part))}});
    if (found.reads[0].empty()) return false;
    changes += found.reads[0][0].value;
  }
  Publish(StateAfter(base, index, entry.version(), changes), changes.size());
  return true;
}

void CatalogLog::Publish(const LoggedState& state, size_t bytes) {
  {
    const std::lock_guard lock(mutex_);
    if (state.index <= known_.index) return;
    if (state.index == known_.index + 1) {
      bytes_since_image_ += bytes;
    } else {
      image_bytes_ = bytes;
      bytes_since_image_ = 0;
    }
    known_ = state;
    if (!versions_.emplace(state.records->version(), state.records).second) return;
  }
  on_version_();
}

std::shared_ptr<const MemoryState> CatalogLog::Find(uint64_t version) const {
  const std::lock_guard lock(mutex_);
  const auto found = versions_.find(version);
  return found == versions_.end() ? nullptr : found->second;
}

void CatalogLog::ForgetBelow(uint64_t version) {
  const std::lock_guard lock(mutex_);
  versions_.erase(versions_.begin(), versions_.lower_bound(version));
}

std::string CatalogLog::StoreChanges(const std::string& parts_key, uint64_t id, uint64_t version,
                                     std::string changes) {
  wire::LogEntry entry;
  entry.set_format(kLogFormat);
  entry.set_id(id);
  entry.set_version(version);
  if (changes.size() <= kPartBytes) {
    entry.set_changes(std::move(changes));
    return entry.SerializeAsString();
  }
  for (size_t start = 0; start < changes.size(); start += kPartBytes) {
    etcd_.Run(
        {.writes = {{PartKey(parts_key, id, entry.parts()), changes.substr(start, kPartBytes)}}});
    entry.set_parts(entry.parts() + 1);
  }
  return entry.SerializeAsString();
}

CatalogLog::Outcome CatalogLog::Append(const LogProposal& proposal,
                                       std::vector<EtcdCondition> conditions, bool& is_in_doubt) {
  const uint64_t index = proposal.base.index + 1;
  const std::string changes = EncodeChanges(proposal.records.changes(), proposal.cluster.changes());
  const std::string entry = StoreChanges(PartsKey(index), proposal.id, proposal.version(), changes);
  // Without the one before it, its place may be free only because an image has replaced both.
  conditions.push_back(index == 1 ? EtcdCondition{"log/"}
                                  : EtcdCondition{EntryKey(index - 1), EtcdCondition::kPresent});
  conditions.push_back({EntryKey(index)});

  const bool was_in_doubt = std::exchange(is_in_doubt, true);
  const EtcdResult result = etcd_.Run({.conditions = std::move(conditions),
                                       .writes = {{EntryKey(index), entry}},
                                       .reads = {OnlyKey(EntryKey(index))}});
  is_in_doubt = was_in_doubt || result.was_repeated;
  if (result.reads[0].empty()) {
    if (Refresh().index < index) return Outcome::kRefused;
    const EtcdResult later = etcd_.Run({.reads = {OnlyKey(EntryKey(index))}});
    if (later.reads[0].empty() && is_in_doubt) {
      Fail(ErrorCode::kIo, "etcd's answer was lost, and so is the entry that would tell");
    }
    is_in_doubt = false;
    const bool is_ours = !later.reads[0].empty() && later.reads[0][0].value == entry;
    return is_ours ? Outcome::kAppended : Outcome::kOvertaken;
  }
  is_in_doubt = false;
  if (result.reads[0][0].value != entry) return Outcome::kOvertaken;
  Publish(StateAfter(proposal.base, index, proposal.version(), changes), changes.size());
  return Outcome::kAppended;
}

bool CatalogLog::WantsImage() const {
  const std::lock_guard lock(mutex_);
  return bytes_since_image_ > std::max(image_bytes_, kLeastBytesBetweenImages);
}

void CatalogLog::WriteImage(const EtcdCondition& condition) {
  const LoggedState state = Known();
  const KeyRange all{"", "\xFF"};
  std::string changes = EncodeChanges(state.records->Scan(all, CatalogState::kAll),
                                      state.cluster->Scan(all, CatalogState::kAll));
  const size_t bytes = changes.size();
  const std::string image =
      StoreChanges(PartsKey(state.index), RandomId(), state.records->version(), std::move(changes));
  etcd_.Run({.conditions = {condition, {EntryKey(state.index), EtcdCondition::kPresent}},
             .writes = {{ImageKey(state.index), image}},
             .erasures = {{ImageKey(0), ImageKey(state.index)},
                          {EntryKey(0), EntryKey(state.index)},
                          {PartsKey(0), PartsKey(state.index)}}});
  const std::lock_guard lock(mutex_);
  image_bytes_ = bytes;
  bytes_since_image_ = 0;
}

}  // namespace stele
