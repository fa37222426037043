#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "libstore/catalog/database_directory.h"

// The catalog as a versioned, ordered map of bytes. records.h says what the bytes mean.
namespace stele {

// Of the directory's layout and the records. A release opens its own format and all older ones.
inline constexpr uint64_t kDatabaseFormat = 1;

struct KeyRange {
  std::string begin;
  std::string end;  // Not included.

  // REQUIRES: some byte of `prefix` is not 0xFF.
  static KeyRange WithPrefix(std::string prefix);
};

// One consistent version of the catalog, read lazily. Threads share it freely.
class CatalogState {
 public:
  using Entries = std::vector<std::pair<std::string, std::string>>;
  static constexpr size_t kAll = std::numeric_limits<size_t>::max();

  // Of a database before its first commit.
  static std::shared_ptr<const CatalogState> Empty();

  virtual ~CatalogState() = default;
  virtual uint64_t version() const = 0;
  virtual std::optional<std::string> Get(const std::string& key) const = 0;
  // The first `limit` entries of the range, by ascending key.
  virtual Entries Scan(const KeyRange& range, size_t limit) const = 0;
};

// The changes that make the next version. Reading it shows them on top of its base.
class CatalogEdit final : public CatalogState {
 public:
  using Changes = std::map<std::string, std::optional<std::string>>;  // Nothing: deleted.

  explicit CatalogEdit(const CatalogState& base) : base_(base) {}

  uint64_t version() const override { return std::max(base_.version() + 1, least_version_); }
  std::optional<std::string> Get(const std::string& key) const override;
  Entries Scan(const KeyRange& range, size_t limit) const override;

  void Put(const std::string& key, std::string value) { changes_[key] = std::move(value); }
  void Delete(const std::string& key) { changes_[key] = std::nullopt; }
  const Changes& changes() const { return changes_; }
  const CatalogState& base() const { return base_; }
  // Leaves out the versions below this one, for records that come from another database.
  // REQUIRES: nothing was changed yet.
  void SkipToVersion(uint64_t version) { least_version_ = version; }

 private:
  const CatalogState& base_;
  Changes changes_;
  uint64_t least_version_ = 0;
};

// A pin or a lock, which lasts until its last copy goes.
using Hold = std::shared_ptr<const void>;

struct PinnedState {
  std::shared_ptr<const CatalogState> state;
  Hold pin;  // Keeps the version's data files.
};

// Threads share it freely. Waits throw Error(kLockTimeout) or Error(kCancelled).
class Catalog {
 public:
  virtual ~Catalog() = default;

  // The latest version; while it stays the latest, the same `state` object.
  // REQUIRES, like all below: the directory was created.
  virtual PinnedState Read() = 0;

  // Has `change` edit the latest version, and commits the edit only on top of that very version.
  // `change` states its conditions by throwing, and may be run again on a later version.
  // Returns the new version once it is durable, or the latest one if the edit is empty.
  // After any Error but kUnknownOutcome, nothing changed.
  virtual uint64_t Commit(const std::function<void(CatalogEdit&)>& change) = 0;

  // Take these by ascending id, and before Commit. A compaction needs no other fence against UPDATE
  // and DELETE: they find their rows again in the segments that it made.
  virtual Hold LockTable(uint64_t table_id, std::string_view name) = 0;

  // No crash can undo the commits up to this version. It may lag behind the latest.
  virtual uint64_t DurableVersion() = 0;
  virtual bool IsPinnedBelow(uint64_t version) = 0;
};

// The catalog of one directory, in RocksDB under the kernel's locks. Touches nothing yet.
std::unique_ptr<Catalog> OpenLocalCatalog(DatabaseDirectory directory,
                                          std::chrono::milliseconds lock_timeout);

// Different each time, in any process.
uint64_t RandomId();

}  // namespace stele
