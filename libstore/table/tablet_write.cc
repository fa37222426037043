#include "libstore/table/tablet_write.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "libstore/base/cancellation.h"
#include "libstore/base/error.h"
#include "libstore/base/threads.h"

namespace stele {
namespace {

constexpr size_t kRowsWorthThreads = 16'384;

void ForEachColumn(size_t columns, size_t rows, const std::function<void(size_t)>& task) {
  if (rows >= kRowsWorthThreads) {
    ParallelFor(columns, task);
    return;
  }
  for (size_t c = 0; c < columns; ++c) task(c);
}

std::vector<Value> KeyAt(const TableSchema& schema, const Batch& rows, size_t row) {
  std::vector<Value> key;
  for (const size_t column : schema.key) key.push_back(rows.columns[column].ValueAt(row));
  return key;
}

uint64_t RowsIn(std::span<const FileRecord> files) {
  uint64_t rows = 0;
  for (const FileRecord& file : files) rows += file.rows;
  return rows;
}

// The positions below `count` that `excluded` does not hold.
Array<uint32_t> RowsOutside(const Array<uint64_t>& excluded, size_t count) {
  Array<uint32_t> rows(count);
  size_t kept = 0;
  for (uint32_t row = 0; row < count; ++row) {
    rows[kept] = row;
    kept += ~excluded[row / 64] >> (row % 64) & 1;
  }
  rows.resize(kept);
  return rows;
}

}  // namespace

void TabletWrite::Flush(Stretch stretch, const Tablet& base) {
  ThrowIfCancelled();
  const TableSchema& schema = context_.schema;
  if (stretch.parts.size() != schema.columns.size()) {
    Fail(ErrorCode::kUnsupported, "deletes and partial updates are not supported");
  }
  Batch rows{std::vector<Column>(schema.columns.size()), stretch.rows};
  const auto take = [&](size_t c) {
    return rows.columns[c].size() != 0 ? std::move(rows.columns[c]) : stretch.TakeColumn(c);
  };

  std::optional<SortedKeys> sorted;
  if (!schema.key.empty()) {
    Batch keys{{}, stretch.rows};
    for (const size_t c : schema.key) keys.columns.push_back(stretch.TakeColumn(c));
    sorted.emplace(keys);
  }
  if (schema.is_keyed()) {
    Column sequence;
    if (schema.sequence_column) {
      sequence = rows.columns[*schema.sequence_column] = take(*schema.sequence_column);
    }
    KeepWinners(schema, sequence, *sorted);
    CompeteWithBase(*sorted, sequence, base);
    rows.rows = sorted->keys.rows;
  }

  OwnSegment segment{{}, stretch.start, {}, {}};
  if (rows.rows != 0) {
    ForEachColumn(rows.columns.size(), rows.rows, [&](size_t c) {
      if (const auto key = std::ranges::find(schema.key, c); key != schema.key.end()) {
        rows.columns[c] = sorted->keys.columns[key - schema.key.begin()];
      } else {
        rows.columns[c] =
            !sorted || sorted->is_input ? take(c) : take(c).Gather(sorted->input_rows);
      }
    });
    sorted.reset();
    segment.first_key = KeyAt(schema, rows, 0);
    segment.last_key = KeyAt(schema, rows, rows.rows - 1);
    segment.file = context_.pending_files.Write(kSegmentSuffix, rows.rows, [&](WritableFile& file) {
      return WriteSegment(context_.layout, rows, file);
    });
  }
  const std::lock_guard lock(mutex_);
  rows_dropped_ += stretch.rows - rows.rows;
  if (rows.rows != 0) segments_.push_back(std::move(segment));
}

void TabletWrite::CompeteWithBase(SortedKeys& sorted, const Column& sequence, const Tablet& base) {
  if (base.segments().empty()) return;
  const TableSchema& schema = context_.schema;
  const Column key_sequence =
      schema.sequence_column ? sequence.Gather(sorted.input_rows) : Column();
  Array<uint64_t> lost((sorted.keys.rows + 63) / 64, 0);
  KeyProbe probe(schema, sorted.keys);
  for (size_t s = base.segments().size(); s-- > 0 && !probe.done();) {
    const FileRecord& file = base.segments()[s];
    const std::shared_ptr<const Segment> segment = context_.data_files.OpenSegment(file);
    const Losers losers =
        FindLosers(schema, key_sequence, KeysCame::kLater, *segment,
                   probe.FindLive(*segment, [&] { return base.DeletedRows(file); }));
    Mark(file, losers.rows);
    for (const uint32_t key : losers.keys) lost[key / 64] |= uint64_t{1} << (key % 64);
  }
  // A key's sequence never falls, so no later commit can make a winner of these.
  sorted.Keep(RowsOutside(lost, sorted.keys.rows));
}

bool TabletWrite::EndFlushes() {
  std::ranges::sort(segments_, {}, &OwnSegment::start);
  for (size_t s = 1; s < segments_.size(); ++s) {
    const std::vector<Value>& last = segments_[s - 1].last_key;
    const std::vector<Value>& first = segments_[s].first_key;
    overlapping_ |= context_.schema.is_keyed() ? !(last < first) : first < last;
  }
  return overlapping_;
}

void TabletWrite::SettleOwnSegments() {
  if (!overlapping_) return;
  const Tablet nothing_committed(context_.data_files);
  for (size_t later = 1; later < segments_.size(); ++later) {
    const OwnSegment& source = segments_[later];
    std::vector<FileRecord> rivals;
    for (const OwnSegment& earlier : std::span(segments_).first(later)) {
      if (earlier.last_key < source.first_key || source.last_key < earlier.first_key) continue;
      rivals.push_back(earlier.file);
    }
    Compete(source.file, KeysCame::kLater, rivals, nothing_committed);
  }
}

void TabletWrite::Compete(const FileRecord& source, KeysCame order,
                          std::span<const FileRecord> others, const Tablet& committed) {
  if (others.empty()) return;
  const TableSchema& schema = context_.schema;
  const Array<uint32_t> live =
      RowsOutside(DeadRows(source, committed).ToMask(source.rows), source.rows);
  if (live.empty()) return;
  const std::shared_ptr<const Segment> stored = context_.data_files.OpenSegment(source);
  const auto read = [&](size_t c) { return stored->Read(schema.columns[c].id, live).Flatten(); };
  Batch keys{{}, live.size()};
  for (const size_t c : schema.key) keys.columns.push_back(read(c));
  std::optional<Column> sequence;

  KeyProbe probe(schema, std::move(keys));
  for (size_t s = others.size(); s-- > 0 && !probe.done();) {
    ThrowIfCancelled();
    const FileRecord& file = others[s];
    const std::shared_ptr<const Segment> segment = context_.data_files.OpenSegment(file);
    KeyMatches matches = probe.FindLive(*segment, [&] { return DeadRows(file, committed); });
    if (matches.keys.empty()) continue;
    if (!sequence) sequence = schema.sequence_column ? read(*schema.sequence_column) : Column();
    Losers losers = FindLosers(schema, *sequence, order, *segment, std::move(matches));
    Mark(file, losers.rows);
    for (uint32_t& key : losers.keys) key = live[key];
    Mark(source, losers.keys);
  }
}

void TabletWrite::Rebase(const Tablet& base, const Tablet& latest) {
  if (latest.record().version == base.record().version) return;
  std::unordered_set<std::string_view> gone;
  for (const FileRecord& file : base.segments()) gone.insert(file.name);
  std::vector<FileRecord> added;
  for (const FileRecord& file : latest.segments()) {
    if (gone.erase(file.name) == 0) added.push_back(file);
  }
  // The smaller side is read, and the larger one probed.
  const std::vector<FileRecord> own = OwnFiles();
  if (RowsIn(own) <= RowsIn(added)) {
    for (const FileRecord& file : own) Compete(file, KeysCame::kLater, added, latest);
  } else {
    for (const FileRecord& file : added) Compete(file, KeysCame::kEarlier, own, latest);
  }

  // Others may have deleted the same rows, or merged their segments away.
  for (const FileRecord& file : base.segments()) {
    const auto marked = marks_.find(file.name);
    if (marked == marks_.end()) continue;
    marked->second.Subtract(latest.DeletedRows(file));
    if (gone.contains(file.name) || marked->second.count() == 0) marks_.erase(marked);
  }
  WriteDeletes(latest);
}

void TabletWrite::WriteDeletes(const Tablet& tablet) {
  delete_layer_.Write(marks_, tablet, context_.data_files, context_.pending_files);
}

void TabletWrite::Publish(CatalogEdit& edit, uint64_t table_id, uint64_t tablet_id,
                          int64_t now_micros, std::vector<FileRecord>& retired) const {
  delete_layer_.Publish(edit, table_id, tablet_id, retired);
  const uint64_t version = edit.version();
  const std::string key = RowsetRecord::Key(table_id, tablet_id, version);
  RowsetRecord rowset{version, version, now_micros, overlapping_, OwnFiles()};
  // A transaction's writes to one tablet share a rowset.
  if (const auto earlier = FindRecord<RowsetRecord>(edit, key)) {
    rowset.segments.insert(rowset.segments.begin(), earlier->segments.begin(),
                           earlier->segments.end());
    rowset.overlapping = true;
  }
  edit.Put(key, EncodeRecord(rowset));
}

void TabletWrite::Discard() {
  for (const OwnSegment& segment : segments_) context_.pending_files.Discard(segment.file);
  segments_.clear();
}

uint64_t TabletWrite::rows_stored() const { return RowsIn(OwnFiles()); }

uint64_t TabletWrite::rows_marked() const {
  uint64_t rows = 0;
  for (const auto& [segment, marked] : marks_) rows += marked.count();
  return rows;
}

uint64_t TabletWrite::rows_superseded() const {
  uint64_t rows = rows_dropped_;
  for (const OwnSegment& segment : segments_) {
    const auto marked = marks_.find(segment.file.name);
    if (marked != marks_.end()) rows += marked->second.count();
  }
  return rows;
}

DeleteBitmap TabletWrite::DeadRows(const FileRecord& segment, const Tablet& committed) const {
  DeleteBitmap rows = committed.DeletedRows(segment);
  if (const auto marked = marks_.find(segment.name); marked != marks_.end()) {
    rows.Add(marked->second);
  }
  return rows;
}

void TabletWrite::Mark(const FileRecord& segment, RowSpan rows) {
  if (rows.empty()) return;
  // Rows that fall among earlier marks are cheap to merge in, but not to insert one by one.
  DeleteBitmap marked;
  marked.Add(rows);
  const std::lock_guard lock(mutex_);
  marks_[segment.name].Add(marked);
}

std::vector<FileRecord> TabletWrite::OwnFiles() const {
  std::vector<FileRecord> files;
  for (const OwnSegment& segment : segments_) files.push_back(segment.file);
  return files;
}

}  // namespace stele
