#include "libstore/segment/key_search.h"

#include <algorithm>
#include <numeric>

#include "libstore/column/ordering.h"

namespace stele {
namespace {

// While most keys turn out to be present, the filter only adds work.
constexpr size_t kMinKeysToJudgeFilter = 8;

using Columns = std::vector<Column>;

// REQUIRES: flat.
int CompareKeys(const Columns& a, size_t a_row, const Columns& b, size_t b_row) {
  for (size_t i = 0; i < a.size(); ++i) {
    const bool a_null = a[i].IsNull(a_row);
    const bool b_null = b[i].IsNull(b_row);
    if (a_null != b_null) return a_null ? -1 : 1;
    if (a_null) continue;
    const int order = VisitPhysical(a[i].physical(), [&]<typename T>(std::type_identity<T>) {
      const T& left = a[i].values<T>()[a_row];
      const T& right = b[i].values<T>()[b_row];
      return ValueLess(left, right) ? -1 : ValueEqual(left, right) ? 0 : 1;
    });
    if (order != 0) return order;
  }
  return 0;
}

bool StartsWithPlainInteger(const Columns& key) {
  return key[0].physical() == Physical::kInt64 && key[0].nulls() == nullptr;
}

// For each wanted key, the first place in `page` whose value is not less, or else the last place.
// The searches advance together with no branch, so that their loads overlap.
void LowerBounds(const int64_t* page, size_t size, const int64_t* keys, RowSpan wanted,
                 uint32_t* places) {
  constexpr size_t kGroup = 8;
  for (size_t first = 0; first < wanted.size(); first += kGroup) {
    std::array<int64_t, kGroup> key{};
    std::array<uint32_t, kGroup> place{};
    for (size_t i = 0; i < kGroup; ++i)
      key[i] = keys[wanted[std::min(first + i, wanted.size() - 1)]];
    for (auto left = static_cast<uint32_t>(size); left > 1; left -= left / 2) {
      for (size_t i = 0; i < kGroup; ++i) {
        place[i] += (left / 2) & -static_cast<uint32_t>(page[place[i] + left / 2 - 1] < key[i]);
      }
    }
    std::ranges::copy(place, places + first);
  }
}

class KeySearch {
 public:
  KeySearch(const KeyIndex& index, const Batch& keys, std::span<const uint64_t> hashes)
      : index_(index), hashes_(hashes) {
    for (const Column& column : keys.columns) keys_.push_back(column.Flatten());
  }

  KeyMatches Run() {
    const size_t pages = index_.columns[0]->page_count();
    size_t next = FirstKeyFrom(0, 0, hashes_.size());
    const size_t end =
        PartitionPoint(next, hashes_.size(), [&](size_t key) { return Compare(key, pages) <= 0; });
    for (size_t page = 0; next < end; ++page) {
      if (page + 1 < pages && Compare(next, page + 1) >= 0) {
        page = PartitionPoint(page + 2, pages, [&](size_t p) { return Compare(next, p) >= 0; }) - 1;
      }
      const size_t page_end = page + 1 == pages ? end : FirstKeyFrom(page + 1, next, end);
      SearchPage(page, next, page_end - next);
      next = page_end;
    }
    return std::move(matches_);
  }

 private:
  int Compare(size_t key, size_t fence) const {
    return CompareKeys(keys_, key, index_.fences, fence);
  }
  size_t FirstKeyFrom(size_t fence, size_t begin, size_t end) const {
    return PartitionPoint(begin, end, [&](size_t key) { return Compare(key, fence) < 0; });
  }

  void SearchPage(size_t page, size_t first_key, size_t key_count) {
    wanted_.resize(key_count);
    if (keys_tried_ >= kMinKeysToJudgeFilter && 2 * matches_.keys.size() > keys_tried_) {
      std::iota(wanted_.begin(), wanted_.end(), first_key);
    } else {
      wanted_.resize(index_.filter->Select(page, hashes_.subspan(first_key, key_count), first_key,
                                           wanted_.data()));
    }
    keys_tried_ += key_count;
    if (wanted_.empty()) return;

    const LiveRows all(index_.columns[0]->page(page).rows);
    Columns stored;
    for (const ChunkReader* column : index_.columns) {
      stored.push_back(column->ReadPage(page, all).Flatten());
    }
    const size_t first_match = matches_.rows.size();
    Match(stored);
    const std::span places(matches_.rows.begin() + first_match, matches_.rows.end());
    if (index_.rows == nullptr) {
      for (uint32_t& place : places) place += page * kPageRows;
    } else if (!places.empty()) {
      index_.rows->OpenValues(page).DecodeCodes({places.size(), places.data()}, places_.data());
      std::copy_n(places_.data(), places.size(), places.begin());
    }
  }

  // Adds the wanted keys that are among `stored`, with their places there.
  void Match(const Columns& stored) {
    const size_t size = stored[0].size();
    const bool by_integer = StartsWithPlainInteger(stored) && StartsWithPlainInteger(keys_);
    places_.resize(wanted_.size());
    if (by_integer) {
      LowerBounds(stored[0].values<int64_t>(), size, keys_[0].values<int64_t>(),
                  {wanted_.data(), wanted_.size()}, places_.data());
    }
    size_t place = 0;
    for (size_t i = 0; i < wanted_.size(); ++i) {
      const uint32_t key = wanted_[i];
      if (by_integer) {
        place = std::max<size_t>(place, places_[i]);
        if (stored[0].values<int64_t>()[places_[i]] != keys_[0].values<int64_t>()[key]) continue;
      }
      if (!by_integer || stored.size() > 1) {
        const auto before = [&](size_t row) { return CompareKeys(stored, row, keys_, key) < 0; };
        size_t stride = 1;
        for (; place + stride <= size && before(place + stride - 1); stride *= 2) place += stride;
        place = PartitionPoint(place, std::min(place + stride - 1, size), before);
        if (place == size || CompareKeys(stored, place, keys_, key) != 0) continue;
      }
      matches_.keys.push_back(key);
      matches_.rows.push_back(place);
    }
  }

  const KeyIndex& index_;
  Columns keys_;
  std::span<const uint64_t> hashes_;
  KeyMatches matches_;
  size_t keys_tried_ = 0;
  Array<uint32_t> wanted_;
  Array<uint32_t> places_;
};

}  // namespace

KeyMatches SearchKeys(const KeyIndex& index, const Batch& keys, std::span<const uint64_t> hashes) {
  return KeySearch(index, keys, hashes.first(keys.rows)).Run();
}

}  // namespace stele
