#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "libstore/table/next_delete_layer.h"
#include "libstore/table/pending_files.h"
#include "libstore/table/sequence_rule.h"
#include "libstore/table/tablet.h"
#include "libstore/table/transaction.h"
#include "libstore/table/write_buffer.h"

namespace stele {

// What the tablets of one write share.
struct WriteContext {
  TableSchema schema;
  SegmentLayout layout;
  DataFiles& data_files;
  PendingFiles& pending_files;
  WriteOptions options;
};

// One transaction's change to one tablet: a rowset and, on a keyed table, the rows that it beats.
// The steps are taken in the order below. Only Flush may run on several threads at once.
class TabletWrite {
 public:
  explicit TabletWrite(const WriteContext& context) : context_(context) {}

  // Writes a segment. On a keyed table, `base` is the tablet at the transaction's snapshot: rows
  // that lose within the stretch or to `base` are dropped, and the rows that they beat are marked.
  void Flush(Stretch stretch, const Tablet& base);

  // Puts the segments in input order, and returns whether their key ranges overlap.
  bool EndFlushes();
  // Marks the losers among keys that several segments hold. REQUIRES: the segments are durable.
  void SettleOwnSegments();
  // Writes the marks as the next delete layer of `tablet`.
  void WriteDeletes(const Tablet& tablet);

  // If others changed the tablet since `base`, competes with the segments that they added, and
  // writes the marks again. REQUIRES: the table's lock is held.
  void Rebase(const Tablet& base, const Tablet& latest);

  // Edits the tablet's records, and adds the files that it replaces to `retired`.
  void Publish(CatalogEdit& edit, uint64_t table_id, uint64_t tablet_id, int64_t now_micros,
               std::vector<FileRecord>& retired) const;
  // Instead of publishing.
  void Discard();

  bool empty() const { return segments_.empty(); }
  uint64_t rows_stored() const;
  uint64_t rows_marked() const;  // Of its own segments or of older ones.
  uint64_t rows_superseded() const;

 private:
  struct OwnSegment {
    FileRecord file;
    InputPlace start;
    std::vector<Value> first_key;
    std::vector<Value> last_key;
  };

  void CompeteWithBase(SortedKeys& sorted, const Column& sequence, const Tablet& base);
  // Looks the live keys of `source` up in `others`, and marks each loser.
  void Compete(const FileRecord& source, KeysCame order, std::span<const FileRecord> others,
               const Tablet& committed);
  DeleteBitmap DeadRows(const FileRecord& segment, const Tablet& committed) const;
  void Mark(const FileRecord& segment, RowSpan rows);
  std::vector<FileRecord> OwnFiles() const;

  const WriteContext& context_;
  std::mutex mutex_;
  std::vector<OwnSegment> segments_;
  BitmapsBySegment marks_;
  uint64_t rows_dropped_ = 0;
  bool overlapping_ = false;
  NextDeleteLayer delete_layer_;
};

}  // namespace stele
