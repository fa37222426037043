#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "libstore/table/change_log.h"
#include "libstore/table/next_delete_layer.h"
#include "libstore/table/row_merge.h"
#include "libstore/table/sequence_rule.h"
#include "libstore/table/tablet.h"
#include "libstore/table/write_buffer.h"
#include "libstore/table/write_context.h"

namespace stele {

// One transaction's change to one tablet: a rowset and, on a keyed table, the rows that it beats.
// The steps are taken in the order below. Only Flush may run on several threads at once.
//
// Whole rows only compete: each stretch becomes a segment at once, and losers are marked. Once the
// tablet has a delete, a partial update, a merge condition or an aggregation, the outcome depends
// on the order of all its rows, so they are logged, and merged with the stored rows at the end.
class TabletWrite {
 public:
  explicit TabletWrite(const WriteContext& context) : context_(context), log_(context) {}

  // Writes a segment. On a keyed table, `base` is the tablet at the transaction's snapshot: rows
  // that lose within the stretch or to `base` are dropped, and the rows that they beat are marked.
  void Flush(Stretch stretch, const Tablet& base);

  // Puts the segments in input order, and returns whether their key ranges overlap.
  bool EndFlushes();
  // Merges the log, or else marks the losers among keys that several segments hold.
  // REQUIRES: the segments are durable if they overlap.
  void Settle(const Tablet& base);
  // Writes the marks as the next delete layer of `tablet`.
  void WriteDeletes(const Tablet& tablet);

  // If others changed the tablet since `base`, competes with the segments that they added, or
  // merges the log again for the keys that they changed; then writes the marks again.
  // REQUIRES: the table's lock is held.
  void Rebase(const Tablet& base, const Tablet& latest);

  // Edits the tablet's records, and adds the files that it replaces to `retired`.
  void Publish(CatalogEdit& edit, uint64_t table_id, uint64_t tablet_id, int64_t now_micros,
               std::vector<FileRecord>& retired) const;
  // Instead of publishing.
  void Discard();

  bool empty() const { return segments_.empty() && log_.empty(); }
  // Neither counts tombstones.
  uint64_t rows_stored() const;
  uint64_t rows_marked() const;  // Of its own segments or of older ones.
  uint64_t rows_superseded() const;

 private:
  struct OwnSegment {
    FileRecord file;
    InputPlace start;
    std::vector<Value> first_key;
    std::vector<Value> last_key;
    bool is_outdated = false;  // Merged before the tablet changed.
  };

  // Both take rows in key order.
  OwnSegment WriteRows(Batch rows, InputPlace start) const;
  OwnSegment WriteTombstones(const Batch& tombstones) const;
  bool SegmentsOverlap() const;

  void CompeteWithBase(SortedKeys& sorted, const Column& sequence, const Tablet& base);
  // Looks the live keys of `source` up in `others`, and marks each loser.
  void Compete(const FileRecord& source, KeysCame order, std::span<const FileRecord> others,
               const Tablet& committed);
  void CompeteWithAdded(const Tablet& base, const Tablet& latest);

  void MergeLog(const Tablet& base);
  void MergeLogAgain(const Tablet& base, const Tablet& latest);
  // Returns MergedRows::superseding.
  Array<uint32_t> Merge(const ChangesByKey& changes, const Tablet& committed);
  StoredRows FindLive(const Batch& keys, std::span<const FileRecord> segments,
                      const Tablet& committed) const;
  void DropDeadSegments();

  DeleteBitmap DeadRows(const FileRecord& segment, const Tablet& committed) const;
  void Mark(const FileRecord& segment, RowSpan rows);
  uint64_t MarkedIn(const FileRecord& segment) const;
  std::vector<FileRecord> OwnFiles() const;
  std::vector<FileRecord> ReadableOwnFiles(bool outdated) const;

  const WriteContext& context_;
  std::mutex mutex_;
  std::vector<OwnSegment> segments_;
  ChangeLog log_;
  BitmapsBySegment marks_;
  std::set<std::string> marked_tombstones_;  // The names in marks_ that are tombstone segments.
  uint64_t rows_dropped_ = 0;
  NextDeleteLayer delete_layer_;
};

}  // namespace stele
