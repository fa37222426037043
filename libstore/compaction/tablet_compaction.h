#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "libstore/table/delete_file.h"
#include "libstore/table/pending_files.h"
#include "libstore/table/tablet.h"

namespace stele {

class Database;

// Replaces consecutive rowsets of one tablet by one. The steps are taken in the order below.
class TabletCompaction {
 public:
  // `inputs` are rowsets of the tablet in `state`, whose files the caller keeps pinned.
  TabletCompaction(Database& database, PendingFiles& files, const CatalogState& state,
                   uint64_t table_id, uint64_t tablet_id, std::vector<RowsetRecord> inputs);

  // Writes the new segments. Needs no lock.
  void Merge(bool purge_tombstones, const std::function<void(uint64_t bytes)>& on_read);

  // Names the new segments as a rowset of the tablet, in an edit that is never committed.
  void PreviewOutputs(CatalogEdit& preview) const;
  // Carries over the deletes committed since it last looked. If the inputs have changed in any
  // other way, it gives up for good. REQUIRES: the new segments are durable.
  void CatchUp(const CatalogState& latest);
  bool gave_up() const { return gave_up_; }

  // REQUIRES: the table's lock was held for the last CatchUp, and still is.
  void WriteDeletes();
  void Publish(CatalogEdit& edit) const;

  uint64_t bytes_written() const;
  uint64_t rows_dropped() const { return rows_dropped_; }

 private:
  bool TryCatchUp(const CatalogState& latest);
  void MarkByKey(const FileRecord& input, const DeleteBitmap& rows);

  Database& database_;
  PendingFiles& files_;
  const uint64_t table_id_;
  const uint64_t tablet_id_;
  const std::string definition_;  // The table's record, as stored.
  const TableSchema schema_;
  const std::vector<RowsetRecord> inputs_;
  std::vector<FileRecord> input_segments_;
  std::optional<Tablet> tablet_;  // As it last looked.

  std::vector<FileRecord> outputs_;
  uint64_t rows_dropped_ = 0;
  BitmapsBySegment marks_;  // On the outputs.
  bool gave_up_ = false;
  size_t layers_kept_ = 0;
  std::optional<FileRecord> delete_file_;
};

}  // namespace stele
