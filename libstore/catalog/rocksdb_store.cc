#include "libstore/catalog/rocksdb_store.h"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/file_system.h>
#include <rocksdb/table.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "libstore/base/error.h"

namespace stele {
namespace {

// Sorts before every record. Its value begins with the format and the version, 64 bits each.
constexpr std::string_view kHeadKey = "!";
using Head = std::array<uint64_t, 2>;

constexpr size_t kLevel0FilesToMerge = 8;

class SilentLogger final : public rocksdb::Logger {
 public:
  SilentLogger() : Logger(rocksdb::InfoLogLevel::HEADER_LEVEL) {}
  using Logger::Logv;
  void Logv(const char*, va_list) override {}
};

// At each open for writing, RocksDB saves its options in a file that it never reads again. No
// setting turns that off, and it costs two of a commit's seven syncs, but it is allowed to fail.
class WithoutOptionsFile final : public rocksdb::FileSystemWrapper {
 public:
  WithoutOptionsFile() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}

  const char* Name() const override { return "WithoutOptionsFile"; }

  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override {
    if (path.substr(path.rfind('/')).starts_with("/OPTIONS-")) {
      return rocksdb::IOStatus::NotSupported();
    }
    return FileSystemWrapper::NewWritableFile(path, options, file, debug);
  }
};

// For opens that last milliseconds: no background work, no statistics, no preallocation.
rocksdb::Options ShortOpenOptions() {
  rocksdb::Options options;
  // Never destroyed, so that it outlives every catalog.
  static rocksdb::Env* const env =
      rocksdb::NewCompositeEnv(std::make_shared<WithoutOptionsFile>()).release();
  options.env = env;
  options.fail_if_options_file_error = false;
  options.create_if_missing = true;
  options.info_log = std::make_shared<SilentLogger>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.max_file_opening_threads = 1;
  options.allow_fallocate = false;
  options.skip_stats_update_on_db_open = true;
  options.disable_auto_compactions = true;
  options.max_open_files = -1;  // A reader must outlast the deletion of its files.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  // A write that failed must not be finished behind the committer's back.
  options.avoid_flush_during_shutdown = true;
  options.max_bgerror_resume_count = 0;
  options.compression = rocksdb::kNoCompression;
  options.table_cache_numshardbits = 0;
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(size_t{8} << 20, 0);
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

[[noreturn]] void FailDamaged(const std::string& path, std::string_view problem) {
  Fail(ErrorCode::kCorruption, "the catalog {} is damaged: {}; restore the database from a copy",
       path, problem);
}

void Check(const rocksdb::Status& status, const std::string& path) {
  if (status.ok()) return;
  if (status.IsIOError() && !status.IsPathNotFound()) {
    Fail(ErrorCode::kIo, "cannot use the catalog {}: {}", path, status.ToString());
  }
  FailDamaged(path, status.ToString());
}

// False until its first creation has ended. To RocksDB, a catalog that lost its CURRENT file is a
// missing one, whose tables it would delete.
bool WasCreated(const std::string& path) {
  if (struct stat status{}; stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
    Fail(ErrorCode::kInvalid,
         "{} belongs to a node of a cluster; connect to a tabletd of that cluster instead",
         path.substr(0, path.rfind('/')));
  }
  const std::vector<std::string> names = LocalFileSystem()->List(path);
  if (std::ranges::count(names, "CURRENT") != 0) return true;
  for (const std::string& name : names) {
    if (name.ends_with(".sst")) FailDamaged(path, "its file CURRENT is missing");
  }
  return false;
}

class OpenStore final : public RocksDbStore {
 public:
  OpenStore(std::string path, bool writable) : path_(std::move(path)) {
    rocksdb::DB* opened = nullptr;
    const rocksdb::Options options = ShortOpenOptions();
    Check(writable ? rocksdb::DB::Open(options, path_, &opened)
                   : rocksdb::DB::OpenForReadOnly(options, path_, &opened),
          path_);
    db_.reset(opened);
    ReadHead();
  }

  uint64_t version() const override { return version_; }

  std::optional<std::string> Get(const std::string& key) const override {
    std::string value;
    const rocksdb::Status status = db_->Get(rocksdb::ReadOptions(), key, &value);
    if (status.IsNotFound()) return std::nullopt;
    Check(status, path_);
    return value;
  }

  Entries Scan(const KeyRange& range, size_t limit) const override {
    const rocksdb::Slice end(range.end);
    rocksdb::ReadOptions options;
    options.iterate_upper_bound = &end;
    const std::unique_ptr<rocksdb::Iterator> cursor(db_->NewIterator(options));
    Entries entries;
    for (cursor->Seek(range.begin); cursor->Valid() && entries.size() < limit; cursor->Next()) {
      entries.emplace_back(cursor->key().ToString(), cursor->value().ToString());
    }
    Check(cursor->status(), path_);
    return entries;
  }

  void Write(const CatalogEdit& edit) override {
    rocksdb::WriteBatch batch;
    for (const auto& [key, value] : edit.changes()) {
      Check(value ? batch.Put(key, *value) : batch.Delete(key), path_);
    }
    const Head head{kDatabaseFormat, edit.version()};
    Check(batch.Put(kHeadKey, {reinterpret_cast<const char*>(head.data()), sizeof head}), path_);
    // A batch left in the log would cost every reader a replay, so it is flushed at once. A flush
    // is atomic and synced by itself, which makes the log's two syncs needless.
    rocksdb::WriteOptions options;
    options.disableWAL = true;
    Check(db_->Write(options, &batch), path_);
    Check(db_->Flush(rocksdb::FlushOptions()), path_);
  }

  void MergeFiles() noexcept override {
    rocksdb::ColumnFamilyMetaData family;
    db_->GetColumnFamilyMetaData(&family);
    const rocksdb::LevelMetaData& recent = family.levels[0];
    if (recent.files.size() < kLevel0FilesToMerge) return;
    if (recent.size > (family.size - recent.size) / 8) {
      db_->CompactRange(rocksdb::CompactRangeOptions(), nullptr, nullptr).PermitUncheckedError();
      return;
    }
    std::vector<std::string> names;
    for (const rocksdb::SstFileMetaData& file : recent.files) names.push_back(file.name);
    rocksdb::CompactionOptions options;
    options.compression = rocksdb::kNoCompression;
    db_->CompactFiles(options, names, 0).PermitUncheckedError();
  }

 private:
  void ReadHead() {
    const std::optional<std::string> stored = OpenStore::Get(std::string(kHeadKey));
    if (!stored) return;
    Head head{};
    if (stored->size() < sizeof head) FailDamaged(path_, "its first record is cut short");
    std::memcpy(head.data(), stored->data(), sizeof head);
    if (head[0] > kDatabaseFormat) {
      Fail(ErrorCode::kUnsupported,
           "{} has database format {}, and this release reads up to format {}; upgrade Stele",
           path_, head[0], kDatabaseFormat);
    }
    version_ = head[1];
  }

  std::string path_;
  std::unique_ptr<rocksdb::DB> db_;
  uint64_t version_ = 0;
};

}  // namespace

std::shared_ptr<const CatalogState> RocksDbStore::OpenToRead(const std::string& path) {
  if (!WasCreated(path)) return Empty();
  return std::make_shared<OpenStore>(path, false);
}

std::unique_ptr<RocksDbStore> RocksDbStore::OpenToWrite(const std::string& path) {
  if (!WasCreated(path)) LocalFileSystem()->MakeDirectory(path);
  return std::make_unique<OpenStore>(path, true);
}

}  // namespace stele
