#include "libstore/table/change_log.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "libstore/base/error.h"
#include "libstore/base/memory.h"
#include "libstore/table/row_merge.h"

namespace stele {
namespace {

// The columns of change marks take ids from the top, which no table's columns reach.
constexpr uint32_t kLastColumnId = std::numeric_limits<uint32_t>::max();

// Every thread may be merging a run, with its input, the stored values and the result in memory.
size_t MostRowsInRun(const TableSchema& schema) {
  constexpr size_t kFewestRows = 1024;
  size_t row_bytes = 128;  // To sort, look up and decide.
  for (const ColumnSchema& column : schema.columns)
    row_bytes += 3 * WidthOf(column.type.physical());
  return std::max(kFewestRows, MemoryLimit() / 2 / ThreadCount() / row_bytes);
}

}  // namespace

void ChangeLog::Add(Stretch stretch) {
  Ensure(context_.schema.is_keyed(), "only a keyed table merges rows");
  Batch rows{std::vector<Column>(stretch.columns), stretch.rows};
  ForEachColumn(stretch.columns, rows.rows, [&](size_t c) { rows.columns[c] = stretch.Unpack(c); });
  // A transaction may hold the ends of many inputs.
  const bool spills = !stretch.ends_input || MemoryInUse() > MemoryLimit() / 4;
  const size_t most = MostRowsInRun(context_.schema);
  for (size_t first = 0; first < rows.rows; first += most) {
    Run run{stretch.start, rows.Slice(first, std::min(most, rows.rows - first))};
    if (spills) {
      run.file = Spill(std::exchange(run.rows, {}));
      run.count = run.file->rows;
    }
    const std::lock_guard lock(mutex_);
    runs_.push_back(std::move(run));
  }
}

FileRecord ChangeLog::Spill(Batch rows) const {
  const TableSchema& schema = context_.schema;
  if (schema.model == KeyModel::kAggregate && rows.columns.size() == schema.columns.size()) {
    const ChangesByKey changes(schema, std::move(rows));
    const StoredRows nothing(schema, changes.keys(), {}, context_.data_files, nullptr);
    rows = MergeRows(context_, changes, nothing, 0).rows;
  }
  SegmentLayout layout{context_.layout.columns, {}, {}};
  for (uint32_t id = kLastColumnId; layout.columns.size() < rows.columns.size(); --id) {
    SegmentColumn& column = layout.columns.emplace_back();
    column.id = id;
    column.type = DataType::BigInt();
  }
  FileRecord file = context_.pending_files.Write(kSegmentSuffix, rows.rows, [&](WritableFile& out) {
    return WriteSegment(layout, rows, out);
  });
  context_.pending_files.MarkScratch(file);
  return file;
}

void ChangeLog::Adopt(InputPlace start, const FileRecord& segment) {
  context_.pending_files.MarkScratch(segment);
  const size_t most = MostRowsInRun(context_.schema);
  for (size_t first = 0; first < segment.rows; first += most) {
    runs_.push_back({start, {}, segment, first, std::min<size_t>(most, segment.rows - first)});
  }
}

std::vector<ChangeLog::Run>& ChangeLog::SortedRuns() {
  std::ranges::stable_sort(runs_, {}, &Run::start);
  return runs_;
}

Batch ChangeLog::Load(const Run& run) const {
  if (!run.file) return run.rows;
  context_.pending_files.WaitUntilReadable();
  const std::shared_ptr<const Segment> segment = context_.data_files.OpenSegment(*run.file);
  const std::vector<SegmentColumn>& columns = segment->layout().columns;
  Array<uint32_t> all(run.count);
  std::iota(all.begin(), all.end(), static_cast<uint32_t>(run.first));
  Batch rows{std::vector<Column>(columns.size()), all.size()};
  ForEachColumn(columns.size(), rows.rows,
                [&](size_t c) { rows.columns[c] = segment->Read(columns[c].id, all).Flatten(); });
  return rows;
}

uint64_t ChangeLog::rows_superseded() const {
  uint64_t rows = 0;
  for (const Run& run : runs_) rows += run.superseding.count();
  return rows;
}

}  // namespace stele
