#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "libstore/table/next_delete_layer.h"
#include "libstore/table/positioned_table.h"
#include "libstore/table/row_step.h"

namespace stele {

// Deletes rows by position: it adds a delete layer to each of their tablets, and no rowset.
class RemovalStep final : public RowStep, public RowRemover {
 public:
  RemovalStep(PendingFiles& files, std::shared_ptr<const TableSnapshot> base);

  std::shared_ptr<const TableSnapshot> table() const override { return table_; }
  void Remove(const Column& positions) override;
  uint64_t rows_removed() const override;

  void Finish() override;
  void Discard() override { tablets_.clear(); }
  bool empty() const override { return tablets_.empty(); }
  void Rebase(const StoredTable& latest, const std::function<bool()>& others_wrote) override;
  void Publish(CatalogEdit& edit, uint64_t table_id) const override;
  void Count(CommitResult&) const override {}

 private:
  struct TabletRemoval {
    const Tablet* base = nullptr;
    const PartitionRecord* partition = nullptr;
    BitmapsBySegment marks;
    NextDeleteLayer layer;

    uint32_t bucket() const {
      return static_cast<uint32_t>(base->id() - partition->first_tablet_id);
    }
  };

  PartitionRecord PartitionIn(const CatalogState& state, uint64_t table_id,
                              const TabletRemoval& removal) const;
  void ForEachTablet(const std::function<void(TabletRemoval&)>& task);
  void RebaseTablet(TabletRemoval& removal, const StoredTable& latest);

  PendingFiles& files_;
  const std::shared_ptr<const PositionedTable> table_;
  std::mutex mutex_;
  std::map<uint64_t, TabletRemoval> tablets_;  // By id.
};

}  // namespace stele
