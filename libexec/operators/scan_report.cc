#include "libexec/operators/scan_report.h"

#include <algorithm>

#include "libstore/catalog/records.h"
#include "libstore/table/scan_extent.h"

namespace stele {

ScanReport::ScanReport(const TableSnapshot& table)
    : table_(StoredTable::From(table)),
      all_rows_(GetRecord<TableStateRecord>(table_.state(), TableStateRecord::Key(table.id()))
                    .rows_live) {}

void ScanReport::AddTabletsOf(const ScanSpec& spec, const std::vector<uint32_t>* only_buckets) {
  ForEachCandidatePartition(table_, spec, [&](const PartitionRecord& partition, auto buckets) {
    AddPartition(partition);
    for (const uint32_t bucket : buckets) {
      if (only_buckets != nullptr && !std::ranges::binary_search(*only_buckets, bucket)) continue;
      AddTablet(table_.TabletOf(partition, bucket));
    }
  });
}

uint64_t ScanReport::AddTablet(const Tablet& tablet) {
  AddPartition(table_.PartitionOf(tablet));
  uint64_t rows = 0;
  for (const FileRecord& segment : tablet.segments()) {
    if (!segment.tombstones) rows += segment.rows - tablet.DeletedCount(segment);
  }
  const std::lock_guard lock(mutex_);
  ++tablets_;
  tablet_rows_ += rows;
  return rows;
}

void ScanReport::AddPartition(const PartitionRecord& partition) {
  const std::lock_guard lock(mutex_);
  if (partitions_.insert(partition.id).second) partition_rows_ += partition.rows_live;
}

void ScanReport::Publish(const Request& request, const ScanCounters& counters) {
  const auto add = [&](const char* name, uint64_t amount) {
    request.execution.Count(request.node, name, amount);
  };
  add("ShortKeyFilterRows", counters.short_key_filtered);
  add("ZoneMapIndexFilterRows", counters.zone_map_filtered);
  add("BloomFilterFilterRows", counters.bloom_filtered);
  add("DelVecFilterRows", counters.delete_filtered);
  add("PredFilterRows", counters.predicate_filtered);
  add("RawRowsRead", counters.rows_read);
  add("RowsRead", counters.rows_returned);
  if (!request.node.As<ScanOp>()->runtime_filters.empty()) {
    add("JoinRuntimeFilterPageRows", counters.runtime_page_filtered);
    add("JoinRuntimeFilterInputRows", counters.runtime_filter_input);
    add("JoinRuntimeFilterOutputRows", counters.runtime_filter_input - counters.runtime_filtered);
    add("JoinRuntimeFiltersSwitchedOff", counters.runtime_filters_off);
  }

  const auto set = [&](const char* name, uint64_t value) {
    request.execution.SetCounter(request.node, name, value);
  };
  const std::lock_guard lock(mutex_);
  set("PartitionsScanned", partitions_.size());
  set("TabletsScanned", tablets_);
  const bool is_partitioned = table_.schema().partitioning.kind != Partitioning::Kind::kNone;
  const uint64_t reached_buckets = is_partitioned ? partition_rows_ : table_.live_rows();
  set("PartitionFilterRows", all_rows_ - std::min(all_rows_, reached_buckets));
  set("BucketFilterRows", reached_buckets - tablet_rows_);
  if (request.execution.peers != nullptr) set(kTabletRowsCounter, tablet_rows_);
}

}  // namespace stele
