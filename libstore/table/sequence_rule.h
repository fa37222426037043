#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "libstore/catalog/table_schema.h"
#include "libstore/segment/segment.h"
#include "libstore/table/key_probe.h"

// Which of two rows with one key stays: the higher sequence, NULL being the lowest; on a tie, or
// with no sequence column, the later row.
namespace stele {

// Nothing, for NULL, compares below every value.
using SequenceRank = std::optional<Int128>;

inline SequenceRank RankAt(const Column& sequence, size_t row) {
  if (sequence.IsNull(row)) return std::nullopt;
  return sequence.physical() == Physical::kInt64 ? sequence.values<int64_t>()[row]
                                                 : sequence.values<Int128>()[row];
}
SequenceRank RankOf(const Value& sequence);
Column ColumnOfRanks(Physical physical, std::span<const SequenceRank> ranks);
// Of any row of the segment, live or not.
SequenceRank HighestRank(const TableSchema& schema, const Segment& segment);

// Keeps each key's winner. `sequence` is in input order, and is unused without a sequence column.
void KeepWinners(const TableSchema& schema, const Column& sequence, SortedKeys& sorted);

// The loser of each match, on whichever side it lies.
struct Losers {
  Array<uint32_t> keys;  // Positions among the keys that were looked up.
  Array<uint32_t> rows;  // Of the segment.
};

enum class KeysCame : uint8_t { kLater, kEarlier };

// `sequence` has a value for each key that was looked up, or is unused.
Losers FindLosers(const TableSchema& schema, const Column& sequence, KeysCame order,
                  const Segment& segment, KeyMatches matches);

}  // namespace stele
