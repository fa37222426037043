#include <fcntl.h>
#include <unistd.h>

#include <cstddef>
#include <mutex>
#include <utility>

#include "libstore/base/cancellation.h"
#include "libstore/base/error.h"
#include "libstore/catalog/cached_states.h"
#include "libstore/catalog/catalog.h"
#include "libstore/catalog/file_lock.h"
#include "libstore/catalog/rocksdb_store.h"

namespace stele {
namespace {

// The contents of the pin file, written under the exclusive catalog lock and never synced.
struct Notice {
  // Takes a new value before each commit is written. A reader that pins a version and then finds
  // the value that it saw when it opened that version still has the latest.
  uint64_t change = 0;
  // Set after a commit is synced. Its complement exposes a torn read.
  uint64_t durable_version = 0;
  uint64_t durable_complement = 0;

  uint64_t DurableVersion() const {
    return durable_version == ~durable_complement ? durable_version : 0;
  }
};

Hold ToHold(Descriptor lock) { return std::make_shared<Descriptor>(std::move(lock)); }

class LocalCatalog final : public Catalog {
 public:
  LocalCatalog(DatabaseDirectory directory, std::chrono::milliseconds lock_timeout)
      : directory_(std::move(directory)),
        pins_(directory_.LockFile("pins")),
        lock_timeout_(lock_timeout) {}

  PinnedState Read() override {
    if (std::optional<PinnedState> known = PinLastOpened()) return std::move(*known);
    const Descriptor lock = Lock(LockMode::kShared);
    const std::lock_guard opening(opening_mutex_);
    if (std::optional<PinnedState> known = PinLastOpened()) return std::move(*known);
    std::shared_ptr<const CatalogState> state =
        Remembering(RocksDbStore::OpenToRead(directory_.catalog()));
    Descriptor pin = PinByte(pins_, state->version());
    const Notice notice = ReadNotice(pin);
    CheckNothingLost(*state, notice);
    const std::lock_guard guard(mutex_);
    last_opened_ = {state, notice.change, notice.change};
    return {std::move(state), ToHold(std::move(pin))};
  }

  uint64_t Commit(const std::function<void(CatalogEdit&)>& change) override {
    const Descriptor lock = Lock(LockMode::kExclusive);
    const Descriptor notice_file = Descriptor::Open(pins_, O_RDWR | O_CREAT);
    Notice notice = ReadNotice(notice_file);
    std::unique_ptr<RocksDbStore> store = RocksDbStore::OpenToWrite(directory_.catalog());
    CheckNothingLost(*store, notice);
    CatalogEdit edit(*store);
    change(edit);
    if (edit.changes().empty()) return store->version();
    ThrowIfCancelled();

    const uint64_t version = edit.version();
    Opened base = LastOpened();
    if (base.change != notice.change || (base.state && base.state->version() != store->version())) {
      base = {};
    }
    base.own_change = notice.change = RandomId();
    const Opened next{Amended(base.state, edit), notice.change, notice.change};
    SetLastOpened(std::move(base));
    if (!WriteNotice(notice_file, notice)) FailWithErrno("write", pins_);
    try {
      store->Write(edit);
    } catch (const std::exception& failure) {
      SetLastOpened({});
      store.reset();
      if (!MayBeVisible(version)) throw;
      Fail(ErrorCode::kUnknownOutcome,
           "the commit may or may not have been stored: {}; retry it under the same label",
           failure.what());
    }
    SetLastOpened(next);  // Before the notice lets anyone remove the old version's files.
    notice.durable_version = version;
    notice.durable_complement = ~version;
    WriteNotice(notice_file, notice);  // Allowed to lag.
    store->MergeFiles();
    return version;
  }

  Hold LockTable(uint64_t table_id, std::string_view name) override {
    return ToHold(LockSlot(directory_.LockFile("tables"), table_id, lock_timeout_,
                           fmt::format("table {}", name)));
  }

  uint64_t DurableVersion() override {
    return ReadNotice(Descriptor::Open(pins_, O_RDONLY | O_CREAT)).DurableVersion();
  }

  bool IsPinnedBelow(uint64_t version) override { return stele::IsPinnedBelow(pins_, version); }

 private:
  struct Opened {
    std::shared_ptr<const CatalogState> state;
    uint64_t change = 0;
    // Of a commit that this object is making. Nobody can see that one yet, so readers need not
    // wait.
    uint64_t own_change = 0;
  };

  // Nothing unless it is still the latest.
  std::optional<PinnedState> PinLastOpened() {
    for (Opened last = LastOpened(); last.state != nullptr;) {
      Descriptor pin = PinByte(pins_, last.state->version());
      const uint64_t change = ReadNotice(pin).change;
      const auto pinned = std::exchange(last, LastOpened()).state;
      if (last.state != pinned) continue;
      if (change != last.change && change != last.own_change) break;
      return PinnedState{pinned, ToHold(std::move(pin))};
    }
    return std::nullopt;
  }

  void SetLastOpened(Opened opened) {
    const std::lock_guard guard(mutex_);
    std::swap(last_opened_, opened);
  }

  Opened LastOpened() {
    const std::lock_guard guard(mutex_);
    return last_opened_;
  }

  Descriptor Lock(LockMode mode) const {
    return LockWholeFile(directory_.LockFile("catalog"), directory_.LockFile("gate"), mode,
                         lock_timeout_, "the catalog of " + directory_.root());
  }

  Notice ReadNotice(const Descriptor& file) const {
    Notice notice;
    if (pread(file.number(), &notice, sizeof notice, 0) < 0) FailWithErrno("read", pins_);
    return notice;
  }

  static bool WriteNotice(const Descriptor& file, const Notice& notice) {
    return pwrite(file.number(), &notice, sizeof notice, 0) == sizeof notice;
  }

  // RocksDB takes a damaged end of its manifest for a write that a crash cut short.
  void CheckNothingLost(const CatalogState& state, const Notice& notice) const {
    if (state.version() >= notice.DurableVersion()) return;
    Fail(ErrorCode::kCorruption,
         "the catalog {} is damaged: it ends at version {}, but version {} was committed; restore "
         "the database from a copy",
         directory_.catalog(), state.version(), notice.DurableVersion());
  }

  // REQUIRES: the exclusive lock is still held, so that `version` can be nobody else's.
  bool MayBeVisible(uint64_t version) const {
    try {
      return RocksDbStore::OpenToRead(directory_.catalog())->version() >= version;
    } catch (const std::exception&) {
      return true;
    }
  }

  const DatabaseDirectory directory_;
  const std::string pins_;
  const std::chrono::milliseconds lock_timeout_;
  std::mutex opening_mutex_;  // Of the threads that find a new version, one opens it.
  std::mutex mutex_;
  Opened last_opened_;
};

}  // namespace

std::unique_ptr<Catalog> OpenLocalCatalog(DatabaseDirectory directory,
                                          std::chrono::milliseconds lock_timeout) {
  return std::make_unique<LocalCatalog>(std::move(directory), lock_timeout);
}

}  // namespace stele
