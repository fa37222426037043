#include "libstore/table/sequence_rule.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace stele {

SequenceRank RankOf(const Value& sequence) {
  return sequence.is_null() ? SequenceRank() : sequence.integer();
}

Column ColumnOfRanks(Physical physical, std::span<const SequenceRank> ranks) {
  Column sequence = Column::Allocate(physical, ranks.size());
  uint8_t* nulls = nullptr;
  for (size_t row = 0; row < ranks.size(); ++row) {
    if (physical == Physical::kInt64) {
      sequence.mutable_values<int64_t>()[row] = static_cast<int64_t>(ranks[row].value_or(0));
    } else {
      sequence.mutable_values<Int128>()[row] = ranks[row].value_or(0);
    }
    if (ranks[row]) continue;
    if (nulls == nullptr) nulls = sequence.AllocateNulls();
    nulls[row] = 1;
  }
  return sequence;
}

SequenceRank HighestRank(const TableSchema& schema, const Segment& segment) {
  return RankOf(segment.Statistics(schema.columns[schema.sequence_column.value()].id).max);
}

void KeepWinners(const TableSchema& schema, const Column& sequence, SortedKeys& sorted) {
  const Array<uint8_t> repeats = sorted.MarkRepeats();
  if (std::ranges::find(repeats, 1) == repeats.end()) return;
  const auto rank = [&](uint32_t i) { return RankAt(sequence, sorted.input_rows[i]); };
  Array<uint32_t> winners;
  for (uint32_t i = 0; i < repeats.size(); ++i) {
    if (repeats[i] == 0) {
      winners.push_back(i);
    } else if (!schema.sequence_column || rank(i) >= rank(winners.back())) {
      winners.back() = i;
    }
  }
  sorted.Keep(winners);
}

Losers FindLosers(const TableSchema& schema, const Column& sequence, KeysCame order,
                  const Segment& segment, KeyMatches matches) {
  const bool keys_win_ties = order == KeysCame::kLater;
  if (!schema.sequence_column || matches.keys.empty()) {
    return keys_win_ties ? Losers{{}, std::move(matches.rows)}
                         : Losers{std::move(matches.keys), {}};
  }
  // Most changes are newer than all that the segment holds, and a late one is often older than all.
  // Neither needs a page to be read.
  const uint32_t column_id = schema.columns[*schema.sequence_column].id;
  const SequenceRank highest = HighestRank(schema, segment);
  const ColumnStatistics& statistics = segment.Statistics(column_id);
  const SequenceRank lowest = statistics.nulls != 0 ? SequenceRank() : RankOf(statistics.min);
  const auto key_wins = [&](uint32_t key, const SequenceRank& stored) {
    return keys_win_ties ? RankAt(sequence, key) >= stored : RankAt(sequence, key) > stored;
  };
  Losers losers;
  KeyMatches open;
  for (size_t i = 0; i < matches.keys.size(); ++i) {
    if (key_wins(matches.keys[i], highest)) {
      losers.rows.push_back(matches.rows[i]);
    } else if (!key_wins(matches.keys[i], lowest)) {
      losers.keys.push_back(matches.keys[i]);
    } else {
      open.keys.push_back(matches.keys[i]);
      open.rows.push_back(matches.rows[i]);
    }
  }
  if (open.keys.empty()) return losers;
  const Column stored = segment.Read(column_id, open.rows);
  const auto won_at_once = static_cast<ptrdiff_t>(losers.rows.size());
  const auto lost_at_once = static_cast<ptrdiff_t>(losers.keys.size());
  for (size_t i = 0; i < open.keys.size(); ++i) {
    if (key_wins(open.keys[i], RankAt(stored, i))) {
      losers.rows.push_back(open.rows[i]);
    } else {
      losers.keys.push_back(open.keys[i]);
    }
  }
  std::inplace_merge(losers.keys.begin(), losers.keys.begin() + lost_at_once, losers.keys.end());
  // A bitmap takes ascending rows fastest.
  if (std::is_sorted(matches.rows.begin(), matches.rows.end())) {
    std::inplace_merge(losers.rows.begin(), losers.rows.begin() + won_at_once, losers.rows.end());
  }
  return losers;
}

}  // namespace stele
