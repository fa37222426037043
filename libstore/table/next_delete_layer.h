#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "libstore/table/delete_file.h"
#include "libstore/table/pending_files.h"
#include "libstore/table/tablet.h"

namespace stele {

// The delete layer that a commit adds to one tablet.
class NextDeleteLayer {
 public:
  // Writes `marks` on top of `tablet`'s layers, in place of what an earlier call wrote.
  // REQUIRES: no bitmap is empty, or holds a row that `tablet` has deleted.
  void Write(const BitmapsBySegment& marks, const Tablet& tablet, DataFiles& data_files,
             PendingFiles& pending_files);

  // Gives the tablet the edit's version and the layer, if there is one, and adds the layers that it
  // replaces to `retired`. Throws Error(kConflict) if others changed the tablet since Write.
  void Publish(CatalogEdit& edit, uint64_t table_id, uint64_t tablet_id,
               std::vector<FileRecord>& retired) const;

 private:
  std::optional<FileRecord> file_;
  size_t layers_kept_ = 0;
  std::optional<uint64_t> assumed_version_;
};

}  // namespace stele
