#include "libstore/table/stored_transaction.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "libstore/base/cancellation.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/catalog/definitions.h"
#include "libstore/catalog/replicated_catalog.h"
#include "libstore/table/database.h"
#include "libstore/table/removal_step.h"
#include "libstore/table/write_step.h"

namespace stele {
namespace {

// Each of them makes the next one dearer, since it adds segments that nothing can merge yet.
constexpr size_t kMaxChainedSteps = 2000;

[[noreturn]] void FailDropped(const TableName& name) {
  Fail(ErrorCode::kConflict, "another writer dropped table {} meanwhile; try again",
       QuoteForMessage(name.ToString()));
}

// A compaction changes neither the partitions nor their data versions.
bool HasSameRows(const CatalogState& a, const CatalogState& b, uint64_t table_id) {
  const std::string key = TableStateRecord::Key(table_id);
  if (a.Get(key) == b.Get(key)) return true;
  const auto partitions = [&](const CatalogState& state) {
    return ScanRecords<PartitionRecord>(state, PartitionRecord::Of(table_id));
  };
  return std::ranges::equal(partitions(a), partitions(b), [](const auto& x, const auto& y) {
    return x.id == y.id && x.data_version == y.data_version;
  });
}

// A transaction is a list of steps, each an edit of the catalog or a change to one table's rows.
// They are applied to a draft on top of the snapshot, which checks their names and lets later steps
// read them, and again by the commit on top of the latest version. A table's last row step stays
// open, out of the draft, until something needs it there. A table is known by its id in the draft,
// and one that the transaction creates may get another from the commit.
class StoredTransaction final : public CatalogTransaction {
 public:
  explicit StoredTransaction(std::shared_ptr<Database> database)
      : database_(std::move(database)), files_(std::in_place, *database_) {
    MoveToLatest();
  }

  std::shared_ptr<const Snapshot> snapshot() const override { return snapshot_; }
  const CatalogState& draft() const override { return *draft_; }
  Database& database() const override { return *database_; }
  PendingFiles& files() override { return *files_; }

  void MoveToLatest() override {
    snapshot_ = database_->Latest();
    draft_.emplace(snapshot_->state());
    view_.reset();
  }

  void SetFollowUp(FollowUp follow_up) override { follow_up_ = std::move(follow_up); }

  std::shared_ptr<const Snapshot> ReadOwnWrites() override {
    RequireOpen();
    while (!open_steps_.empty()) Settle(open_steps_.begin()->first);
    return DraftView();
  }

  void LockTable(const TableName& name) override {
    Ensure(steps_.empty() && labels_.empty(), "a table is locked before any change");
    // The name may stand for another table by the time that the lock is ours.
    for (uint64_t id = 0; id = GetTableId(*draft_, name), !locks_.contains(id); MoveToLatest()) {
      Lock(id, name);
    }
  }

  void CreateDatabase(const std::string& name) override {
    Change({}, [name](CatalogEdit& edit) { stele::CreateDatabase(edit, name); });
  }

  void DropDatabase(const std::string& name) override {
    std::vector<TableName> tables;
    for (const auto& [key, value] : draft_->Scan(NameRecord::Of(name), CatalogState::kAll)) {
      if (!DecodeRecord<NameRecord>(value).is_view())
        tables.push_back({name, NameRecord::NameIn(key)});
    }
    Change(tables, [name](CatalogEdit& edit) { stele::DropDatabase(edit, name); });
  }

  void CreateTable(const TableName& name, TableSchema schema) override {
    RequireOpen();
    const uint64_t draft_id = stele::CreateTable(*draft_, name, schema);
    creates_tables_ = true;
    view_.reset();
    steps_.emplace_back().edit = [this, name, draft_id,
                                  schema = std::move(schema)](CatalogEdit& edit) {
      created_ids_[draft_id] = stele::CreateTable(edit, name, schema);
    };
  }

  void DropTable(const TableName& name) override {
    if (const auto open = open_steps_.extract(GetTableId(*draft_, name))) {
      open.mapped()->rows->Discard();
      open.mapped()->is_void = true;
    }
    Change({name}, [name](CatalogEdit& edit) { stele::DropTable(edit, name); });
  }

  void CreateView(const TableName& name, ViewDefinition view, bool replace) override {
    Change({}, [name, view = std::move(view), replace](CatalogEdit& edit) {
      stele::CreateView(edit, name, view, replace);
    });
  }

  void DropView(const TableName& name) override {
    Change({}, [name](CatalogEdit& edit) { stele::DropView(edit, name); });
  }

  void Change(const std::vector<TableName>& tables, Edit edit) override {
    RequireOpen();
    Step step;
    for (const TableName& name : tables) step.tables.push_back({name, GetTableId(*draft_, name)});
    for (const DraftTable& table : step.tables) Settle(table.id);
    view_.reset();
    edit(*draft_);
    for (const DraftTable& table : step.tables) changed_ids_.insert(table.id);
    step.edit = std::move(edit);
    steps_.push_back(std::move(step));
  }

  TableWriter& Write(const TableName& name, const WriteOptions& options) override {
    RequireOpen();
    const uint64_t id = GetTableId(*draft_, name);
    if (WriteStep* const open = OpenWrite(id); open != nullptr && open->options() == options) {
      return *open;
    }
    Step step = StartRowStep({name, id});
    const StoredTable* const base =
        IsStored(id) || filled_ids_.contains(id) ? step.base->FindStoredTable(name) : nullptr;
    return Open(std::move(step),
                std::make_unique<WriteStep>(*database_, *files_, *draft_, id, name, base, options));
  }

  RowRemover& Remove(std::shared_ptr<const TableSnapshot> table) override {
    RequireOpen();
    Step step = StartRowStep({table->name(), table->id()});
    return Open(std::move(step), std::make_unique<RemovalStep>(*files_, std::move(table)));
  }

  void EndStatement() override {
    RequireOpen();
    std::vector<uint64_t> ended;
    for (const auto& [id, step] : open_steps_) {
      if (WriteStep* const write = OpenWrite(id); write != nullptr && write->can_continue()) {
        write->EndStatement();
      } else {
        ended.push_back(id);
      }
    }
    for (const uint64_t id : ended) Settle(id);
  }

  std::optional<LabelRecord> FindLabel(const TableName& name,
                                       const std::string& label) const override {
    const auto table = FindRecord<NameRecord>(*draft_, NameRecord::Key(name));
    if (!table) return std::nullopt;
    return FindLabelIn(*draft_, table->table_id, label);
  }

  void SetLabel(const TableName& name, const std::string& label, std::string fingerprint) override {
    RequireOpen();
    ValidateName("label", label);
    labels_[{GetTableId(*draft_, name), label}] = {name, std::move(fingerprint)};
  }

  CommitResult Commit() override {
    RequireOpen();
    is_open_ = false;
    try {
      CommitResult result = TryCommit();
      End();
      return result;
    } catch (const Error&) {
      End();
      throw;
    }
  }

 private:
  struct DraftTable {
    TableName name;
    uint64_t id = 0;
  };
  struct Step {
    std::vector<DraftTable> tables;  // A row step has one.
    Edit edit;
    std::shared_ptr<const StoredSnapshot> base;  // What `rows` was made on.
    std::unique_ptr<RowStep> rows;
    bool is_void = false;  // It turned out to change nothing.
  };
  struct Label {
    TableName table;
    std::string fingerprint;
  };
  using Views = std::vector<std::shared_ptr<const StoredSnapshot>>;

  void RequireOpen() const {
    Ensure(is_open_,
           "a transaction is not used after its commit, or after it failed to store rows");
  }

  void End() {
    is_open_ = false;
    locks_.clear();
    files_.reset();
  }

  void Lock(uint64_t id, const TableName& name) {
    if (locks_.contains(id)) return;
    locks_.emplace(id, database_->catalog().LockTable(id, QuoteForMessage(name.ToString())));
  }

  // The draft id of a table that is not may by now be that of another writer's.
  bool IsStored(uint64_t id) const {
    return snapshot_->state().Get(TableRecord::Key(id)).has_value();
  }

  // `edit` as it is now. REQUIRES: it is on top of `under`.
  std::shared_ptr<const StoredSnapshot> Freeze(const CatalogEdit& edit,
                                               std::shared_ptr<const StoredSnapshot> under) const {
    if (edit.changes().empty()) return under;
    auto loaded = std::make_shared<LoadedVersion>(*database_, std::make_shared<CatalogEdit>(edit));
    return std::make_shared<StoredSnapshot>(database_, std::move(loaded), std::move(under));
  }

  const std::shared_ptr<const StoredSnapshot>& DraftView() {
    if (view_ == nullptr) view_ = Freeze(*draft_, snapshot_);
    return view_;
  }

  WriteStep* OpenWrite(uint64_t id) const {
    const auto open = open_steps_.find(id);
    return open != open_steps_.end() ? dynamic_cast<WriteStep*>(open->second->rows.get()) : nullptr;
  }

  Step StartRowStep(const DraftTable& table) {
    Settle(table.id);
    const bool is_chained = changed_ids_.contains(table.id);
    if (is_chained && ++chained_steps_ > kMaxChainedSteps) {
      Fail(
          ErrorCode::kInvalid,
          "a transaction may write over its own changes at most {} times; commit sooner, or change "
          "more rows with each statement",
          kMaxChainedSteps);
    }
    Step step;
    step.tables = {table};
    step.base = is_chained || !IsStored(table.id) ? DraftView() : snapshot_;
    return step;
  }

  template <typename Rows>
  Rows& Open(Step step, std::unique_ptr<Rows> rows) {
    Rows& result = *rows;
    step.rows = std::move(rows);
    Step& stored = steps_.emplace_back(std::move(step));
    open_steps_[stored.tables[0].id] = &stored;
    return result;
  }

  static void Finish(Step& step) {
    step.rows->Finish();
    step.is_void = step.rows->empty();
  }

  // Puts the table's open step, if it has one, into the draft.
  void Settle(uint64_t id) {
    const auto open = open_steps_.extract(id);
    if (!open) return;
    Step& step = *open.mapped();
    is_open_ = false;  // For good, if this throws.
    Finish(step);
    if (!step.is_void) {
      files_->WaitUntilDurable();
      step.rows->Publish(*draft_, id);
      view_.reset();
      changed_ids_.insert(id);
      filled_ids_.insert(id);
    }
    is_open_ = true;
  }

  // Returns the table's id in `state`.
  uint64_t RequireSameTable(const CatalogState& state, const DraftTable& table) const {
    const auto created = created_ids_.find(table.id);
    const uint64_t id = created != created_ids_.end() ? created->second : table.id;
    const auto record = FindRecord<NameRecord>(state, NameRecord::Key(table.name));
    if (!record || record->table_id != id) FailDropped(table.name);
    return id;
  }

  std::optional<LabelRecord> FindLabelIn(const CatalogState& state, uint64_t table_id,
                                         const std::string& label) const {
    const auto stored = stele::FindLabel(state, table_id, label, database_->NowMicros());
    if (!stored) return std::nullopt;
    return LabelRecord{stored->fingerprint, stored->version};
  }

  std::vector<WrittenTablet> TabletsChangedBy(const CatalogEdit& edit) const {
    std::map<uint64_t, TableName> tables;
    for (const Step& step : steps_) {
      if (step.rows == nullptr || step.is_void) continue;
      const TableName& name = step.tables[0].name;
      if (const auto named = FindRecord<NameRecord>(edit, NameRecord::Key(name))) {
        tables.emplace(named->table_id, name);
      }
    }
    std::vector<WrittenTablet> tablets;
    for (const auto& [id, name] : tables) {
      const KeyRange range = TabletRecord::Of(id);
      const auto end = edit.changes().lower_bound(range.end);
      for (auto change = edit.changes().lower_bound(range.begin); change != end; ++change) {
        uint64_t tablet_id = 0;
        for (const char byte : change->first.substr(range.begin.size())) {
          tablet_id = tablet_id << 8 | static_cast<uint8_t>(byte);
        }
        if (change->second) tablets.push_back({name, id, tablet_id});
      }
    }
    return tablets;
  }

  CommitResult TryCommit() {
    std::erase_if(labels_, [&](const auto& label) {
      return !draft_->Get(TableRecord::Key(label.first.first));
    });
    for (const auto& [id, step] : open_steps_) Finish(*step);
    ThrowIfCancelled();
    CommitResult result;
    result.version = snapshot_->version();
    const size_t own_steps = steps_.size();
    if (!labels_.empty() || !std::ranges::all_of(steps_, &Step::is_void)) {
      files_->Prepare();
      files_->WaitUntilDurable();
      CopyFilesEarly();
      const Views rebased_on = LockAndRebase();
      files_->WaitUntilDurable();
      if (!rebased_on.empty()) RunFollowUp(*rebased_on[0]);
      std::vector<WrittenTablet> written;
      result.version = database_->CommitFiles(*files_, [&](CatalogEdit& edit) {
        result.label_taken = Apply(edit);
        if (!result.label_taken) written = TabletsChangedBy(edit);
        return !result.label_taken;
      });
      if (result.label_taken) return result;
      database_->NoteWrittenTablets(written);
    }
    for (size_t i = 0; i < own_steps; ++i) {
      if (steps_[i].rows != nullptr) steps_[i].rows->Count(result);
    }
    return result;
  }

  void CopyFilesEarly() const {
    auto* const replicated = dynamic_cast<ReplicatedCatalog*>(&database_->catalog());
    if (replicated == nullptr) return;
    CatalogEdit preview(*draft_);
    for (const auto& [id, step] : open_steps_) {
      if (!step->is_void) step->rows->Publish(preview, id);
    }
    replicated->CopyFilesEarly(preview);
  }

  // Its steps need no rebase, since they are made under the locks.
  void RunFollowUp(const StoredSnapshot& latest) {
    if (!follow_up_.run || creates_tables_ || FindTakenLabel(latest.state())) return;
    std::vector<TableName> changed;
    for (const Step& step : steps_) {
      for (const DraftTable& table : step.tables) {
        const bool is_new = std::ranges::find(changed, table.name) == changed.end();
        if (!step.is_void && is_new) changed.push_back(table.name);
      }
    }
    const std::vector<TableName> tables = follow_up_.tables(latest, changed);
    if (tables.empty()) return;
    std::map<uint64_t, TableName> by_id;
    for (const TableName& name : tables) by_id.emplace(GetTableId(latest.state(), name), name);
    for (const auto& [id, name] : by_id) Lock(id, name);

    begun_on_ = snapshot_;
    MoveToLatest();
    for (const auto& [id, name] : by_id) RequireSameTable(*draft_, {name, id});
    for (const Step& step : steps_) {
      if (!step.is_void) Replay(step, *draft_);
    }
    open_steps_.clear();
    is_open_ = true;
    follow_up_.run(*this, tables);
    is_open_ = false;
    for (const auto& [id, step] : open_steps_) Finish(*step);
    files_->WaitUntilDurable();
  }

  // The result keeps alive what the steps now refer to.
  Views LockAndRebase() {
    std::map<uint64_t, TableName> tables;  // Ascending, as the locks must be.
    for (const Step& step : steps_) {
      for (const DraftTable& table : step.tables) {
        if (!step.is_void && IsStored(table.id)) tables.emplace(table.id, table.name);
      }
    }
    if (tables.empty()) return {};
    for (const auto& [id, name] : tables) Lock(id, name);
    Views views{database_->Latest()};
    // Apply reports a taken label, which is then the only news that matters.
    if (views[0]->version() != snapshot_->version() && !FindTakenLabel(views[0]->state())) {
      files_->PostponeDiscards([&] { Rebase(tables, views); });
    }
    return views;
  }

  // A step that was made on the draft moves onto a new draft, on top of the latest version.
  void Rebase(const std::map<uint64_t, TableName>& tables, Views& views) {
    const std::shared_ptr<const StoredSnapshot> latest = views[0];
    CatalogEdit new_draft(latest->state());
    for (const Step& step : steps_) {
      if (step.is_void) continue;
      if (step.rows != nullptr && tables.contains(step.tables[0].id)) {
        const DraftTable& table = step.tables[0];
        views.push_back(step.base == snapshot_ ? latest : Freeze(new_draft, latest));
        RequireSameTable(views.back()->state(), table);
        step.rows->Rebase(*views.back()->FindStoredTable(table.name), [&] {
          return !HasSameRows(snapshot_->state(), latest->state(), table.id);
        });
      }
      if (chained_steps_ == 0) continue;
      files_->WaitUntilDurable();
      Replay(step, new_draft);
    }
  }

  std::optional<LabelRecord> FindTakenLabel(const CatalogState& state) const {
    for (const auto& [key, label] : labels_) {
      const auto& [draft_id, text] = key;
      if (!IsStored(draft_id)) continue;
      if (auto taken = FindLabelIn(state, draft_id, text)) return taken;
    }
    return std::nullopt;
  }

  // Changes nothing, and returns the label's record, if another writer has taken a label.
  std::optional<LabelRecord> Apply(CatalogEdit& edit) {
    if (auto taken = FindTakenLabel(edit)) return taken;
    for (const Step& step : steps_) {
      if (!step.is_void) Replay(step, edit);
    }
    for (const auto& [key, label] : labels_) {
      PutLabel(edit, RequireSameTable(edit, {label.table, key.first}), key.second,
               label.fingerprint, database_->NowMicros());
    }
    return std::nullopt;
  }

  void Replay(const Step& step, CatalogEdit& edit) {
    if (step.rows != nullptr) {
      step.rows->Publish(edit, RequireSameTable(edit, step.tables[0]));
      return;
    }
    for (const DraftTable& table : step.tables) RequireSameTable(edit, table);
    try {
      step.edit(edit);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound && error.code() != ErrorCode::kAlreadyExists) throw;
      Fail(ErrorCode::kConflict, "another writer committed first: {}", error.what());
    }
  }

  const std::shared_ptr<Database> database_;
  std::shared_ptr<const StoredSnapshot> snapshot_;
  std::shared_ptr<const StoredSnapshot> begun_on_;  // Kept for the steps once snapshot_ moves on.
  std::optional<CatalogEdit> draft_;
  std::shared_ptr<const StoredSnapshot> view_;  // Of the draft; null when out of date.
  std::optional<PendingFiles> files_;  // Settled as the commit ends, since this object may live on.
  bool is_open_ = true;
  bool creates_tables_ = false;
  FollowUp follow_up_;

  std::deque<Step> steps_;
  size_t chained_steps_ = 0;  // Row steps made on a table that the draft had changed.
  // All these are by draft id.
  std::map<uint64_t, Step*> open_steps_;
  std::set<uint64_t> changed_ids_;
  std::set<uint64_t> filled_ids_;             // Those changed by a row step.
  std::map<uint64_t, uint64_t> created_ids_;  // To the commit's.
  std::map<uint64_t, Hold> locks_;
  std::map<std::pair<uint64_t, std::string>, Label> labels_;
};

}  // namespace

CatalogTransaction& CatalogTransaction::From(Transaction& transaction) {
  auto* const stored = dynamic_cast<CatalogTransaction*>(&transaction);
  Ensure(stored != nullptr, "the transaction came from a store");
  return *stored;
}

std::unique_ptr<Transaction> BeginTransaction(std::shared_ptr<Database> database) {
  return std::make_unique<StoredTransaction>(std::move(database));
}

}  // namespace stele
