#include "libstore/column/sort_rows.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "libstore/base/cancellation.h"
#include "libstore/base/threads.h"
#include "libstore/column/ordering.h"

// A row's normalized key is a sequence of 64-bit lanes: for each column a NULL mark, then the
// value, or seven bytes of text at a time. One round takes a range of rows that tie so far, reduces
// each next lane to the bits that vary within the range, packs as many as fit above the row's place
// into one word, and radix-sorts the words. Rows that still tie go into another round.
namespace stele {
namespace {

constexpr size_t kParallelRows = size_t{1} << 16;
constexpr size_t kMaxSlices = 16;
constexpr size_t kInsertionSortWords = 32;
constexpr int kMaxRadixBits = 11;
constexpr uint32_t kTextLaneBytes = 7;
constexpr uint64_t kSignBit = uint64_t{1} << 63;

size_t SliceCount(size_t size) {
  return size < kParallelRows ? 1 : std::min(ThreadCount(), kMaxSlices);
}

// Calls work(slice, begin, end) on equal parts of [0, size).
template <typename Work>
void ForEachSlice(size_t size, size_t slices, const Work& work) {
  if (slices == 1) return work(0, 0, size);
  ParallelFor(slices, [&](size_t i) { work(i, size * i / slices, size * (i + 1) / slices); });
}

// tied[i] says that rows first + i - 1 and first + i are equal in the keys before this one.
// Brings that up to date, or returns false on a pair that is out of order.
template <typename ValueAt>
bool KeyAscends(const SortColumn& key, size_t first, std::span<uint8_t> tied, ValueAt value_at) {
  const uint8_t* const nulls = key.column.nulls();
  bool disorder = false;
  for (size_t i = 0; i < tied.size(); ++i) {
    if (tied[i] == 0) continue;
    const size_t row = first + i;
    if (nulls != nullptr && (nulls[row - 1] | nulls[row]) != 0) {
      tied[i] = nulls[row - 1] & nulls[row];
      disorder |= tied[i] == 0 && (nulls[row] != 0) == key.order.nulls_first;
    } else {
      const bool equal = ValueEqual(value_at(row - 1), value_at(row));
      tied[i] = equal ? 1 : 0;
      disorder |= !equal & (ValueLess(value_at(row - 1), value_at(row)) == key.order.descending);
    }
  }
  return !disorder;
}

bool IsSorted(std::span<const SortColumn> keys, size_t rows) {
  std::array<uint8_t, 1024> marks;
  for (size_t first = 1; first < rows; first += marks.size()) {
    const std::span<uint8_t> tied(marks.data(), std::min(marks.size(), rows - first));
    std::ranges::fill(tied, 1);
    for (const SortColumn& key : keys) {
      const Column& column = key.column;
      const bool ascends = VisitPhysical(column.physical(), [&]<typename T>(std::type_identity<T>) {
        if constexpr (std::is_same_v<T, StringRef>) {
          return KeyAscends(key, first, tied, [&](size_t row) { return column.TextAt(row); });
        } else {
          return KeyAscends(key, first, tied,
                            [values = column.values<T>()](size_t row) { return values[row]; });
        }
      });
      if (!ascends) return false;
      if (std::memchr(tied.data(), 1, tied.size()) == nullptr) break;
    }
  }
  return true;
}

void InsertionSort(uint64_t* words, size_t size) {
  for (size_t i = 1; i < size; ++i) {
    const uint64_t word = words[i];
    size_t place = i;
    for (; place > 0 && words[place - 1] > word; --place) words[place] = words[place - 1];
    words[place] = word;
  }
}

// Most significant digit first. REQUIRES: the low `place_bits` bits ascend already.
void RadixSort(uint64_t* words, uint64_t* spare, size_t size, int place_bits) {
  if (size <= kInsertionSortWords) return InsertionSort(words, size);
  uint64_t varying = 0;
  for (size_t i = 0; i < size; ++i) varying |= words[i] ^ words[0];
  const int key_bits = static_cast<int>(std::bit_width(varying)) - place_bits;
  if (key_bits <= 0) return;
  const int bits = std::min({key_bits, kMaxRadixBits, static_cast<int>(std::bit_width(size))});
  const int shift = place_bits + key_bits - bits;
  const size_t buckets = size_t{1} << bits;
  const uint64_t mask = buckets - 1;

  const size_t slices = SliceCount(size);
  std::vector<uint32_t> places(slices * buckets);
  ForEachSlice(size, slices, [&](size_t slice, size_t begin, size_t end) {
    uint32_t* const counts = &places[slice * buckets];
    for (size_t i = begin; i < end; ++i) ++counts[words[i] >> shift & mask];
  });
  uint32_t total = 0;
  for (size_t bucket = 0; bucket < buckets; ++bucket) {
    for (size_t slice = 0; slice < slices; ++slice) {
      total += std::exchange(places[slice * buckets + bucket], total);
    }
  }
  ForEachSlice(size, slices, [&](size_t slice, size_t begin, size_t end) {
    uint32_t* const next = &places[slice * buckets];
    const int digit_shift = shift;  // Copies, which the stores below cannot be taken to change.
    const uint64_t digit_mask = mask;
    for (size_t i = begin; i < end; ++i) {
      spare[next[words[i] >> digit_shift & digit_mask]++] = words[i];
    }
  });

  const uint32_t* const ends = &places[(slices - 1) * buckets];
  const size_t groups = std::min(buckets, slices == 1 ? 1 : slices * 16);
  ForEachSlice(buckets, groups, [&](size_t, size_t first, size_t last) {
    const size_t start = first == 0 ? 0 : ends[first - 1];
    const size_t stop = ends[last - 1];
    std::copy(spare + start, spare + stop, words + start);
    if (bits == key_bits) return;
    // Neighbouring small buckets are finished in one sweep, in which no word leaves its bucket.
    size_t unsorted = start;
    for (size_t bucket = first, begin = start; bucket < last; begin = ends[bucket++]) {
      if (ends[bucket] - begin <= kInsertionSortWords) continue;
      InsertionSort(words + unsorted, begin - unsorted);
      RadixSort(words + begin, spare + begin, ends[bucket] - begin, place_bits);
      unsorted = ends[bucket];
    }
    InsertionSort(words + unsorted, stop - unsorted);
  });
}

uint64_t RealLane(double value) {
  if (std::isnan(value)) return ~uint64_t{0};
  const auto bits = std::bit_cast<uint64_t>(value + 0.0);  // Adding 0 turns -0 into 0.
  return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
}

// Seven bytes from `offset` on, zero-padded, then how many bytes remain; 8 stands for more.
uint64_t TextLane(const StringRef& text, uint32_t offset) {
  if (text.size() <= offset) return 0;
  const uint32_t remaining = std::min(text.size() - offset, 8U);
  // The load stays within the text, or within the zero padding of inline text.
  const uint32_t start = std::min(offset, std::max(text.size(), 8U) - 8);
  uint64_t bytes;
  std::memcpy(&bytes, text.data() + start, sizeof bytes);
  return (__builtin_bswap64(bytes) << 8 * (offset - start) & ~uint64_t{0xFF}) | remaining;
}

// For each entry of a dictionary, a number that orders as its text does.
Array<uint32_t> RankEntries(Column entries) {
  entries.DropNulls();
  const SortColumn key{entries, {}};
  const Array<uint32_t> order = SortRows({&key, 1});
  const StringRef* const texts = entries.values<StringRef>();
  Array<uint32_t> ranks(order.size());
  uint32_t rank = 0;
  for (size_t i = 0; i < order.size(); ++i) {
    if (i != 0 && texts[order[i]] != texts[order[i - 1]]) ++rank;
    ranks[order[i]] = rank;
  }
  return ranks;
}

// A lane of the normalized key.
struct Lane {
  uint32_t key = 0;
  bool past_null_mark = false;
  uint32_t offset = 0;  // Bytes of the value before it.
};

// Places in the order whose rows are equal in every lane before `lane`.
struct Tie {
  uint32_t begin;
  uint32_t size;
  Lane lane;
};

// What a lane's values have in common within a tie.
struct LaneSummary {
  uint64_t min;
  uint64_t max;
  uint64_t varying;  // The bits that are not the same in all.
  uint64_t set;      // The bits that are set in any.
};

class RowSorter {
 public:
  RowSorter(std::span<const SortColumn> keys, std::span<uint32_t> order)
      : keys_(keys), order_(order), words_(order.size()), spare_(order.size()) {
    for (const SortColumn& key : keys) {
      const auto& entries = key.column.dictionary();
      const bool worth_ranking = entries != nullptr && entries->size() <= order.size();
      ranks_.push_back(worth_ranking ? RankEntries(*entries) : Array<uint32_t>());
    }
  }

  // Threads share the rounds of a large tie, and divide the small ties among them.
  void Sort() {
    std::vector<Tie> large = {{0, static_cast<uint32_t>(order_.size()), {}}};
    Array<Tie> small;
    while (!large.empty()) {
      ThrowIfCancelled();
      const Tie tie = large.back();
      large.pop_back();
      small.clear();
      SortRound(tie, [&](const Tie& rest) {
        rest.size >= kParallelRows ? large.push_back(rest) : small.push_back(rest);
      });
      const size_t groups = std::min(small.size(), SliceCount(tie.size) == 1 ? 1 : 4 * kMaxSlices);
      ForEachSlice(small.size(), groups, [&](size_t, size_t begin, size_t end) {
        SortSmallTies({small.data() + begin, end - begin});
      });
    }
  }

 private:
  void SortSmallTies(std::span<const Tie> ties) {
    std::vector<Tie> pending;
    for (const Tie& first : ties) {
      for (pending.push_back(first); !pending.empty();) {
        const Tie tie = pending.back();
        pending.pop_back();
        SortRound(tie, [&](const Tie& rest) { pending.push_back(rest); });
      }
    }
  }

  // Sorts a tie by one word's worth of lanes, and reports the ties that remain.
  template <typename Report>
  void SortRound(Tie tie, Report report) {
    const int place_bits = static_cast<int>(std::bit_width(tie.size - 1));
    if (!PackAndSort(tie, place_bits) || tie.lane.key == keys_.size()) return;
    const uint64_t* const words = &words_[tie.begin];
    for (uint32_t begin = 0, end = 1; begin < tie.size; begin = end++) {
      while (end < tie.size && (words[end] ^ words[begin]) >> place_bits == 0) ++end;
      if (end - begin > 1) report(Tie{tie.begin + begin, end - begin, tie.lane});
    }
  }

  // Moves tie.lane past the lanes that it used up. Returns false when the rows are all equal.
  bool PackAndSort(Tie& tie, int place_bits) {
    uint64_t* const words = &words_[tie.begin];
    uint64_t* const spare = &spare_[tie.begin];
    uint32_t* const rows = &order_[tie.begin];
    const size_t slices = SliceCount(tie.size);
    int free_bits = 64 - place_bits;
    bool packed = false;
    while (free_bits > 0 && tie.lane.key < keys_.size()) {
      const SortColumn& key = keys_[tie.lane.key];
      if (key.column.nulls() == nullptr) tie.lane.past_null_mark = true;
      const LaneSummary summary = ReadLane(tie);
      if (summary.varying != 0) {
        const int top = static_cast<int>(std::bit_width(summary.max - summary.min));
        const int width = top - std::countr_zero(summary.varying);
        const int taken = std::min(width, free_bits);
        const bool inverted =
            tie.lane.past_null_mark ? key.order.descending : key.order.nulls_first;
        // Inverting both sides of the subtraction measures down from the largest value.
        const uint64_t flip = inverted ? ~uint64_t{0} : 0;
        const uint64_t base = inverted ? ~summary.max : summary.min;
        free_bits -= taken;
        const int shift = place_bits + free_bits;
        ForEachSlice(tie.size, slices, [=](size_t, size_t begin, size_t end) {
          for (size_t i = begin; i < end; ++i) {
            words[i] = (packed ? words[i] : i) | ((spare[i] ^ flip) - base) >> (top - taken)
                                                                                   << shift;
          }
        });
        packed = true;
        if (taken < width) break;  // The next round reads this lane again, over a narrower range.
      }
      Advance(tie, summary);
    }
    if (!packed) return false;

    RadixSort(words, spare, tie.size, place_bits);
    const uint64_t place_mask = (uint64_t{1} << place_bits) - 1;
    const bool rows_are_places = tie.size == order_.size();
    if (!rows_are_places) std::copy_n(rows, tie.size, spare);
    ForEachSlice(tie.size, slices, [=](size_t, size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) {
        const uint64_t place = words[i] & place_mask;
        rows[i] = static_cast<uint32_t>(rows_are_places ? place : spare[place]);
      }
    });
    return true;
  }

  // Fills the tie's part of spare_ with its next lane.
  LaneSummary ReadLane(const Tie& tie) {
    const Column& column = keys_[tie.lane.key].column;
    const uint8_t* const nulls = column.nulls();
    const uint32_t offset = tie.lane.offset;
    if (!tie.lane.past_null_mark) {
      return Fill(tie, nullptr, [=](uint32_t row) { return uint64_t{nulls[row]}; });
    }
    if (const uint32_t* const ranks = ranks_[tie.lane.key].data()) {
      return Fill(tie, nulls,
                  [ranks, codes = column.codes()](uint32_t row) { return ranks[codes[row]]; });
    }
    switch (column.physical()) {
      case Physical::kInt64:
        return Fill(tie, nulls, [values = column.values<int64_t>()](uint32_t row) {
          return static_cast<uint64_t>(values[row]) ^ kSignBit;
        });
      case Physical::kInt128:
        return Fill(tie, nulls, [offset, values = column.values<Int128>()](uint32_t row) {
          return offset == 0 ? static_cast<uint64_t>(values[row] >> 64) ^ kSignBit
                             : static_cast<uint64_t>(values[row]);
        });
      case Physical::kDouble:
        return Fill(tie, nulls, [values = column.values<double>()](uint32_t row) {
          return RealLane(values[row]);
        });
      case Physical::kString:
        break;
    }
    return Fill(tie, nulls, [&](uint32_t row) { return TextLane(column.TextAt(row), offset); });
  }

  // NULL rows borrow the lane of some other row, so that they tie and widen no range.
  template <typename LaneOf>
  LaneSummary Fill(const Tie& tie, const uint8_t* nulls, LaneOf lane_of) {
    const uint32_t* const rows = &order_[tie.begin];
    uint64_t* const lanes = &spare_[tie.begin];
    size_t first = 0;
    while (nulls != nullptr && first < tie.size && nulls[rows[first]] != 0) ++first;
    if (first == tie.size) return {};
    const uint64_t sample = lane_of(rows[first]);
    const size_t slices = SliceCount(tie.size);
    std::array<LaneSummary, kMaxSlices> parts;
    ForEachSlice(tie.size, slices, [=, &parts](size_t slice, size_t begin, size_t end) {
      LaneSummary part{sample, sample, 0, 0};
      for (size_t i = begin; i < end; ++i) {
        const uint64_t lane = nulls != nullptr && nulls[rows[i]] != 0 ? sample : lane_of(rows[i]);
        lanes[i] = lane;
        part.min = std::min(part.min, lane);
        part.max = std::max(part.max, lane);
        part.varying |= lane ^ sample;
      }
      parts[slice] = part;
    });
    LaneSummary whole = parts[0];
    for (size_t i = 1; i < slices; ++i) {
      whole.min = std::min(whole.min, parts[i].min);
      whole.max = std::max(whole.max, parts[i].max);
      whole.varying |= parts[i].varying;
    }
    whole.set = sample | whole.varying;
    return whole;
  }

  void Advance(Tie& tie, const LaneSummary& summary) const {
    Lane& lane = tie.lane;
    const Physical physical = keys_[lane.key].column.physical();
    if (!lane.past_null_mark) {
      lane.past_null_mark = true;
    } else if (physical == Physical::kInt128 && lane.offset == 0) {
      lane.offset = sizeof(uint64_t);
    } else if (physical == Physical::kString && ranks_[lane.key].empty() &&
               (summary.set & 8) != 0) {
      lane.offset += kTextLaneBytes;
      if (summary.varying == 0) SkipCommonText(tie);
    } else {
      lane = {.key = lane.key + 1};
    }
  }

  // Passes over text that all the rows share, in doubling steps: the work stays within a constant
  // factor of the distance covered.
  void SkipCommonText(Tie& tie) const {
    const Column& column = keys_[tie.lane.key].column;
    const auto rows = order_.subspan(tie.begin, tie.size);
    const auto first =
        std::ranges::find_if(rows, [&](uint32_t row) { return !column.IsNull(row); });
    const std::string_view model = column.TextAt(*first).view();
    uint32_t& offset = tie.lane.offset;
    for (uint32_t step = 16; offset + step < model.size(); offset += step, step *= 2) {
      for (const uint32_t row : rows) {
        if (column.IsNull(row)) continue;
        const std::string_view text = column.TextAt(row).view();
        if (text.size() <= offset + step) return;
        if (text.data() != model.data() && std::memcmp(&text[offset], &model[offset], step) != 0) {
          return;
        }
      }
    }
  }

  std::span<const SortColumn> keys_;
  std::vector<Array<uint32_t>> ranks_;  // Per key; empty unless its dictionary was ranked.
  // All three are indexed by place, so disjoint ties need no lock.
  std::span<uint32_t> order_;
  Array<uint64_t> words_;
  Array<uint64_t> spare_;
};

}  // namespace

Array<uint32_t> SortRows(std::span<const SortColumn> keys) {
  Array<uint32_t> order(keys.front().column.size());
  std::iota(order.begin(), order.end(), 0U);
  if (!IsSorted(keys, order.size())) RowSorter(keys, {order.data(), order.size()}).Sort();
  return order;
}

}  // namespace stele
