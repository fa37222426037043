#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "libstore/catalog/records.h"
#include "libstore/table/data_files.h"
#include "libstore/table/table_layout.h"

namespace stele {

// One bucket of one partition at one version. Immutable, so threads share it freely.
class Tablet {
 public:
  // One that was never written.
  explicit Tablet(DataFiles& files) : files_(files) {}
  Tablet(DataFiles& files, const CatalogState& state, uint64_t table_id, uint64_t tablet_id);

  uint64_t id() const { return id_; }
  const TabletRecord& record() const { return record_; }
  // Of all its rowsets, oldest first.
  const std::vector<FileRecord>& segments() const { return segments_; }

  // The rows of a segment that commits up to this version deleted.
  uint64_t DeletedCount(const FileRecord& segment) const;
  DeleteBitmap DeletedRows(const FileRecord& segment) const;
  // The same as a scan takes them: null when there is none.
  std::shared_ptr<const Array<uint64_t>> DeletedMask(const FileRecord& segment) const;

  // Without its id, partition and bucket, which it does not know.
  TabletInfo Describe() const;

 private:
  DataFiles& files_;
  uint64_t id_ = 0;
  TabletRecord record_;
  std::vector<RowsetRecord> rowsets_;
  std::vector<FileRecord> segments_;
};

}  // namespace stele
