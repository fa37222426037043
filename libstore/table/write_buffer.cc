#include "libstore/table/write_buffer.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "libstore/base/error.h"
#include "libstore/segment/segment_writer.h"

namespace stele {

Arrivals Arrivals::Everything() {
  Arrivals all;
  all.spans_[0] = std::numeric_limits<uint64_t>::max();
  return all;
}

bool Arrivals::is_everything() const {
  return NextMissing(0) == std::numeric_limits<uint64_t>::max();
}

void Arrivals::Add(uint64_t position) {
  Ensure(NextMissing(position) == position, "each position is appended once");
  const uint64_t end = NextMissing(position + 1);
  spans_.erase(position + 1);
  const auto after = spans_.upper_bound(position);
  const bool extends = after != spans_.begin() && std::prev(after)->second == position;
  spans_[extends ? std::prev(after)->first : position] = end;
}

uint64_t Arrivals::NextMissing(uint64_t position) const {
  const auto after = spans_.upper_bound(position);
  return after == spans_.begin() ? position : std::max(position, std::prev(after)->second);
}

Column Stretch::TakeColumn(size_t column) { return Concatenate(std::exchange(parts[column], {})); }

size_t WriteBuffer::Add(InputPlace place, Batch rows) {
  const size_t count = rows.rows;
  const size_t bytes = rows.EstimateBytes();
  const std::lock_guard lock(mutex_);
  return Note({place, std::make_shared<Batch>(std::move(rows)), 0, count, bytes});
}

size_t WriteBuffer::AddCopy(InputPlace place, const Batch& source, RowSpan rows) {
  const std::lock_guard lock(mutex_);
  if (builders_.size() != source.columns.size()) SealSharedBlock();
  if (shared_block_ == nullptr) {
    shared_block_ = std::make_shared<Batch>();
    for (const Column& column : source.columns) builders_.emplace_back(column.physical());
  }
  const size_t offset = builders_[0].size();
  size_t bytes = 0;
  for (size_t c = 0; c < builders_.size(); ++c) {
    const size_t before = builders_[c].EstimateBytes();
    builders_[c].Append(source.columns[c], rows);
    bytes += builders_[c].EstimateBytes() - before;
  }
  return Note({place, shared_block_, offset, rows.size(), bytes});
}

size_t WriteBuffer::Note(Run run) {
  run.bytes += sizeof(Run);
  rows_ += run.rows;
  bytes_ += run.bytes;
  return runs_.emplace_back(std::move(run)).bytes;
}

void WriteBuffer::SealSharedBlock() {
  if (shared_block_ == nullptr) return;
  shared_block_->rows = builders_[0].size();
  for (ColumnBuilder& builder : builders_) shared_block_->columns.push_back(builder.Finish());
  builders_.clear();
  shared_block_ = nullptr;
}

WriteBuffer::RunRange WriteBuffer::LongestStretch(const Arrivals& arrivals) const {
  RunRange longest;
  for (size_t begin = 0; begin < runs_.size();) {
    // It ends before a batch that is still to come, and before rows that were taken already.
    InputPlace limit{arrivals.NextMissing(runs_[begin].place.position), 0};
    const auto taken = taken_starts_.upper_bound(runs_[begin].place);
    if (taken != taken_starts_.end()) limit = std::min(limit, *taken);
    RunRange range{begin, begin, 0};
    while (range.end < runs_.size() && runs_[range.end].place < limit &&
           range.rows + runs_[range.end].rows <= kMaxSegmentRows) {
      range.rows += runs_[range.end++].rows;
    }
    if (range.rows > longest.rows) longest = range;
    begin = std::max(range.end, begin + 1);
  }
  return longest;
}

Stretch WriteBuffer::Take(const Arrivals& arrivals) {
  const std::lock_guard lock(mutex_);
  std::ranges::sort(runs_, {}, &Run::place);
  const RunRange range = LongestStretch(arrivals);
  if (range.rows == 0) return {};
  SealSharedBlock();

  Stretch stretch{runs_[range.begin].place, range.rows, 0, arrivals.is_everything(), {}};
  size_t columns = 0;
  for (size_t i = range.begin; i < range.end; ++i) {
    columns = std::max(columns, runs_[i].block->columns.size());
  }
  stretch.parts.resize(columns);
  for (size_t i = range.begin; i < range.end;) {
    const Run& first = runs_[i];
    size_t rows = 0;
    for (; i < range.end && runs_[i].block == first.block && runs_[i].offset == first.offset + rows;
         ++i) {
      rows += runs_[i].rows;
      stretch.bytes += runs_[i].bytes;
    }
    const std::vector<Column>& block = first.block->columns;
    for (size_t c = 0; c < columns; ++c) {
      stretch.parts[c].push_back(c < block.size()
                                     ? block[c].Slice(first.offset, rows)
                                     : Column::Repeat(Physical::kInt64, Value::Integer(0), rows));
    }
  }
  taken_starts_.insert(stretch.start);
  runs_.erase(runs_.begin() + static_cast<ptrdiff_t>(range.begin),
              runs_.begin() + static_cast<ptrdiff_t>(range.end));
  rows_ -= stretch.rows;
  bytes_ -= stretch.bytes;
  return stretch;
}

}  // namespace stele
