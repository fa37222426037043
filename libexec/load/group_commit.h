#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "libexec/operators/computed_columns.h"
#include "libstore/table/store.h"

// Small writes that one process makes to one table at the same time share a commit.
namespace stele {

// The few rows of one statement or load, which read nothing of the database.
class SmallWrite final : public TableWriter {
 public:
  struct Label {
    std::string name;
    std::string fingerprint;
  };

  // REQUIRES: the options replace nothing, and have no basis.
  SmallWrite(std::shared_ptr<const TableSnapshot> table, WriteOptions options)
      : table_(std::move(table)), options_(std::move(options)) {}

  // Leaves the AUTO_INCREMENT and generated columns to the commit.
  void Compute(ComputedColumns::Options options) { computing_ = options; }
  void SetLabel(std::string name, std::string fingerprint) {
    label_ = Label{std::move(name), std::move(fingerprint)};
  }
  void Append(uint64_t position, const Batch& rows, const RowChanges& changes) override;

  const TableSnapshot& table() const { return *table_; }
  const WriteOptions& options() const { return options_; }
  const std::optional<ComputedColumns::Options>& computing() const { return computing_; }
  const std::optional<Label>& label() const { return label_; }
  // Appends the rows from `position` on, and moves that past them.
  void CopyTo(TableWriter& writer, uint64_t& position, ComputedColumns* computed = nullptr) const;

 private:
  struct Part {
    Batch rows;
    RowChanges changes;
  };

  const std::shared_ptr<const TableSnapshot> table_;
  const WriteOptions options_;
  std::optional<ComputedColumns::Options> computing_;
  std::optional<Label> label_;
  std::mutex mutex_;
  std::map<uint64_t, Part> parts_;  // By position.
};

// Returns the version that holds the rows, once it is durable. The outcome is that of the writes'
// own commits in some order: another's bad row or cancellation does not fail this one. Returns
// nothing, and has stored nothing, if the table has changed or the label is taken; a transaction of
// the caller's own will then tell more.
std::optional<uint64_t> CommitWithOthers(Store& store, const SmallWrite& write);

}  // namespace stele
