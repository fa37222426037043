#include "libstore/table/tablet.h"

namespace stele {

Tablet::Tablet(DataFiles& files, const CatalogState& state, uint64_t table_id, uint64_t tablet_id)
    : files_(files),
      id_(tablet_id),
      record_(FindRecord<TabletRecord>(state, TabletRecord::Key(table_id, tablet_id))
                  .value_or(TabletRecord())),
      rowsets_(ScanRecords<RowsetRecord>(state, RowsetRecord::Of(table_id, tablet_id))) {
  for (const RowsetRecord& rowset : rowsets_) {
    segments_.insert(segments_.end(), rowset.segments.begin(), rowset.segments.end());
  }
}

uint64_t Tablet::DeletedCount(const FileRecord& segment) const {
  uint64_t count = 0;
  for (const DeleteLayerRecord& layer : record_.deletes) {
    count += files_.OpenDeleteFile(layer.file)->CountFor(segment);
  }
  return count;
}

DeleteBitmap Tablet::DeletedRows(const FileRecord& segment) const {
  DeleteBitmap rows;
  for (const DeleteLayerRecord& layer : record_.deletes) {
    files_.OpenDeleteFile(layer.file)->AddTo(rows, segment);
  }
  return rows;
}

std::shared_ptr<const Array<uint64_t>> Tablet::DeletedMask(const FileRecord& segment) const {
  // The mask is named by the layers that touch the segment, so it outlasts commits that do not.
  std::string layers;
  for (const DeleteLayerRecord& layer : record_.deletes) {
    if (files_.OpenDeleteFile(layer.file)->CountFor(segment) != 0) layers += layer.file.name;
  }
  if (layers.empty()) return nullptr;
  constexpr size_t kEntryBytes = 512;
  const size_t weight_bytes = kEntryBytes + segment.rows / 8;
  return files_.cache().GetVersion<Array<uint64_t>>(
      segment.name + ":mask", layers, weight_bytes,
      [&] { return std::make_shared<Array<uint64_t>>(DeletedRows(segment).ToMask(segment.rows)); });
}

TabletInfo Tablet::Describe() const {
  TabletInfo tablet;
  tablet.version = record_.version;
  tablet.segments = segments_.size();
  for (const RowsetRecord& record : rowsets_) {
    RowsetInfo& rowset = tablet.rowsets.emplace_back();
    rowset.first_version = record.first_version;
    rowset.last_version = record.last_version;
    rowset.created_micros = record.created_micros;
    rowset.overlapping = record.overlapping;
    for (const FileRecord& file : record.segments) {
      const uint64_t deleted = file.tombstones ? file.rows : DeletedCount(file);
      rowset.segments.push_back({{file.rows - deleted, deleted, file.bytes}, files_.PathOf(file)});
      rowset += rowset.segments.back();
    }
    tablet += rowset;
    tablet.compaction_score += record.overlapping ? record.segments.size() : 1;
  }
  for (const DeleteLayerRecord& layer : record_.deletes) tablet.bytes += layer.file.bytes;
  return tablet;
}

}  // namespace stele
