#include "libexec/cluster/replicas/replica_keeper.h"

#include "libexec/cluster/net/call_watch.h"
#include "libexec/cluster/replicas/file_calls.h"
#include "libstore/base/cancellation.h"
#include "libstore/catalog/records.h"

namespace stele {
namespace {

constexpr const char* kVerifyFilesMethod = "verify files";
constexpr size_t kFilesPerSync = 64;
// A replica of a busy table always lacks the newest files. So few are copied within the commit.
constexpr uint64_t kMostBytesInCommit = uint64_t{4} << 20;

uint64_t BytesOfFiles(std::span<const wire::DataFile> files) {
  uint64_t bytes = 0;
  for (const wire::DataFile& file : files) bytes += file.bytes();
  return bytes;
}

bool IsInUse(const CatalogState& cluster, const wire::DataFile& file) {
  const std::optional<wire::DataFile> now = FindDataFile(cluster, file.name());
  return now && now->retired_at() == 0;
}

}  // namespace

ReplicaKeeper::ReplicaKeeper(const Peers& peers, ReplicaFiles& local, ClusterFiles& files)
    : peers_(peers), local_(local), files_(files) {
  peers_.transport.Serve(kVerifyFilesMethod, [this](Call& call) {
    const auto list = DecodeWire<wire::DataFiles>(ReceiveOne(call));
    call.Send(std::to_string(Verify({list.files().begin(), list.files().end()})));
  });
}

std::vector<ReplicaKeeper::OwnReplica> ReplicaKeeper::ListOwn(const CatalogState& cluster) const {
  std::vector<OwnReplica> own;
  for (const wire::Placement& table : ListPlacements(cluster)) {
    for (int bucket = 0; bucket < table.buckets_size(); ++bucket) {
      if (const wire::Replica* const replica = FindReplica(table.buckets(bucket), peers_.self())) {
        own.push_back({table.table_id(), static_cast<uint32_t>(bucket), replica->is_behind()});
      }
    }
  }
  return own;
}

std::vector<wire::DataFile> ReplicaKeeper::Lacking(const CatalogState& cluster,
                                                   const OwnReplica& replica) {
  std::vector<wire::DataFile> files = FilesOfBucket(cluster, replica.table_id, replica.bucket);
  const std::lock_guard lock(mutex_);
  std::erase_if(files, [&](const wire::DataFile& file) {
    return !damaged_.contains(file.name()) && local_.Has(file);
  });
  return files;
}

void ReplicaKeeper::Update(
    std::span<const OwnReplica> replicas,
    const std::function<void(const CatalogState&, const OwnReplica&, wire::Replica&)>& update) {
  if (replicas.empty()) return;
  peers_.writer.ChangeCluster([&](const CatalogState&, CatalogEdit& cluster) {
    std::map<uint64_t, std::optional<wire::Placement>> tables;
    for (const OwnReplica& own : replicas) {
      if (!tables.contains(own.table_id))
        tables[own.table_id] = FindPlacement(cluster, own.table_id);
      std::optional<wire::Placement>& table = tables[own.table_id];
      if (!table) continue;
      wire::Bucket& bucket = *table->mutable_buckets(static_cast<int>(own.bucket));
      if (wire::Replica* const replica = FindReplica(bucket, peers_.self())) {
        update(cluster, own, *replica);
      }
    }
    for (const auto& [id, table] : tables) {
      if (table) PutPlacement(cluster, *table);
    }
  });
}

void ReplicaKeeper::MarkBehind(std::span<const OwnReplica> replicas) {
  Update(replicas, [&](const CatalogState& cluster, const OwnReplica& own, wire::Replica& replica) {
    if (!Lacking(cluster, own).empty()) replica.set_is_behind(true);
  });
}

void ReplicaKeeper::MarkCurrent(std::span<const OwnReplica> replicas) {
  uint64_t allowance = kMostBytesInCommit;
  Update(replicas, [&](const CatalogState& cluster, const OwnReplica& own, wire::Replica& replica) {
    const std::vector<wire::DataFile> lacking = Lacking(cluster, own);
    if (BytesOfFiles(lacking) > allowance) return;
    allowance -= BytesOfFiles(lacking);
    const Impatience impatience;  // Other commits are waiting.
    Copy(lacking);
    replica.set_is_behind(false);
    replica.set_is_new(false);
    replica.set_holds_version(0);
  });
}

void ReplicaKeeper::TakeStock() {
  const auto cluster = peers_.log.Known().cluster;
  std::vector<OwnReplica> lacking = ListOwn(*cluster);
  std::erase_if(lacking, [&](const OwnReplica& own) {
    return own.is_behind || Lacking(*cluster, own).empty();
  });
  MarkBehind(lacking);
}

void ReplicaKeeper::Copy(const std::vector<wire::DataFile>& files) {
  const auto copy = [&](std::span<const wire::DataFile> some) {
    TryHoldersOf(peers_, some[0], [&](NodeId holder) {
      local_.Store(some, [&](const wire::DataFile& file, WritableFile& out) {
        ReadFilePart(peers_, holder, file.name(), 0, file.bytes(),
                     [&](auto piece) { out.Append(piece); });
      });
    });
    for (const wire::DataFile& file : some) {
      files_.Reopen(file.name(), /*is_trusted=*/true);
      const std::lock_guard lock(mutex_);
      damaged_.erase(file.name());
    }
  };
  for (std::span rest = files; !rest.empty();) {
    const auto some = rest.first(std::min(rest.size(), kFilesPerSync));
    rest = rest.subspan(some.size());
    try {
      copy(some);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kIo) throw;
      // No node has them all: some were retired meanwhile, or each replica lacks another.
      const auto cluster = peers_.log.Refresh().cluster;
      for (const wire::DataFile& file : some) {
        if (IsInUse(*cluster, file)) copy({&file, 1});
      }
    }
  }
}

void ReplicaKeeper::CatchUp() {
  const LoggedState state = peers_.log.Known();
  if (state.index == caught_up_index_) return;
  std::vector<OwnReplica> behind = ListOwn(*state.cluster);
  std::erase_if(behind, [](const OwnReplica& own) { return !own.is_behind; });
  if (behind.empty()) caught_up_index_ = state.index;

  std::vector<OwnReplica> copied;
  uint64_t bytes = 0;
  std::exception_ptr failure;
  for (const OwnReplica& own : behind) {
    try {
      const std::vector<wire::DataFile> lacking = Lacking(*peers_.log.Known().cluster, own);
      Copy(lacking);
      copied.push_back(own);
      bytes += BytesOfFiles(lacking);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) throw;
      failure = std::current_exception();
    }
    if (bytes <= kMostBytesInCommit) continue;
    MarkCurrent(std::exchange(copied, {}));
    bytes = 0;
  }
  MarkCurrent(copied);
  if (failure) std::rethrow_exception(failure);
}

// Somebody may have put a good copy in a damaged one's place.
void ReplicaKeeper::NoteIntact(const std::string& name) {
  std::unique_lock lock(mutex_);
  if (damaged_.erase(name) == 0) return;
  lock.unlock();
  files_.Reopen(name, /*is_trusted=*/true);
}

size_t ReplicaKeeper::Verify(const std::vector<wire::DataFile>& files) {
  std::vector<OwnReplica> harmed;
  for (const wire::DataFile& file : files) {
    ThrowIfCancelled();
    if (local_.IsIntact(file)) {
      NoteIntact(file.name());
      continue;
    }
    // It may have been retired or moved since it was listed, or have arrived just now.
    const auto cluster = peers_.log.Refresh().cluster;
    if (!IsInUse(*cluster, file)) continue;
    const wire::Placement table = FindPlacement(*cluster, file.table_id()).value();
    const wire::Replica* const replica =
        FindReplica(table.buckets(static_cast<int>(file.bucket())), peers_.self());
    if (!replica || (replica->is_behind() && !local_.Has(file)) || local_.IsIntact(file)) continue;
    peers_.node_log(fmt::format("the copy of {} here is damaged or missing", file.name()));
    files_.Reopen(file.name(), /*is_trusted=*/false);
    harmed.push_back({file.table_id(), file.bucket()});
    const std::lock_guard lock(mutex_);
    damaged_.insert(file.name());
  }
  MarkBehind(harmed);
  return harmed.size();
}

size_t ReplicaKeeper::VerifyOn(NodeId node, std::span<const wire::DataFile> files) const {
  wire::DataFiles list;
  list.mutable_files()->Add(files.begin(), files.end());
  return std::stoull(peers_.Ask(node, kVerifyFilesMethod, list.SerializeAsString()));
}

void ReplicaKeeper::VerifyNamed(std::string_view message) {
  for (const std::string_view suffix : {kSegmentSuffix, kDeleteFileSuffix}) {
    for (size_t dot = 0; (dot = message.find(suffix, dot + 1)) != message.npos;) {
      const size_t start = message.find_last_of("/ ", dot) + 1;
      const std::string name(message.substr(start, dot + suffix.size() - start));
      const std::optional<wire::DataFile> file = FindDataFile(*peers_.log.Known().cluster, name);
      if (!file || Verify({*file}) != 0) continue;
      // The damaged bytes came from another node.
      for (const NodeId holder : HoldersOf(peers_, *file)) {
        if (peers_.membership.LastRoll()->live.contains(holder)) VerifyOn(holder, {&*file, 1});
      }
      peers_.log.Refresh();
      files_.Reopen(name, /*is_trusted=*/true);
    }
  }
}

void ReplicaKeeper::Scrub(uint64_t bytes) {
  if (unscrubbed_.empty()) {
    const auto cluster = peers_.log.Known().cluster;
    for (const OwnReplica& own : ListOwn(*cluster)) {
      std::ranges::move(FilesOfBucket(*cluster, own.table_id, own.bucket),
                        std::back_inserter(unscrubbed_));
    }
  }
  std::vector<wire::DataFile> files;
  scrub_allowance_ = std::min<int64_t>(scrub_allowance_, 0) + static_cast<int64_t>(bytes);
  for (; scrub_allowance_ > 0 && !unscrubbed_.empty(); unscrubbed_.pop_back()) {
    scrub_allowance_ -= static_cast<int64_t>(files.emplace_back(unscrubbed_.back()).bytes());
  }
  Verify(files);
}

}  // namespace stele
