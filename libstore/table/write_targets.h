#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "libstore/catalog/records.h"
#include "libstore/table/transaction.h"

namespace stele {

// Decides which partition takes each of one write's rows. The partitions that the write adds exist
// only here until it is published, so a write that fails leaves none. A partition is known by its
// bounds from one version to the next, since emptying it changes its id.
class WriteTargets {
 public:
  // `base`, which must outlive it, is what the write builds on. It is null for a table that only
  // `draft` holds.
  WriteTargets(const CatalogState* base, const CatalogState& draft, uint64_t table_id,
               const TableName& name, const TableSchema& schema, const WriteOptions& options,
               int64_t now_micros);

  // Throws Error(kBadInput) if no partition may take the key. Calls must not overlap.
  PartitionRecord Resolve(const std::string& key);
  // Whether the write adds it.
  bool IsNew(const PartitionRecord& target) const { return target.id >= first_new_id_; }

  // What stands for `target` in a later version. Throws Error(kConflict) if nothing can, and gives
  // nothing for a new partition that is yet to be added there.
  std::optional<PartitionRecord> FindIn(const CatalogState& state, uint64_t table_id,
                                        const PartitionRecord& target) const;
  // The same, but adds a new partition.
  PartitionRecord PlaceIn(CatalogEdit& edit, uint64_t table_id,
                          const PartitionRecord& target) const;
  // Empties what Replace::kAll replaces.
  void EmptyAll(CatalogEdit& edit, uint64_t table_id) const;

  [[noreturn]] void FailChanged(const PartitionRecord& target) const;

 private:
  std::optional<PartitionRecord> Add(const std::string& key);
  [[noreturn]] void FailNoPartition(const std::string& key, const std::string& reason) const;

  const uint64_t table_id_;
  const TableName& name_;
  const TableSchema& schema_;
  const WriteOptions& options_;
  const int64_t now_micros_;
  const std::shared_ptr<const CatalogState> nothing_ = CatalogState::Empty();
  CatalogEdit planned_;
  uint64_t first_new_id_ = 0;
  std::vector<PartitionRecord> named_;
  std::set<uint64_t> named_ids_;
  bool has_due_partitions_ = false;
  size_t added_ = 0;
};

}  // namespace stele
