#include "libstore/table/next_delete_layer.h"

#include <span>

#include "libstore/base/error.h"

namespace stele {
namespace {

// A layer this small costs less to write again than to open.
constexpr uint64_t kSmallLayerBytes = uint64_t{16} << 10;

uint64_t RowsIn(const BitmapsBySegment& bitmaps) {
  uint64_t rows = 0;
  for (const auto& [segment, bitmap] : bitmaps) rows += bitmap.count();
  return rows;
}

}  // namespace

void NextDeleteLayer::Write(const BitmapsBySegment& marks, const Tablet& tablet,
                            DataFiles& data_files, PendingFiles& pending_files) {
  const std::vector<DeleteLayerRecord>& layers = tablet.record().deletes;
  if (file_) pending_files.Discard(*file_);
  file_.reset();
  assumed_version_ = tablet.record().version;
  layers_kept_ = layers.size();
  if (marks.empty()) return;

  // Each layer that stays is over twice the size of the next, so a tablet has few of them and a
  // row is written again only a few times.
  for (uint64_t rows = RowsIn(marks); layers_kept_ > 0; --layers_kept_) {
    const FileRecord& layer = layers[layers_kept_ - 1].file;
    if (layer.rows > 2 * rows && layer.bytes > kSmallLayerBytes) break;
    rows += layer.rows;
  }
  BitmapsBySegment merged;
  for (const auto& [segment, marked] : marks) merged[segment].Add(marked);
  for (const DeleteLayerRecord& layer : std::span(layers).subspan(layers_kept_)) {
    const std::shared_ptr<const DeleteFile> file = data_files.OpenDeleteFile(layer.file);
    for (const FileRecord& segment : tablet.segments()) {
      if (file->CountFor(segment) != 0) file->AddTo(merged[segment.name], segment);
    }
  }
  file_ = pending_files.Write(kDeleteFileSuffix, RowsIn(merged),
                              [&](WritableFile& file) { return DeleteFile::Write(merged, file); });
}

void NextDeleteLayer::Publish(CatalogEdit& edit, uint64_t table_id, uint64_t tablet_id,
                              std::vector<FileRecord>& retired) const {
  const uint64_t version = edit.version();
  const std::string key = TabletRecord::Key(table_id, tablet_id);
  TabletRecord tablet = FindRecord<TabletRecord>(edit, key).value_or(TabletRecord());
  // A tablet that has the edit's version was changed by an earlier step of this transaction.
  if (assumed_version_ && tablet.version != *assumed_version_ && tablet.version != version) {
    Fail(ErrorCode::kConflict, "another writer changed tablet {} meanwhile; try again", tablet_id);
  }
  tablet.version = version;
  if (file_) {
    DeleteLayerRecord layer{*file_, version, version};
    for (; tablet.deletes.size() > layers_kept_; tablet.deletes.pop_back()) {
      layer.first_version = tablet.deletes.back().first_version;
      retired.push_back(tablet.deletes.back().file);
    }
    tablet.deletes.push_back(layer);
  }
  edit.Put(key, EncodeRecord(tablet));
}

}  // namespace stele
