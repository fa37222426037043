#include "libstore/compaction/tablet_compaction.h"

#include <algorithm>
#include <unordered_set>

#include "libstore/base/error.h"
#include "libstore/catalog/definitions.h"
#include "libstore/compaction/segment_merge.h"
#include "libstore/table/database.h"
#include "libstore/table/key_probe.h"
#include "libstore/table/moved_rows.h"
#include "libstore/table/segment_layouts.h"

namespace stele {
namespace {

std::unordered_set<std::string_view> NamesOf(const std::vector<FileRecord>& files) {
  std::unordered_set<std::string_view> names;
  for (const FileRecord& file : files) names.insert(file.name);
  return names;
}

}  // namespace

TabletCompaction::TabletCompaction(Database& database, PendingFiles& files,
                                   const CatalogState& state, uint64_t table_id, uint64_t tablet_id,
                                   std::vector<RowsetRecord> inputs)
    : database_(database),
      files_(files),
      table_id_(table_id),
      tablet_id_(tablet_id),
      definition_(state.Get(TableRecord::Key(table_id)).value()),
      schema_(DecodeRecord<TableRecord>(definition_).schema),
      inputs_(std::move(inputs)),
      tablet_(std::in_place, database.data_files(), state, table_id, tablet_id) {
  for (const RowsetRecord& rowset : inputs_) {
    input_segments_.insert(input_segments_.end(), rowset.segments.begin(), rowset.segments.end());
  }
}

void TabletCompaction::Merge(bool purge_tombstones,
                             const std::function<void(uint64_t bytes)>& on_read) {
  for (const bool tombstones : {false, true}) {
    std::vector<FileRecord> sources;
    uint64_t live_rows = 0;
    for (const FileRecord& file : input_segments_) {
      if (file.tombstones != tombstones) continue;
      sources.push_back(file);
      live_rows += file.rows - tablet_->DeletedCount(file);
      rows_dropped_ += file.rows;
    }
    if (sources.empty() || (tombstones && purge_tombstones)) continue;
    const SegmentMerge merge{tombstones ? TombstoneLayoutOf(schema_) : LayoutOf(schema_), *tablet_,
                             database_.data_files(), files_, on_read};
    for (FileRecord& file : merge.Run(std::move(sources))) {
      file.tombstones = tombstones;
      live_rows -= file.rows;
      rows_dropped_ -= file.rows;
      outputs_.push_back(std::move(file));
    }
    Ensure(live_rows == 0, "a merge writes each live row once");
  }
}

void TabletCompaction::PreviewOutputs(CatalogEdit& preview) const {
  preview.Put(RowsetRecord::Key(table_id_, tablet_id_, inputs_.back().last_version),
              EncodeRecord(RowsetRecord{.segments = outputs_}));
}

void TabletCompaction::CatchUp(const CatalogState& latest) {
  if (gave_up_ || TryCatchUp(latest)) return;
  gave_up_ = true;
  for (const FileRecord& file : outputs_) files_.Discard(file);
}

bool TabletCompaction::TryCatchUp(const CatalogState& latest) {
  if (latest.Get(TableRecord::Key(table_id_)) != definition_) return false;
  Tablet now(database_.data_files(), latest, table_id_, tablet_id_);
  const auto names = NamesOf(now.segments());
  for (const FileRecord& input : input_segments_) {
    if (!names.contains(input.name)) return false;
  }
  if (now.record().version == tablet_->record().version) return true;

  MovedRows moved(schema_, database_.data_files());
  for (const FileRecord& input : input_segments_) {
    const DeleteBitmap before = tablet_->DeletedRows(input);
    DeleteBitmap since = now.DeletedRows(input);
    const uint64_t dead_now = since.count();
    since.Subtract(before);
    // A revert brought back rows that the merge left out.
    if (since.count() + before.count() != dead_now) return false;
    if (since.count() == 0) continue;
    if (schema_.is_keyed()) {
      MarkByKey(input, since);
    } else {
      moved.Add(input, since);
    }
  }
  for (const FileRecord& output : outputs_) {
    if (moved.empty()) break;
    DeleteBitmap& marks = marks_[output.name];
    marks.Add(moved.TakeMatches(output, marks));
  }
  Ensure(moved.empty(), "a row that was live during a merge is in its output");
  tablet_.emplace(std::move(now));
  return true;
}

// A key was live in one row at most, so the outputs' key index maps old rows to new ones.
void TabletCompaction::MarkByKey(const FileRecord& input, const DeleteBitmap& rows) {
  const Array<uint64_t> mask = rows.ToMask(input.rows);
  Array<uint32_t> positions;
  for (uint32_t row = 0; row < input.rows; ++row) {
    if (BitAt(mask.data(), row)) positions.push_back(row);
  }
  const std::shared_ptr<const Segment> segment = database_.data_files().OpenSegment(input);
  Batch keys{{}, positions.size()};
  for (const size_t c : schema_.key) {
    keys.columns.push_back(segment->Read(schema_.columns[c].id, positions).Flatten());
  }
  KeyProbe probe(schema_, SortedKeys(keys).keys);
  for (const FileRecord& output : outputs_) {
    if (probe.done()) break;
    if (output.tombstones != input.tombstones) continue;
    marks_[output.name].Add(
        probe.FindLive(*database_.data_files().OpenSegment(output), [] { return DeleteBitmap(); })
            .rows);
  }
  Ensure(probe.done() || input.tombstones, "a key that was live during a merge is in its output");
}

// The layers that name an input, and all later ones, become one that does not.
void TabletCompaction::WriteDeletes() {
  const std::vector<DeleteLayerRecord>& layers = tablet_->record().deletes;
  const auto open = [&](size_t layer) {
    return database_.data_files().OpenDeleteFile(layers[layer].file);
  };
  const auto names_input = [&](const DeleteFile& file) {
    return std::ranges::any_of(input_segments_,
                               [&](const FileRecord& input) { return file.CountFor(input) != 0; });
  };
  while (layers_kept_ < layers.size() && !names_input(*open(layers_kept_))) ++layers_kept_;

  const auto inputs = NamesOf(input_segments_);
  for (size_t layer = layers_kept_; layer < layers.size(); ++layer) {
    const std::shared_ptr<const DeleteFile> file = open(layer);
    for (const FileRecord& segment : tablet_->segments()) {
      if (!inputs.contains(segment.name)) file->AddTo(marks_[segment.name], segment);
    }
  }
  std::erase_if(marks_, [](const auto& marks) { return marks.second.count() == 0; });
  uint64_t rows = 0;
  for (const auto& [segment, marks] : marks_) rows += marks.count();
  if (rows == 0) return;
  delete_file_ = files_.Write(kDeleteFileSuffix, rows,
                              [&](WritableFile& file) { return DeleteFile::Write(marks_, file); });
}

void TabletCompaction::Publish(CatalogEdit& edit) const {
  const std::string key = TabletRecord::Key(table_id_, tablet_id_);
  std::optional<TabletRecord> tablet = FindRecord<TabletRecord>(edit, key);
  if (!tablet || tablet->version != tablet_->record().version ||
      edit.Get(TableRecord::Key(table_id_)) != definition_) {
    Fail(ErrorCode::kConflict, "another writer changed tablet {} meanwhile", tablet_id_);
  }
  std::vector<FileRecord> retired = input_segments_;
  DeleteLayerRecord layer{{}, edit.version(), edit.version()};
  for (; tablet->deletes.size() > layers_kept_; tablet->deletes.pop_back()) {
    layer.first_version = tablet->deletes.back().first_version;
    retired.push_back(tablet->deletes.back().file);
  }
  if (delete_file_) {
    layer.file = *delete_file_;
    tablet->deletes.push_back(layer);
  }
  tablet->version = edit.version();
  edit.Put(key, EncodeRecord(*tablet));

  for (const RowsetRecord& input : inputs_) {
    edit.Delete(RowsetRecord::Key(table_id_, tablet_id_, input.last_version));
  }
  if (!outputs_.empty()) {
    const RowsetRecord output{inputs_.front().first_version, inputs_.back().last_version,
                              database_.NowMicros(), false, outputs_};
    edit.Put(RowsetRecord::Key(table_id_, tablet_id_, output.last_version), EncodeRecord(output));
  }
  RetireFiles(edit, table_id_, retired);
}

uint64_t TabletCompaction::bytes_written() const {
  uint64_t bytes = 0;
  for (const FileRecord& file : outputs_) bytes += file.bytes;
  return bytes;
}

}  // namespace stele
