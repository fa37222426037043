#include "libstore/table/database.h"

#include <utility>

#include "libstore/base/error.h"
#include "libstore/catalog/colocation.h"
#include "libstore/catalog/undo_log.h"
#include "libstore/table/changelog_keeper.h"
#include "libstore/table/pending_files.h"
#include "libstore/table/stored_transaction.h"
#include "libstore/table/streams.h"
#include "libstore/table/sweeper.h"

namespace stele {

std::shared_ptr<Store> Store::Open(std::string directory, StoreOptions options) {
  return std::make_shared<Database>(std::move(directory), std::move(options));
}

Database::Database(std::string directory, StoreOptions options, std::shared_ptr<Catalog> catalog)
    : paths_(std::move(directory)),
      options_(std::move(options)),
      catalog_(catalog ? std::move(catalog) : OpenLocalCatalog(paths_, options_.lock_timeout)),
      data_files_(paths_, *options_.files),
      collector_(*catalog_, data_files_) {}

std::shared_ptr<const Snapshot> Database::Read() {
  if (!Exists()) {
    Fail(ErrorCode::kNotFound,
         "there is no database in {}; name one with --db, or create a table first", directory());
  }
  return ReadCatalog();
}

std::shared_ptr<const StoredSnapshot> Database::Latest() {
  if (Exists()) return ReadCatalog();
  return std::make_shared<StoredSnapshot>(
      shared_from_this(), std::make_shared<LoadedVersion>(*this, CatalogState::Empty()), nullptr);
}

std::shared_ptr<const StoredSnapshot> Database::ReadCatalog() {
  PinnedState latest = catalog_->Read();
  const std::lock_guard lock(mutex_);
  if (loaded_ == nullptr || &loaded_->state() != latest.state.get()) {
    const auto counters = FindRecord<CountersRecord>(*latest.state, CountersRecord::Key());
    if (loaded_ != nullptr && counters &&
        counters->segments_retired_at > loaded_->state().version()) {
      data_files_.CloseRetired(*latest.state);
    }
    loaded_ = std::make_shared<LoadedVersion>(*this, std::move(latest.state));
  }
  return std::make_shared<StoredSnapshot>(shared_from_this(), loaded_, std::move(latest.pin));
}

std::unique_ptr<Transaction> Database::Begin() { return BeginTransaction(shared_from_this()); }

uint64_t Database::CommitFiles(PendingFiles& files,
                               const std::function<bool(CatalogEdit&)>& change) {
  bool changed = false;
  std::vector<RetiredRecord> retired;
  try {
    const uint64_t version = catalog_->Commit([&](CatalogEdit& edit) {
      if (edit.Get(BackupListRecord::Key())) {
        Fail(ErrorCode::kInvalid,
             "{} is a backup, which can only be read; 'tabletctl restore' copies it to a database",
             directory());
      }
      changed = change(edit);
      if (changed) {
        CheckColocation(edit);
        RequireNoStreamIsShadowed(edit);
        const int64_t now_micros = NowMicros();
        KeepHistory(edit, now_micros);
        KeepChangelogs(edit, data_files_, now_micros);
        files.ForgetCollected(edit);
      }
      retired = ScanRecords<RetiredRecord>(edit, RetiredRecord::Of(edit.version()));
    });
    if (changed) files.MarkCommitted();
    collector_.Watch(std::move(retired));
    return version;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kUnknownOutcome) files.MarkUnknown();
    throw;
  }
}

void Database::NoteWrittenTablets(const std::vector<WrittenTablet>& tablets) {
  const std::lock_guard lock(mutex_);
  for (const WrittenTablet& tablet : tablets) written_.insert_or_assign(tablet.tablet_id, tablet);
}

std::vector<WrittenTablet> Database::TakeWrittenTablets() {
  const std::lock_guard lock(mutex_);
  std::vector<WrittenTablet> tablets;
  for (auto& [id, tablet] : written_) tablets.push_back(std::move(tablet));
  written_.clear();
  return tablets;
}

void Database::Collect() {
  if (!Exists()) return;
  // A writer that died in its commit may have left it visible but not synced. Another commit, even
  // one that changes nothing, makes it durable.
  if (ReadCatalog()->version() > catalog_->DurableVersion()) {
    catalog_->Commit([](CatalogEdit& edit) {
      const std::string key = CountersRecord::Key();
      edit.Put(key, edit.Get(key).value_or(EncodeRecord(CountersRecord())));
    });
  }
  SweepDeadWriters(*this);
  collector_.RemoveUnpinned(ReadCatalog()->state());
}

uint64_t Database::RetainedBytes() {
  return collector_.PinnedBytes(Latest()->state(), std::nullopt);
}

int64_t Database::NowMicros() const {
  return std::chrono::floor<std::chrono::microseconds>(options_.clock().time_since_epoch()).count();
}

}  // namespace stele
