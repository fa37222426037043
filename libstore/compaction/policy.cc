#include "libstore/compaction/policy.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "libstore/column/calendar.h"

namespace stele {
namespace {

using Rowsets = std::span<const RowsetRecord>;

constexpr uint64_t kMebibyte = uint64_t{1} << 20;
constexpr uint64_t kMinCumulativeScore = 5;
constexpr uint64_t kMinCumulativeBytes = 64 * kMebibyte;
constexpr size_t kMostBaseRowsets = 5;
// Merging this little takes about as long as a commit, so smaller rowsets all count as one size.
constexpr uint64_t kTinyBytes = 256 << 10;
// A writer merges more than 2 MiB only at this score.
constexpr uint64_t kCheapBytes = 2 * kMebibyte;
constexpr uint64_t kOverdueScore = 32;

uint64_t LevelOf(uint64_t bytes) {
  return bytes < kTinyBytes ? 0 : std::min(std::bit_floor(bytes), 512 * kMebibyte);
}

uint64_t PromotionBytes(Rowsets rowsets) {
  return std::clamp(BytesOf(rowsets.first(1)) / 20, 128 * kMebibyte, 1024 * kMebibyte);
}

std::optional<CompactionPick> PickForDeadRows(Rowsets rowsets, uint64_t dead_rows,
                                              Eagerness eagerness) {
  uint64_t rows = 0;
  for (const RowsetRecord& rowset : rowsets) {
    for (const FileRecord& segment : rowset.segments) rows += segment.rows;
  }
  const bool for_writer = eagerness == Eagerness::kWriter;
  if (dead_rows * 100 <= rows * (for_writer ? 50 : 30)) return std::nullopt;
  if (for_writer && BytesOf(rowsets) < kTinyBytes) return std::nullopt;
  return CompactionPick{CompactionKind::kBase, 0, rowsets.size(),
                        fmt::format("{}% of the rows are dead", dead_rows * 100 / rows)};
}

// A rowset is rewritten only with about its own size in newer ones, so each byte is rewritten about
// once for each doubling.
std::optional<CompactionPick> PickCumulative(Rowsets rowsets, Eagerness eagerness) {
  size_t begin = CumulativePoint(rowsets);
  uint64_t bytes = BytesOf(rowsets.subspan(begin));
  for (const bool promotes = bytes >= PromotionBytes(rowsets); !promotes && begin < rowsets.size();
       ++begin) {
    const uint64_t oldest = BytesOf(rowsets.subspan(begin, 1));
    if (rowsets[begin].overlapping || LevelOf(oldest) <= LevelOf(bytes - oldest)) break;
    bytes -= oldest;
  }
  const uint64_t score = ScoreOf(rowsets.subspan(begin));
  const bool is_due =
      eagerness == Eagerness::kWriter
          ? score >= (bytes <= kCheapBytes ? kMinCumulativeScore : kOverdueScore)
          : score >= kMinCumulativeScore || (score > 1 && bytes >= kMinCumulativeBytes);
  if (!is_due) return std::nullopt;
  return CompactionPick{
      CompactionKind::kCumulative, begin, rowsets.size(),
      fmt::format("{} sorted runs of like size lie past the cumulative point", score)};
}

std::optional<CompactionPick> PickBase(Rowsets rowsets, int64_t now_micros) {
  const size_t end = CumulativePoint(rowsets);
  if (end < 2) return std::nullopt;
  const uint64_t percent = BytesOf(rowsets.subspan(1, end - 1)) * 100 / BytesOf(rowsets.first(1));
  std::string reason;
  if (end > kMostBaseRowsets) {
    reason = fmt::format("{} rowsets lie below the cumulative point", end);
  } else if (percent > 30) {
    reason = fmt::format("the rowsets below the cumulative point add {}% to the base", percent);
  } else if (now_micros - rowsets[0].created_micros > kMicrosPerDay) {
    reason = "the base is over a day old";
  } else {
    return std::nullopt;
  }
  return CompactionPick{CompactionKind::kBase, 0, end, reason};
}

}  // namespace

std::string_view CompactionKindName(CompactionKind kind) {
  if (kind == CompactionKind::kCumulative) return "cumulative";
  return kind == CompactionKind::kBase ? "base" : "full";
}

uint64_t ScoreOf(Rowsets rowsets) {
  uint64_t score = 0;
  for (const RowsetRecord& rowset : rowsets)
    score += rowset.overlapping ? rowset.segments.size() : 1;
  return score;
}

uint64_t BytesOf(Rowsets rowsets) {
  uint64_t bytes = 0;
  for (const RowsetRecord& rowset : rowsets) {
    for (const FileRecord& segment : rowset.segments) bytes += segment.bytes;
  }
  return bytes;
}

size_t CumulativePoint(Rowsets rowsets) {
  size_t point = 0;
  while (point < rowsets.size() && !rowsets[point].overlapping &&
         BytesOf(rowsets.subspan(point, 1)) >= PromotionBytes(rowsets)) {
    ++point;
  }
  return point;
}

std::optional<CompactionPick> PickRowsets(Rowsets rowsets, uint64_t dead_rows, Eagerness eagerness,
                                          int64_t now_micros) {
  if (rowsets.empty()) return std::nullopt;
  if (eagerness == Eagerness::kFull) {
    const uint64_t score = ScoreOf(rowsets);
    if (score == 1 && dead_rows == 0) return std::nullopt;
    return CompactionPick{CompactionKind::kFull, 0, rowsets.size(),
                          fmt::format("sorted runs: {}, dead rows: {}", score, dead_rows)};
  }
  if (auto pick = PickForDeadRows(rowsets, dead_rows, eagerness)) return pick;
  if (auto pick = PickCumulative(rowsets, eagerness)) return pick;
  return eagerness == Eagerness::kWriter ? std::nullopt : PickBase(rowsets, now_micros);
}

}  // namespace stele
