#include "libexec/cluster/replicas/file_copier.h"

#include <condition_variable>
#include <thread>

#include "libexec/cluster/replicas/file_calls.h"
#include "libstore/base/cancellation.h"

namespace stele {
namespace {

// A replica that is slower than the others by this, and by their own time, is left to catch up.
constexpr std::chrono::seconds kGrace{1};
constexpr std::chrono::milliseconds kCancellationPoll{20};

size_t CopiesNeeded(const wire::Placement& placement, const wire::Bucket& bucket) {
  const size_t wanted =
      placement.least_copies() != 0 ? placement.least_copies() : placement.copies() / 2 + 1;
  // Raising the number of replicas must not stop writes until the new ones are made.
  const auto established = std::ranges::count(bucket.replicas(), false, &wire::Replica::is_new);
  return std::clamp<size_t>(established, 1, wanted);
}

std::string DescribeTarget(const AddedFile& file) {
  if (file.tablet_id == 0)
    return fmt::format("the changelog of the table with id {}", file.table_id);
  return fmt::format("tablet {}", file.tablet_id);
}

}  // namespace

FileCopier::Copies FileCopier::CopiesOf(const std::string& name, int64_t session) {
  std::unique_lock lock(mutex_);
  const auto known = copies_.find(name);
  if (known != copies_.end() && known->second.session == session) return known->second;
  lock.unlock();
  const Copies fresh{local_.Describe(name), session, {peers_.self()}};
  lock.lock();
  return copies_[name] = fresh;
}

FileCopier::Verdict FileCopier::Judge(const CatalogEdit& records, CatalogEdit& cluster,
                                      int64_t session) {
  Verdict verdict;
  const std::shared_ptr<const Roll> roll = peers_.membership.LastRoll();
  std::map<uint64_t, wire::Placement> placements;
  std::vector<wire::DataFile> described;
  for (const AddedFile& added : FilesAddedBy(records, cluster)) {
    if (!placements.contains(added.table_id)) {
      placements[added.table_id] =
          FindPlacement(cluster, added.table_id).value_or(wire::Placement());
    }
    wire::Placement& placement = placements[added.table_id];
    // A preview may be of a bucket that has no place yet.
    if (static_cast<int>(added.bucket) >= placement.buckets_size()) continue;
    wire::Bucket& bucket = *placement.mutable_buckets(static_cast<int>(added.bucket));
    const Copies copies = CopiesOf(added.name, session);
    wire::DataFile& file = described.emplace_back(copies.file);
    file.set_table_id(added.table_id);
    file.set_bucket(added.bucket);

    size_t synced = 0;
    size_t alive = 0;
    std::string reasons;
    for (wire::Replica& replica : *bucket.mutable_replicas()) {
      const NodeId node = replica.node();
      alive += roll->live.contains(node) ? 1 : 0;
      if (const auto failure = copies.failures.find(node); failure != copies.failures.end()) {
        reasons += fmt::format("; {}", failure->second);
        if (!replica.is_behind()) replica.set_holds_version(records.base().version());
        replica.set_is_behind(true);
      } else if (replica.is_behind()) {
        reasons += fmt::format("; {} is {}", DescribeNode(cluster, node),
                               roll->live.contains(node) ? "still catching up" : "down");
      } else if (copies.synced.contains(node)) {
        ++synced;
      } else {
        verdict.unsent[node].push_back(added);
      }
    }
    const size_t needed = CopiesNeeded(placement, bucket);
    if (synced >= needed || (!verdict.shortfall.empty() && !verdict.may_improve)) continue;
    verdict.shortfall = fmt::format("{} reached {} of the {} replicas that a write needs{}",
                                    DescribeTarget(added), synced, needed, reasons);
    if (std::ranges::all_of(bucket.replicas(), &wire::Replica::is_behind) &&
        alive == static_cast<size_t>(bucket.replicas_size())) {
      verdict.shortfall += "; if files are lost, see FAILURES in stele-cluster(7)";
    }
    verdict.may_improve = alive >= needed;
  }
  if (!verdict.unsent.empty() || !verdict.shortfall.empty()) return verdict;
  for (const wire::DataFile& file : described) PutDataFile(cluster, file);
  for (const auto& [table_id, placement] : placements) {
    if (placement.table_id() != 0) PutPlacement(cluster, placement);
  }
  return verdict;
}

bool FileCopier::SendTo(NodeId node, Call& call, const std::vector<AddedFile>& files,
                        int64_t session) {
  std::optional<std::string> failure;
  try {
    std::vector<wire::DataFile> described;
    for (const AddedFile& added : files) described.push_back(CopiesOf(added.name, session).file);
    SendFiles(call, local_, described);
  } catch (const std::exception& error) {
    const std::string name = DescribeNode(*peers_.log.Known().cluster, node);
    const std::string reason = call.IsCancelled() ? "it is too slow" : error.what();
    failure = reason.starts_with(name) ? reason : fmt::format("{}: {}", name, reason);
  }
  const std::lock_guard lock(mutex_);
  for (const AddedFile& added : files) {
    const auto known = copies_.find(added.name);
    if (known == copies_.end() || known->second.session != session) continue;
    if (failure) {
      known->second.failures[node] = *failure;
    } else {
      known->second.synced.insert(node);
    }
  }
  return !failure;
}

void FileCopier::Send(const Work& work, int64_t session, bool patient) {
  std::mutex mutex;
  std::condition_variable answered;
  size_t ended = 0;
  size_t synced = 0;
  std::vector<std::unique_ptr<Call>> calls;
  std::vector<std::jthread> senders;
  const auto start = std::chrono::steady_clock::now();
  for (const auto& entry : work) {
    Call& call = *calls.emplace_back(peers_.Open(entry.first, kStoreFilesMethod));
    senders.emplace_back([&] {
      const bool has_synced = SendTo(entry.first, call, entry.second, session);
      const std::lock_guard lock(mutex);
      ++ended;
      synced += has_synced ? 1 : 0;
      answered.notify_one();
    });
  }

  const auto cancel_calls = [&] {
    for (const auto& call : calls) call->Cancel();
  };
  std::optional<std::chrono::steady_clock::time_point> give_up;
  std::unique_lock lock(mutex);
  while (!answered.wait_for(lock, kCancellationPoll, [&] { return ended == work.size(); })) {
    const auto now = std::chrono::steady_clock::now();
    if (!patient && !give_up && 2 * synced >= work.size()) give_up = now + (now - start) + kGrace;
    if (give_up && now >= *give_up) cancel_calls();
    try {
      ThrowIfCancelled();
    } catch (const Error&) {
      cancel_calls();
      throw;
    }
  }
}

void FileCopier::ForgetFailures(const std::vector<AddedFile>& files) {
  const std::lock_guard lock(mutex_);
  for (const AddedFile& added : files) {
    if (const auto known = copies_.find(added.name); known != copies_.end()) {
      known->second.failures.clear();
    }
  }
}

void FileCopier::ForgetIf(const std::function<bool(const std::string& name)>& is_done) {
  const std::lock_guard lock(mutex_);
  std::erase_if(copies_, [&](const auto& entry) { return is_done(entry.first); });
}

}  // namespace stele
