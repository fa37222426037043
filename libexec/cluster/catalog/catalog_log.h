#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "libexec/cluster/catalog/memory_state.h"
#include "libexec/cluster/net/etcd.h"

namespace stele {

// The catalog after one entry of the log.
struct LoggedState {
  uint64_t index = 0;  // Counts entries from 1.
  std::shared_ptr<const MemoryState> records = std::make_shared<MemoryState>();
  std::shared_ptr<const MemoryState> cluster = std::make_shared<MemoryState>();
};

// The entry to follow a state.
struct LogProposal {
  explicit LogProposal(LoggedState on);

  const LoggedState base;
  CatalogEdit records;
  CatalogEdit cluster;
  // Tells whose entry it is, when the answer to an append was lost.
  const uint64_t id = RandomId();

  bool empty() const { return records.changes().empty() && cluster.changes().empty(); }
  uint64_t version() const;
};

// The catalog in etcd, as an image and a log of the commits since, and this node's copy of it. A
// commit is one key, whatever it changes. Threads share it freely.
class CatalogLog {
 public:
  enum class Outcome : uint8_t {
    kAppended,
    kOvertaken,  // Another entry took its place.
    kRefused,    // A condition did not hold.
  };

  // `on_version` is called after it learns of a new version of the database.
  CatalogLog(Etcd& etcd, std::function<void()> on_version)
      : etcd_(etcd), on_version_(std::move(on_version)) {}

  // As of the last Refresh or Append.
  LoggedState Known() const;
  // Holds every entry that was appended before the call.
  LoggedState Refresh();
  // The records of a version that it has not forgotten, or null.
  std::shared_ptr<const MemoryState> Find(uint64_t version) const;
  void ForgetBelow(uint64_t version);

  // Sets `is_in_doubt` when a copy of the entry may yet be applied, until the outcome is another
  // than kRefused. It may then be appended again.
  Outcome Append(const LogProposal& proposal, std::vector<EtcdCondition> conditions,
                 bool& is_in_doubt);

  // Whether the entries since the last image outweigh it.
  bool WantsImage() const;
  // Stores the whole catalog, and erases the entries that it replaces.
  void WriteImage(const EtcdCondition& condition);

 private:
  // These three REQUIRE: reading_ is held.
  void ReadNewEntries();
  void ReadImage();
  // False if its parts are gone.
  bool Apply(const LoggedState& base, uint64_t index, const std::string& entry);

  std::string StoreChanges(const std::string& parts_key, uint64_t id, uint64_t version,
                           std::string changes);
  void Publish(const LoggedState& state, size_t bytes);

  Etcd& etcd_;
  const std::function<void()> on_version_;

  std::mutex reading_;
  std::atomic<uint64_t> reads_begun_{0};
  uint64_t last_read_ = 0;
  std::exception_ptr last_failure_;

  mutable std::mutex mutex_;
  LoggedState known_;
  std::map<uint64_t, std::shared_ptr<const MemoryState>> versions_;
  size_t image_bytes_ = 0;
  size_t bytes_since_image_ = 0;
};

}  // namespace stele
