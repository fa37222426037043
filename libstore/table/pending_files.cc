#include "libstore/table/pending_files.h"

#include <memory>
#include <utility>

#include "libstore/base/error.h"
#include "libstore/table/database.h"

namespace stele {

PendingFiles::~PendingFiles() {
  if (!id_ || outcome_ == Outcome::kUnknown) return;
  try {
    const bool aborted = outcome_ == Outcome::kAborted;
    if (aborted ? created_ != 0 : !scratch_names_.empty()) {
      for (const std::string& name : aborted ? names_ : scratch_names_)
        database_.data_files().Remove(name);
      database_.file_system().SyncDirectory(database_.paths().data());
    }
    database_.file_system().Remove(database_.paths().WriterFile(id_->text));
  } catch (const std::exception&) {
    // The mark stays, so the sweeper finishes this.
  }
}

void PendingFiles::Prepare() {
  const std::lock_guard lock(mutex_);
  if (is_prepared_) return;
  database_.paths().Create(database_.file_system());
  try {
    SweepDeadWriters(database_);
    collected_keys_ = database_.collector().RemoveUnpinned(database_.Latest()->state());
    is_folder_dirty_ = !collected_keys_.empty();
  } catch (const Error& error) {
    // A file that cannot be removed costs space, but must not stop every later write.
    if (error.code() != ErrorCode::kIo) throw;
  }
  is_prepared_ = true;
}

void PendingFiles::ExpectFiles() {
  Prepare();
  const std::lock_guard lock(mutex_);
  if (id_) return;
  WriterId id = WriterId::Take(database_);
  database_.file_system().Create(database_.paths().WriterFile(id.text));
  syncs_.Start([this] { database_.file_system().SyncDirectory(database_.paths().writers()); });
  id_ = std::move(id);
}

FileRecord PendingFiles::Write(std::string_view suffix, uint64_t rows,
                               const std::function<uint64_t(WritableFile&)>& fill) {
  ExpectFiles();
  FileRecord record{.name = {}, .rows = rows};
  {
    const std::lock_guard lock(mutex_);
    if (created_ == 0) syncs_.WaitForAll();  // The mark must outlast any file.
    record.name = id_->FileName(created_++, suffix);
    names_.insert(record.name);
    is_folder_dirty_ = true;
  }
  const std::shared_ptr<WritableFile> file =
      database_.file_system().Create(database_.paths().DataFile(record.name));
  record.bytes = fill(*file);
  syncs_.Start([file] { file->SyncAndClose(); });
  return record;
}

void PendingFiles::Discard(const FileRecord& file) {
  if (const std::lock_guard lock(mutex_); postponed_) {
    postponed_->push_back(file);
    return;
  }
  database_.data_files().Remove(file.name);
  const std::lock_guard lock(mutex_);
  names_.erase(file.name);
  is_folder_dirty_ = true;
}

void PendingFiles::PostponeDiscards(const std::function<void()>& task) {
  postponed_.emplace();
  task();
  const std::vector<FileRecord> files = *std::exchange(postponed_, std::nullopt);
  for (const FileRecord& file : files) Discard(file);
}

void PendingFiles::MarkScratch(const FileRecord& file) {
  const std::lock_guard lock(mutex_);
  scratch_names_.insert(file.name);
}

void PendingFiles::WaitUntilDurable() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(is_folder_dirty_, false)) {
    syncs_.Start([this] { database_.file_system().SyncDirectory(database_.paths().data()); });
  }
  syncs_.WaitForAll();
}

void PendingFiles::ForgetCollected(CatalogEdit& edit) const {
  for (const std::string& key : collected_keys_) edit.Delete(key);
}

}  // namespace stele
