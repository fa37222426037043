#include "libstore/table/change_log.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "libstore/base/error.h"
#include "libstore/base/memory.h"
#include "libstore/table/key_probe.h"
#include "libstore/table/row_merge.h"

namespace stele {
namespace {

// The columns of change marks take ids from the top, which no table's columns reach.
constexpr uint32_t kLastColumnId = std::numeric_limits<uint32_t>::max();

}  // namespace

void ChangeLog::Add(Stretch stretch) {
  Ensure(context_.schema.is_keyed(), "only a keyed table merges rows");
  Run run{stretch.start, {std::vector<Column>(stretch.columns), stretch.rows}, {}, {}};
  ForEachColumn(stretch.columns, stretch.rows,
                [&](size_t c) { run.rows.columns[c] = stretch.Unpack(c); });
  // A transaction may hold the ends of many inputs.
  if (!stretch.ends_input || MemoryInUse() > MemoryLimit() / 2) {
    run.file = Spill(std::exchange(run.rows, {}));
  }
  const std::lock_guard lock(mutex_);
  runs_.push_back(std::move(run));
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
  runs_.push_back({start, {}, segment, {}});
}

std::vector<ChangeLog::Run>& ChangeLog::SortedRuns() {
  std::ranges::sort(runs_, {}, &Run::start);
  return runs_;
}

Batch ChangeLog::Load(const Run& run) const {
  if (!run.file) return run.rows;
  context_.pending_files.WaitUntilReadable();
  const std::shared_ptr<const Segment> segment = context_.data_files.OpenSegment(*run.file);
  const std::vector<SegmentColumn>& columns = segment->layout().columns;
  const Array<uint32_t> all = AllRows(segment->rows());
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
