#include "libexec/operators/spill/holding_sink.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "libexec/pipeline/concatenate.h"
#include "libstore/base/threads.h"

namespace stele {

HoldingSink::HoldingSink(const Execution& execution, std::string_view operator_name,
                         size_t work_bytes_per_row, Overflow overflow)
    : operator_name_(operator_name),
      work_bytes_per_row_(work_bytes_per_row),
      overflow_(std::move(overflow)),
      share_(SharersIn(execution)),
      holdings_(ThreadCount()) {}

HoldingSink::HoldingSink() : holdings_(ThreadCount()) {}

void HoldingSink::BeginSource(size_t morsels) {
  source_start_ = std::exchange(morsels_, morsels_ + morsels);
}

bool HoldingSink::Consume(Origin origin, Batch rows) {
  const auto fits = [&](size_t bytes, size_t count, size_t parts) {
    return count < (size_t{1} << 31) &&
           share_.Allows(bytes, bytes + count * work_bytes_per_row_, parts);
  };
  for (Column& column : rows.columns) {
    if (rows.rows < kFewRows && column.heap() != nullptr && !column.is_dictionary()) {
      column = WithOwnText(column);
    }
  }
  const size_t bytes = FlatBytes(rows);
  if (overflow_ && !overflowed_ && !fits(bytes_ += bytes, rows_ += rows.rows, 1))
    overflowed_ = true;
  Holding& own = holdings_[origin.driver];
  own.bytes += bytes;
  own.rows += rows.rows;
  own.parts.push_back({source_start_ + origin.morsel, std::move(rows)});
  if (overflowed_ && !fits(own.bytes, own.rows, holdings_.size())) PassOn(own);
  return true;
}

void HoldingSink::PassOn(Holding& holding) {
  if (holding.parts.empty()) return;
  BlameForMemory(operator_name_, [&] { overflow_(std::exchange(holding, {}).parts); });
}

std::optional<Batch> HoldingSink::Finish(std::span<const Physical> physicals) {
  if (overflowed_) {
    ParallelFor(holdings_.size(), [&](size_t driver) { PassOn(holdings_[driver]); });
    return std::nullopt;
  }
  std::vector<HeldRows> all;
  for (Holding& holding : holdings_) std::ranges::move(holding.parts, std::back_inserter(all));
  std::ranges::stable_sort(all, {}, &HeldRows::morsel);
  std::vector<Batch> parts;
  parts.reserve(all.size());
  for (HeldRows& held : all) parts.push_back(std::move(held.rows));
  return ConcatenateKeepingDictionaries(parts, physicals);
}

}  // namespace stele
