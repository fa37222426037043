#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "libstore/catalog/records.h"

// Which of a tablet's rowsets to merge. It reads only their records, and keeps no state.
namespace stele {

enum class CompactionKind : uint8_t {
  kCumulative,  // Recent rowsets, from the cumulative point on.
  kBase,        // From the oldest rowset on.
  kFull,        // All of them, on request.
};

std::string_view CompactionKindName(CompactionKind kind);

enum class Eagerness : uint8_t {
  kWriter,  // Someone waits, so only what is cheap or overdue.
  kCompactor,
  kFull,  // Until one rowset without dead rows is left.
};

// Merge rowsets `begin` up to `end`.
struct CompactionPick {
  CompactionKind kind;
  size_t begin;
  size_t end;
  std::string reason;
};

// The sorted runs that a merge would read.
uint64_t ScoreOf(std::span<const RowsetRecord> rowsets);
uint64_t BytesOf(std::span<const RowsetRecord> rowsets);

// How many of the oldest rowsets are large and sorted enough to be left to base compaction.
size_t CumulativePoint(std::span<const RowsetRecord> rowsets);

std::optional<CompactionPick> PickRowsets(std::span<const RowsetRecord> rowsets, uint64_t dead_rows,
                                          Eagerness eagerness, int64_t now_micros);

}  // namespace stele
