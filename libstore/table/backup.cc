#include "libstore/table/backup.h"

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "libstore/base/cancellation.h"
#include "libstore/base/error.h"
#include "libstore/base/fetched_file.h"
#include "libstore/base/threads.h"
#include "libstore/catalog/definitions.h"
#include "libstore/catalog/file_lock.h"
#include "libstore/catalog/history_records.h"
#include "libstore/catalog/source_records.h"
#include "libstore/table/changelog.h"
#include "libstore/table/changelog_packer.h"
#include "libstore/table/database.h"
#include "libstore/table/pending_files.h"
#include "libstore/table/stored_transaction.h"

namespace stele {
namespace {

using Records = std::map<std::string, std::string>;

// Everything but history, backups and retired files.
Records ContentsOf(const CatalogState& state) {
  const KeyRange retired = RetiredRecord::All();
  Records records;
  for (const KeyRange& range :
       {KeyRange{"a", retired.begin}, KeyRange{retired.end, "\x7F"}, StreamRecord::All(),
        SourceRecord::All(), KeyRange::WithPrefix(LastTsoRecord::Key())}) {
    for (auto& entry : state.Scan(range, CatalogState::kAll)) records.insert(std::move(entry));
  }
  return records;
}

// In parallel.
void ForEachTablet(Database& database, const CatalogState& state,
                   const std::function<void(uint64_t table_id, const Tablet&)>& task) {
  const CatalogState::Entries tablets = state.Scan(TabletRecord::All(), CatalogState::kAll);
  ParallelFor(tablets.size(), [&](size_t i) {
    const uint64_t table_id = NumberInKey(tablets[i].first, 0);
    task(table_id,
         Tablet(database.data_files(), state, table_id, NumberInKey(tablets[i].first, 1)));
  });
}

// Checks every bitmap against its checksum.
BitmapsBySegment ReadLayer(Database& database, const Tablet& tablet, const FileRecord& layer) {
  const std::shared_ptr<const DeleteFile> file = database.data_files().OpenDeleteFile(layer);
  BitmapsBySegment bitmaps;
  for (const FileRecord& segment : tablet.segments()) {
    if (file->CountFor(segment) != 0) file->AddTo(bitmaps[segment.name], segment);
  }
  return bitmaps;
}

uint64_t CopyBytes(Database& from, const FileRecord& file, WritableFile& to) {
  constexpr size_t kStepBytes = size_t{16} << 20;
  const auto mapped = from.file_system().Map(from.data_files().PathOf(file));
  for (std::span<const std::byte> rest = mapped->bytes(); !rest.empty();) {
    ThrowIfCancelled();
    const size_t step = std::min(kStepBytes, rest.size());
    FetchPart(*mapped, mapped->bytes().size() - rest.size(), step);
    to.Append(rest.first(step));
    rest = rest.subspan(step);
  }
  return mapped->bytes().size();
}

// By name, the files that the changelog records in `range` read. Their keys follow `prefix_bytes`.
std::map<std::string, FileRecord> ChangeFilesIn(const CatalogState& state, const KeyRange& range,
                                                size_t prefix_bytes) {
  std::map<std::string, FileRecord> files;
  for (const auto& [key, value] : state.Scan(range, CatalogState::kAll)) {
    for (const FileRecord& file : FilesOfChanges(key.substr(prefix_bytes), value)) {
      files.emplace(file.name, file);
    }
  }
  return files;
}

std::map<std::string, FileRecord> ChangeFilesIn(const CatalogState& state) {
  return ChangeFilesIn(state, KeyRange::WithPrefix({kChangelogKind}), 0);
}

// The names of the files that any backup in the directory needs.
std::set<std::string> BackedUpFiles(const CatalogState& state) {
  std::set<std::string> names;
  for (const FileRecord& file : AllFiles(state)) names.insert(file.name);
  const KeyRange images{BackupImagePrefix(0), BackupImagePrefix(UINT64_MAX)};
  for (const auto& [key, value] : state.Scan(images, CatalogState::kAll)) {
    for (const FileRecord& file :
         FilesOfRecord(key.substr(images.begin.size()), DecodeImage(value))) {
      names.insert(file.name);
    }
  }
  for (const auto& [name, file] : ChangeFilesIn(state)) names.insert(name);
  for (const auto& [name, file] : ChangeFilesIn(state, images, images.begin.size())) {
    names.insert(name);
  }
  return names;
}

[[noreturn]] void FailNotBackup(const std::string& directory) {
  Fail(ErrorCode::kInvalid,
       "{} is a database in use, not a backup directory; name a new or empty directory", directory);
}

BackupListRecord BackupsIn(const CatalogState& state, const std::string& directory) {
  const auto list = FindRecord<BackupListRecord>(state, BackupListRecord::Key());
  if (!list && state.version() != 0) FailNotBackup(directory);
  return list.value_or(BackupListRecord());
}

// A file that is there but not on record may be what a failed backup left of it.
void CopyMissingFiles(Database& source, const CatalogState& state, Database& target,
                      const std::set<std::string>& on_record, BackupResult& result) {
  FileSystem& files = target.file_system();
  const std::vector<std::string> listed = files.List(target.paths().data());
  const std::set<std::string> present(listed.begin(), listed.end());
  std::mutex mutex;
  const auto copy = [&](const FileRecord& file, const std::function<void()>& verify) {
    const std::string path = target.data_files().PathOf(file);
    const bool is_present = present.contains(file.name);
    if (is_present && on_record.contains(file.name) &&
        files.Map(path)->bytes().size() == file.bytes) {
      return;
    }
    verify();
    if (is_present) files.Remove(path);
    const std::unique_ptr<WritableFile> out = files.Create(path);
    CopyBytes(source, file, *out);
    out->SyncAndClose();
    const std::lock_guard lock(mutex);
    ++result.files_copied;
    result.bytes_copied += file.bytes;
  };
  ForEachTablet(source, state, [&](uint64_t, const Tablet& tablet) {
    for (const FileRecord& segment : tablet.segments()) {
      copy(segment, [&] { source.data_files().OpenSegment(segment)->Verify(); });
    }
    for (const DeleteLayerRecord& layer : tablet.record().deletes) {
      copy(layer.file, [&] { ReadLayer(source, tablet, layer.file); });
    }
  });
  std::map<std::string, FileRecord> of_changelogs = ChangeFilesIn(state);
  if (!of_changelogs.empty()) {
    for (const FileRecord& file : LiveFiles(state, RowsetRecord::All(), TabletRecord::All())) {
      of_changelogs.erase(file.name);
    }
  }
  for (const auto& entry : of_changelogs) {
    copy(entry.second, [&] { VerifyChangeFile(source.data_files(), entry.second); });
  }
  files.SyncDirectory(target.paths().data());
}

// Makes `records` the newest backup. The one before it lives on as the images of what differs.
void AddBackup(CatalogEdit& edit, BackupListRecord list, const BackupRecord& backup,
               const Records& records, size_t keep) {
  edit.SkipToVersion(backup.version);
  const auto replace = [&](const std::string& key, const Image& before, const Image& after) {
    if (before == after) return;
    SetRecord(edit, key, after);
    if (backup.number > 1)
      edit.Put(BackupImagePrefix(backup.number - 1) + key, EncodeImage(before));
  };
  const Records previous = ContentsOf(edit.base());
  for (const auto& [key, before] : previous) {
    const auto after = records.find(key);
    replace(key, before, after != records.end() ? after->second : Image());
  }
  for (const auto& [key, after] : records) {
    if (!previous.contains(key)) replace(key, std::nullopt, after);
  }
  std::vector<BackupRecord>& backups = list.backups;
  backups.push_back(backup);
  if (keep != 0 && backups.size() > keep) {
    backups.erase(backups.begin(), backups.end() - static_cast<ptrdiff_t>(keep));
    DeleteRange(edit, {BackupImagePrefix(0), BackupImagePrefix(backups[0].number)});
  }
  edit.Put(BackupListRecord::Key(), EncodeRecord(list));
}

// What stays because of a reader or a failure goes with the next backup.
void RemoveUnneededFiles(Database& target) {
  const std::shared_ptr<const StoredSnapshot> latest = target.Latest();
  if (target.catalog().IsPinnedBelow(latest->version())) return;
  const std::set<std::string> needed = BackedUpFiles(latest->state());
  for (const std::string& name : target.file_system().List(target.paths().data())) {
    if (!needed.contains(name)) target.data_files().Remove(name);
  }
}

BackupRecord ChooseBackup(const CatalogState& state, const std::string& directory,
                          std::optional<uint64_t> number) {
  const auto list = FindRecord<BackupListRecord>(state, BackupListRecord::Key());
  if (!list || list->backups.empty()) {
    Fail(ErrorCode::kNotFound, "there is no backup in {}", directory);
  }
  for (const BackupRecord& backup : list->backups) {
    if (backup.number == number.value_or(list->backups.back().number)) return backup;
  }
  Fail(ErrorCode::kNotFound, "{} has no backup {}; it has the numbers {} to {}", directory,
       number.value_or(0), list->backups[0].number, list->backups.back().number);
}

// The copies take new names, since a collector may be about to remove a file of the old name.
// Returns the tablet's records with those.
Records CopyTablet(Database& source, const CatalogState& state, uint64_t table_id,
                   const Tablet& tablet, PendingFiles& files) {
  Records records;
  std::map<std::string, std::string> new_names;
  for (RowsetRecord& rowset :
       ScanRecords<RowsetRecord>(state, RowsetRecord::Of(table_id, tablet.id()))) {
    for (FileRecord& segment : rowset.segments) {
      source.data_files().OpenSegment(segment)->Verify();
      const FileRecord copy = files.Write(kSegmentSuffix, segment.rows, [&](WritableFile& out) {
        return CopyBytes(source, segment, out);
      });
      new_names[segment.name] = copy.name;
      segment.name = copy.name;
    }
    records[RowsetRecord::Key(table_id, tablet.id(), rowset.last_version)] = EncodeRecord(rowset);
  }
  TabletRecord record = tablet.record();
  for (DeleteLayerRecord layer : std::exchange(record.deletes, {})) {
    BitmapsBySegment bitmaps;
    uint64_t rows = 0;
    for (const auto& [segment, bitmap] : ReadLayer(source, tablet, layer.file)) {
      bitmaps[new_names.at(segment)].Add(bitmap);
      rows += bitmap.count();
    }
    if (rows == 0) continue;
    layer.file = files.Write(kDeleteFileSuffix, rows,
                             [&](WritableFile& out) { return DeleteFile::Write(bitmaps, out); });
    record.deletes.push_back(layer);
  }
  records[TabletRecord::Key(table_id, tablet.id())] = EncodeRecord(record);
  return records;
}

KeyRange AllNames() { return KeyRange::WithPrefix(NameRecord::Key({}).substr(0, 1)); }

void RequireEmpty(const CatalogState& state, const std::string& directory) {
  if (state.Scan(AllNames(), 1).empty() && state.Scan(DatabaseRecord::All(), 1).empty()) return;
  Fail(
      ErrorCode::kAlreadyExists,
      "the database in {} is not empty; restore into a new directory, or use --force to replace it",
      directory);
}

std::vector<TableName> TablesIn(const CatalogState& state) {
  std::vector<TableName> tables;
  for (const std::string& database : ListDatabases(state)) {
    for (const auto& [key, value] : state.Scan(NameRecord::Of(database), CatalogState::kAll)) {
      if (DecodeRecord<NameRecord>(value).is_view()) continue;
      tables.push_back({database, NameRecord::NameIn(key)});
    }
  }
  return tables;
}

// Stores one record of a table, with `shift` added to every id.
void PutShifted(CatalogEdit& edit, std::string key, std::string value, uint64_t shift) {
  const char kind = key[0];
  SetNumberInKey(key, 0, NumberInKey(key, 0) + shift);
  if (kind == kPartitionKind || kind == kTabletKind || kind == kRowsetKind) {
    SetNumberInKey(key, 1, NumberInKey(key, 1) + shift);
  }
  if (kind == kPartitionKind) {
    auto partition = DecodeRecord<PartitionRecord>(value);
    partition.id += shift;
    partition.first_tablet_id += shift;
    value = EncodeRecord(partition);
  } else if (kind == kPartitionIndexKind) {
    const uint64_t partition_id = DecodeRecord<PartitionIndexRecord>(value).partition_id;
    value = EncodeRecord(PartitionIndexRecord{partition_id + shift});
  } else if (kind == kStateKind) {
    auto state = DecodeRecord<TableStateRecord>(value);
    state.stamp = RandomId();
    value = EncodeRecord(state);
  } else if (kind == kLabelKind) {
    const int64_t expires_micros = DecodeRecord<StoredLabelRecord>(value).expires_micros;
    edit.Put(ExpiryRecord::Key(expires_micros, key), EncodeRecord(ExpiryRecord{key}));
  }
  edit.Put(key, std::move(value));
}

// The restored tables take ids that the database has never used, so that no writer mistakes them.
void ReplaceContents(CatalogEdit& edit, const Records& records) {
  for (const TableName& table : TablesIn(edit)) DropTable(edit, table);
  DeleteRange(edit, AllNames());
  DeleteRange(edit, DatabaseRecord::All());
  DeleteRange(edit, StreamRecord::All());
  DeleteRange(edit, SourceRecord::All());
  auto counters =
      FindRecord<CountersRecord>(edit, CountersRecord::Key()).value_or(CountersRecord());
  const uint64_t shift = counters.next_id - 1;
  for (const auto& [key, value] : records) {
    if (RestoreChangelogRecord(edit, key, value, shift)) continue;
    if (IsTableKey(key)) {
      PutShifted(edit, key, value, shift);
    } else if (key.starts_with(AllNames().begin)) {
      auto name = DecodeRecord<NameRecord>(value);
      if (!name.is_view()) name.table_id += shift;
      edit.Put(key, EncodeRecord(name));
    } else if (key.starts_with(DatabaseRecord::All().begin)) {
      edit.Put(key, value);
    } else if (key.starts_with(SourceRecord::All().begin)) {
      auto source = DecodeRecord<SourceRecord>(value);
      source.version = edit.version();  // So that a running loader meets a conflict.
      edit.Put(key, EncodeRecord(source));
    } else if (key == CountersRecord::Key()) {
      counters.next_id = DecodeRecord<CountersRecord>(value).next_id + shift;
    }
  }
  edit.Put(CountersRecord::Key(), EncodeRecord(counters));
}

}  // namespace

BackupResult BackUp(Store& store, const std::string& directory, size_t keep) {
  auto& source = dynamic_cast<Database&>(store);
  store.Read();  // Refuses a missing database.
  const auto target = std::make_shared<Database>(directory, source.options());
  target->paths().Create(target->file_system());
  const Descriptor lock = LockSlot(target->paths().LockFile("backup"), 0,
                                   source.options().lock_timeout, "the backups in " + directory);
  std::shared_ptr<const StoredSnapshot> earlier = target->Latest();
  const BackupListRecord list = BackupsIn(earlier->state(), directory);
  if (list.backups.empty() && !target->file_system().List(target->paths().writers()).empty()) {
    FailNotBackup(directory);
  }

  const std::shared_ptr<const StoredSnapshot> snapshot = source.Latest();
  const BackupRecord backup{list.backups.empty() ? 1 : list.backups.back().number + 1,
                            snapshot->version(), source.NowMicros()};
  BackupResult result{backup.number, backup.version};
  CopyMissingFiles(source, snapshot->state(), *target, BackedUpFiles(earlier->state()), result);
  earlier.reset();
  const Records records = ContentsOf(snapshot->state());
  target->catalog().Commit([&](CatalogEdit& edit) {
    AddBackup(edit, BackupsIn(edit.base(), directory), backup, records, keep);
  });
  try {
    RemoveUnneededFiles(*target);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kIo) throw;
  }
  return result;
}

namespace {

// `chosen` is the contents of `backup`, with its files in `source`.
BackupResult CopyIn(Store& store, Database& source, const CatalogEdit& chosen,
                    const BackupRecord& backup, bool force) {
  const std::unique_ptr<Transaction> transaction = store.Begin();
  CatalogTransaction& own = CatalogTransaction::From(*transaction);
  if (!force) RequireEmpty(own.draft(), store.directory());
  Records records = ContentsOf(chosen);
  std::mutex mutex;
  ForEachTablet(source, chosen, [&](uint64_t table_id, const Tablet& tablet) {
    Records copied = CopyTablet(source, chosen, table_id, tablet, own.files());
    const std::lock_guard lock(mutex);
    for (auto& [key, value] : copied) records[key] = std::move(value);
  });
  PackChangelogsOfBackup(source, chosen, own.files(), records);
  own.Change(TablesIn(own.draft()), [&](CatalogEdit& edit) {
    if (!force) RequireEmpty(edit, store.directory());
    // Rowsets are ordered by version, so later ones must come after those in the backup.
    edit.SkipToVersion(backup.version + 1);
    ReplaceContents(edit, records);
  });

  BackupResult result{backup.number, transaction->Commit().version};
  for (const auto& [key, value] : records) {
    for (const FileRecord& file : FilesOfRecord(key, value)) {
      ++result.files_copied;
      result.bytes_copied += file.bytes;
    }
  }
  return result;
}

}  // namespace

BackupResult Restore(Store& store, const std::string& directory, bool force,
                     std::optional<uint64_t> number) {
  const auto source =
      std::make_shared<Database>(directory, dynamic_cast<Database&>(store).options());
  const std::shared_ptr<const StoredSnapshot> newest = source->Latest();
  const BackupRecord backup = ChooseBackup(newest->state(), directory, number);
  CatalogEdit chosen(newest->state());
  for (const auto& [key, image] : ReadImages(newest->state(), BackupImagePrefix(backup.number),
                                             BackupImagePrefix(UINT64_MAX))) {
    SetRecord(chosen, key, image);
  }
  return CopyIn(store, *source, chosen, backup, force);
}

BackupResult Import(Store& store, const std::string& directory) {
  const auto source =
      std::make_shared<Database>(directory, dynamic_cast<Database&>(store).options());
  const auto latest = std::static_pointer_cast<const StoredSnapshot>(source->Read());
  if (latest->state().Get(BackupListRecord::Key())) return Restore(store, directory);
  return CopyIn(store, *source, CatalogEdit(latest->state()), {.version = latest->version()},
                /*force=*/false);
}

}  // namespace stele
