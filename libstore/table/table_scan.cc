#include "libstore/table/table_scan.h"

#include <algorithm>
#include <atomic>
#include <span>
#include <utility>
#include <vector>

#include "libstore/segment/segment_scanner.h"
#include "libstore/table/positioned_table.h"
#include "libstore/table/scan_extent.h"
#include "libstore/table/skip_indexes.h"
#include "libstore/table/stored_table.h"

namespace stele {
namespace {

constexpr size_t kMorselPages = 16;
// A scan with fewer morsels than this has smaller ones, so that no thread is left idle for long.
constexpr size_t kFewMorsels = 8;
constexpr size_t kSmallMorselPages = 4;

// Names its segment rather than holding it open, since a table may have more segments than a
// process can map.
struct Morsel {
  const Tablet* tablet;
  const FileRecord* segment;
  PageRange pages;
};

struct ScanPlan {
  std::shared_ptr<const TableSnapshot> pinned;
  const StoredTable& table;
  ScanSpec spec;
  std::vector<SegmentColumn> columns;
  std::vector<SkipIndex> indexes;
  std::vector<Morsel> morsels;
};

class Cursor final : public ScanCursor {
 public:
  Cursor(const ScanPlan& plan, ScanCounters pruned)
      : plan_(plan), pruned_(pruned), scanner_(plan.columns, plan.spec, plan.indexes) {}

  void Seek(size_t morsel) override {
    const Morsel& next = plan_.morsels[morsel];
    if (next.segment != file_) {
      file_ = nullptr;
      segment_ = plan_.table.files().OpenSegment(*next.segment);
      deleted_ = next.tablet->DeletedMask(*next.segment);
      if (const auto* const table = dynamic_cast<const PositionedTable*>(plan_.pinned.get())) {
        scanner_.NumberRowsFrom(table->FirstPositionOf(*next.tablet, *next.segment));
      }
      file_ = next.segment;
    }
    scanner_.Seek(segment_, next.pages, deleted_);
  }

  bool Next(Batch& batch) override { return scanner_.Next(batch); }

  const ScanCounters& counters() const override {
    counters_ = scanner_.counters();
    return counters_ += pruned_;
  }

 private:
  const ScanPlan& plan_;
  const ScanCounters pruned_;
  mutable ScanCounters counters_;
  SegmentScanner scanner_;
  const FileRecord* file_ = nullptr;
  std::shared_ptr<const Segment> segment_;
  std::shared_ptr<const Array<uint64_t>> deleted_;
};

}  // namespace

struct TableScan::Impl {
  Impl(const std::shared_ptr<const TableSnapshot>& table, ScanSpec spec)
      : plan{table,
             StoredTable::From(*table),
             std::move(spec),
             SegmentColumnsOf(StoredTable::From(*table).schema()),
             SkipIndexesOf(StoredTable::From(*table).schema()),
             {}} {}

  void AddMorsels(const Tablet& tablet, const FileRecord& segment) {
    if (segment.tombstones) return;
    if (tablet.DeletedCount(segment) == segment.rows) {
      pruned.delete_filtered += segment.rows;
      return;
    }
    const PageRange pages =
        CandidatePages(*plan.table.files().OpenSegment(segment), plan.columns, plan.spec, pruned);
    if (pages.begin < pages.end) AddParts({&tablet, &segment, pages}, kMorselPages);
  }

  void AddParts(const Morsel& whole, size_t most_pages) {
    const PageRange pages = whole.pages;
    const size_t count = pages.end - pages.begin;
    const size_t parts = (count + most_pages - 1) / most_pages;
    const auto boundary = [&](size_t part) { return pages.begin + count * part / parts; };
    for (size_t part = 0; part < parts; ++part) {
      plan.morsels.push_back({whole.tablet, whole.segment, {boundary(part), boundary(part + 1)}});
    }
  }

  ScanPlan plan;
  size_t partitions_scanned = 0;
  size_t tablets_scanned = 0;
  size_t tablets_total = 0;
  ScanCounters pruned;  // Reported by the first cursor.
  std::atomic<bool> has_cursor{false};
};

TableScan::TableScan(std::shared_ptr<const TableSnapshot> table, ScanSpec spec)
    : TableScan(std::move(table), std::move(spec), nullptr) {}

TableScan::TableScan(std::shared_ptr<const TableSnapshot> table, ScanSpec spec,
                     const std::vector<uint32_t>* only_buckets)
    : impl_(std::make_unique<Impl>(table, std::move(spec))) {
  const StoredTable& stored = impl_->plan.table;
  impl_->tablets_total = stored.tablets_total();
  const auto add = [&](const PartitionRecord& partition, std::span<const uint32_t> buckets) {
    ++impl_->partitions_scanned;
    for (const uint32_t bucket : buckets) {
      if (only_buckets != nullptr && !std::ranges::binary_search(*only_buckets, bucket)) continue;
      ++impl_->tablets_scanned;
      const Tablet& tablet = stored.TabletOf(partition, bucket);
      for (const FileRecord& segment : tablet.segments()) impl_->AddMorsels(tablet, segment);
    }
  };
  ForEachCandidatePartition(stored, impl_->plan.spec, add);
  if (impl_->plan.morsels.size() >= kFewMorsels) return;
  for (const Morsel& morsel : std::exchange(impl_->plan.morsels, {})) {
    impl_->AddParts(morsel, kSmallMorselPages);
  }
}

TableScan::~TableScan() = default;

size_t TableScan::morsel_count() const { return impl_->plan.morsels.size(); }
size_t TableScan::partitions_scanned() const { return impl_->partitions_scanned; }
size_t TableScan::tablets_scanned() const { return impl_->tablets_scanned; }
size_t TableScan::tablets_total() const { return impl_->tablets_total; }

std::unique_ptr<ScanCursor> TableScan::NewCursor() const {
  const bool is_first = !impl_->has_cursor.exchange(true);
  return std::make_unique<Cursor>(impl_->plan, is_first ? impl_->pruned : ScanCounters());
}

}  // namespace stele
