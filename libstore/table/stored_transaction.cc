#include "libstore/table/stored_transaction.h"

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "libstore/base/cancellation.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/catalog/definitions.h"
#include "libstore/table/database.h"
#include "libstore/table/table_write.h"

namespace stele {
namespace {

[[noreturn]] void FailDropped(const TableName& name) {
  Fail(ErrorCode::kConflict, "another writer dropped table {} meanwhile; try again",
       QuoteForMessage(name.ToString()));
}

// Definitions are changed twice: at once in a draft on top of the snapshot, which checks their
// names, and again by the commit on top of the latest version. A table is known by its id in the
// draft, and one that the transaction creates may get another from the commit.
class StoredTransaction final : public Transaction {
 public:
  explicit StoredTransaction(std::shared_ptr<Database> database)
      : database_(std::move(database)),
        snapshot_(database_->Latest()),
        draft_(snapshot_->state()),
        files_(std::in_place, *database_) {}

  std::shared_ptr<const Snapshot> snapshot() const override { return snapshot_; }

  void CreateDatabase(const std::string& name) override {
    Define([name](CatalogEdit& edit) { stele::CreateDatabase(edit, name); });
  }

  void DropDatabase(const std::string& name) override {
    Define([name](CatalogEdit& edit) { stele::DropDatabase(edit, name); });
  }

  void CreateTable(const TableName& name, TableSchema schema) override {
    RequireOpen();
    const uint64_t draft_id = stele::CreateTable(draft_, name, schema);
    definitions_.emplace_back(
        [this, name, draft_id, schema = std::move(schema)](CatalogEdit& edit) {
          created_ids_[draft_id] = stele::CreateTable(edit, name, schema);
        });
  }

  void DropTable(const TableName& name) override {
    Define([this, name, draft_id = GetTableId(draft_, name)](CatalogEdit& edit) {
      RequireSameTable(edit, name, draft_id);
      stele::DropTable(edit, name);
    });
  }

  void CreateView(const TableName& name, ViewDefinition view, bool replace) override {
    Define([name, view = std::move(view), replace](CatalogEdit& edit) {
      stele::CreateView(edit, name, view, replace);
    });
  }

  void DropView(const TableName& name) override {
    Define([name](CatalogEdit& edit) { stele::DropView(edit, name); });
  }

  TableWriter& Write(const TableName& name) override {
    RequireOpen();
    const uint64_t id = GetTableId(draft_, name);
    const StoredTable* base = snapshot_->FindStoredTable(name);
    if (base != nullptr && base->id() != id) base = nullptr;
    return writes_.try_emplace(id, *database_, *files_, draft_, id, name, base).first->second;
  }

  std::optional<LabelRecord> FindLabel(const TableName& name,
                                       const std::string& label) const override {
    const auto table = FindRecord<NameRecord>(draft_, NameRecord::Key(name));
    if (!table) return std::nullopt;
    return FindLabelIn(draft_, table->table_id, label);
  }

  void SetLabel(const TableName& name, const std::string& label, std::string fingerprint) override {
    RequireOpen();
    ValidateName("label", label);
    labels_[{GetTableId(draft_, name), label}] = {name, std::move(fingerprint)};
  }

  CommitResult Commit() override {
    RequireOpen();
    is_open_ = false;
    try {
      CommitResult result = TryCommit();
      files_.reset();
      return result;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kUnknownOutcome) files_->MarkUnknown();
      files_.reset();
      throw;
    }
  }

 private:
  using Definition = std::function<void(CatalogEdit&)>;
  struct Label {
    TableName table;
    std::string fingerprint;
  };

  void RequireOpen() const { Ensure(is_open_, "a transaction is not used after its commit"); }

  void Define(Definition definition) {
    RequireOpen();
    definition(draft_);
    definitions_.push_back(std::move(definition));
  }

  bool DraftHasTable(uint64_t id) const { return draft_.Get(TableRecord::Key(id)).has_value(); }

  // Returns the table's id in `state`.
  uint64_t RequireSameTable(const CatalogState& state, const TableName& name,
                            uint64_t draft_id) const {
    const auto created = created_ids_.find(draft_id);
    const uint64_t id = created != created_ids_.end() ? created->second : draft_id;
    const auto record = FindRecord<NameRecord>(state, NameRecord::Key(name));
    if (!record || record->table_id != id) FailDropped(name);
    return id;
  }

  std::optional<LabelRecord> FindLabelIn(const CatalogState& state, uint64_t table_id,
                                         const std::string& label) const {
    const auto stored = stele::FindLabel(state, table_id, label, database_->NowMicros());
    if (!stored) return std::nullopt;
    return LabelRecord{stored->fingerprint, stored->version};
  }

  CommitResult TryCommit() {
    std::erase_if(labels_, [&](const auto& label) { return !DraftHasTable(label.first.first); });
    FinishWrites();
    CommitResult result;
    result.version = snapshot_->version();
    if (!definitions_.empty() || !labels_.empty() || !to_publish_.empty()) {
      files_->Prepare();
      files_->WaitUntilDurable();
      const std::vector<Hold> locks = LockAndRebase();
      files_->WaitUntilDurable();
      std::vector<RetiredRecord> retired;
      result.version = database_->catalog().Commit([&](CatalogEdit& edit) {
        result.label_taken = Apply(edit);
        retired = ScanRecords<RetiredRecord>(edit, RetiredRecord::Of(edit.version()));
      });
      if (result.label_taken) return result;
      files_->MarkCommitted();
      database_->collector().Watch(std::move(retired));
    }
    for (const auto& [id, write] : writes_) {
      result.rows_written += write.rows_written();
      result.rows_superseded += write.rows_superseded();
    }
    return result;
  }

  void FinishWrites() {
    for (auto& [id, write] : writes_) {
      if (DraftHasTable(id)) {
        write.Finish();
      } else {
        write.Discard();
      }
      if (!write.empty()) to_publish_.emplace(id, &write);
    }
    ThrowIfCancelled();
  }

  std::vector<Hold> LockAndRebase() {
    std::vector<Hold> locks;
    for (const auto& [id, write] : to_publish_) {
      if (write->is_new_table()) continue;
      locks.push_back(
          database_->catalog().LockTable(id, QuoteForMessage(write->name().ToString())));
    }
    if (locks.empty()) return locks;
    const std::shared_ptr<const StoredSnapshot> latest = database_->Latest();
    for (const auto& [id, write] : to_publish_) {
      if (write->is_new_table()) continue;
      const StoredTable* const table = latest->FindStoredTable(write->name());
      if (table == nullptr || table->id() != id) FailDropped(write->name());
      write->Rebase(*table);
    }
    return locks;
  }

  // Changes nothing, and returns the label's record, if another writer has taken a label.
  std::optional<LabelRecord> Apply(CatalogEdit& edit) {
    for (const auto& [key, label] : labels_) {
      const auto& [draft_id, text] = key;
      // The draft id of a new table may by now be that of another writer's.
      if (!snapshot_->state().Get(TableRecord::Key(draft_id))) continue;
      if (auto taken = FindLabelIn(edit, draft_id, text)) return taken;
    }
    ReplayDefinitions(edit);
    for (const auto& [draft_id, write] : to_publish_) {
      write->Publish(edit, RequireSameTable(edit, write->name(), draft_id));
    }
    for (const auto& [key, label] : labels_) {
      PutLabel(edit, RequireSameTable(edit, label.table, key.first), key.second, label.fingerprint,
               database_->NowMicros());
    }
    files_->ForgetCollected(edit);
    return std::nullopt;
  }

  void ReplayDefinitions(CatalogEdit& edit) {
    try {
      for (const Definition& definition : definitions_) definition(edit);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound && error.code() != ErrorCode::kAlreadyExists) throw;
      Fail(ErrorCode::kConflict, "another writer committed first: {}", error.what());
    }
  }

  const std::shared_ptr<Database> database_;
  const std::shared_ptr<const StoredSnapshot> snapshot_;
  CatalogEdit draft_;
  std::optional<PendingFiles> files_;  // Settled as the commit ends, since this object may live on.
  bool is_open_ = true;

  std::vector<Definition> definitions_;
  std::map<uint64_t, uint64_t> created_ids_;  // From the draft's to the commit's.
  // All three are by draft id, ascending as the table locks must be.
  std::map<uint64_t, TableWrite> writes_;
  std::map<uint64_t, TableWrite*> to_publish_;
  std::map<std::pair<uint64_t, std::string>, Label> labels_;
};

}  // namespace

std::unique_ptr<Transaction> BeginTransaction(std::shared_ptr<Database> database) {
  return std::make_unique<StoredTransaction>(std::move(database));
}

}  // namespace stele
