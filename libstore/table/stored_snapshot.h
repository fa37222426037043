#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "libstore/table/snapshot.h"
#include "libstore/table/stored_table.h"

namespace stele {

// One state of the catalog with the tables read from it so far. It pins nothing, so a store can
// keep it between statements. Threads share it freely.
class LoadedVersion {
 public:
  LoadedVersion(Database& database, std::shared_ptr<const CatalogState> state)
      : database_(database), state_(std::move(state)) {}

  const CatalogState& state() const { return *state_; }
  // Null when there is none.
  const StoredTable* FindTable(const TableName& name);

 private:
  Database& database_;
  const std::shared_ptr<const CatalogState> state_;
  std::mutex mutex_;
  std::map<std::string, StoredTable> tables_;  // By the key of the name.
};

// A LoadedVersion and its pin.
class StoredSnapshot final : public Snapshot, public std::enable_shared_from_this<StoredSnapshot> {
 public:
  StoredSnapshot(std::shared_ptr<Database> database, std::shared_ptr<LoadedVersion> loaded,
                 Hold pin)
      : database_(std::move(database)), loaded_(std::move(loaded)), pin_(std::move(pin)) {}
  ~StoredSnapshot() override;

  uint64_t version() const override { return state().version(); }
  std::vector<std::string> ListDatabases() const override;
  std::vector<TableListing> ListTables(const std::string& database) const override;
  std::shared_ptr<const TableSnapshot> FindTable(const TableName& name) const override;
  std::optional<ViewDefinition> FindView(const TableName& name) const override;

  const CatalogState& state() const { return loaded_->state(); }
  // Null when there is none. Valid while the snapshot lives.
  const StoredTable* FindStoredTable(const TableName& name) const {
    return loaded_->FindTable(name);
  }

 private:
  std::shared_ptr<Database> database_;
  std::shared_ptr<LoadedVersion> loaded_;
  Hold pin_;
};

}  // namespace stele
