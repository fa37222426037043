#include "libexec/cluster/joining.h"

#include <cstdio>
#include <filesystem>
#include <fstream>

#include "libstore/catalog/file_lock.h"

namespace stele {
namespace {

// Stands where a database has its catalog's folder, so that no other tool can open the directory.
struct NodeIdentity {
  std::string cluster;  // Empty before the node has joined.
  NodeId node = 0;

  static NodeIdentity Read(const DatabaseDirectory& directory) {
    NodeIdentity identity;
    std::string word;
    std::ifstream(directory.catalog()) >> word >> identity.cluster >> word >> identity.node;
    return identity;
  }

  void Write(const DatabaseDirectory& directory, FileSystem& files) const {
    const std::string text = fmt::format("cluster {}\nnode {}\n", cluster, node);
    const std::string draft = directory.catalog() + ".new";
    files.Remove(draft);
    const std::unique_ptr<WritableFile> out = files.Create(draft);
    out->Append(std::as_bytes(std::span(text)));
    out->SyncAndClose();
    if (std::rename(draft.c_str(), directory.catalog().c_str()) != 0) FailWithErrno("write", draft);
    files.SyncDirectory(directory.root());
  }
};

wire::Member Enter(CatalogEdit& cluster, const DatabaseDirectory& directory,
                   const NodeIdentity& identity, const std::string& address, bool is_observer) {
  if (!identity.cluster.empty() && cluster.Get(kClusterIdKey) != identity.cluster) {
    Fail(ErrorCode::kInvalid,
         "{} belongs to cluster {}, which this etcd does not hold; check --etcd and --cluster, or "
         "name an empty directory",
         directory.root(), identity.cluster);
  }
  if (!cluster.Get(kClusterIdKey)) cluster.Put(kClusterIdKey, fmt::format("{:016x}", RandomId()));
  const std::vector<wire::Member> members = ListMembers(cluster);
  const auto earlier = std::ranges::find_if(members, [&](const wire::Member& member) {
    if (identity.node != 0) return member.id() == identity.node;
    return member.address() == address && member.is_observer() == is_observer &&
           !member.is_decommissioned();
  });
  wire::Member self;
  self.set_id(members.empty() ? 1 : members.back().id() + 1);
  if (earlier != members.end()) {
    if (is_observer && !earlier->is_observer()) {
      Fail(ErrorCode::kInvalid,
           "{} is a backend's directory; decommission that backend, and give the observer an empty "
           "directory",
           directory.root());
    }
    self = *earlier;
  }
  self.set_address(address);
  self.set_is_observer(is_observer);
  PutMember(cluster, self);
  return self;
}

}  // namespace

Descriptor ClaimNodeDirectory(const DatabaseDirectory& directory, FileSystem& files) {
  if (std::filesystem::is_directory(directory.catalog())) {
    Fail(ErrorCode::kInvalid,
         "{} holds a database of its own; give the node an empty directory, and move the database "
         "in with --import",
         directory.root());
  }
  directory.Create(files);
  std::optional<Descriptor> lock = TryLockSlot(directory.LockFile("node"), 0);
  if (!lock) Fail(ErrorCode::kInvalid, "another node is running in {}", directory.root());
  for (const char* name : {"pins", "writers"}) PinByte(directory.LockFile(name), 0);
  return std::move(*lock);
}

wire::Member JoinCluster(CatalogLog& log, const DatabaseDirectory& directory, FileSystem& files,
                         const std::string& address, bool is_observer) {
  const NodeIdentity identity = NodeIdentity::Read(directory);
  for (;;) {
    LogProposal proposal(log.Refresh());
    wire::Member self = Enter(proposal.cluster, directory, identity, address, is_observer);
    bool is_in_doubt = false;
    if (!proposal.empty() &&
        log.Append(proposal, {}, is_in_doubt) != CatalogLog::Outcome::kAppended) {
      continue;
    }
    if (identity.node == 0) {
      NodeIdentity{proposal.cluster.Get(kClusterIdKey).value(), self.id()}.Write(directory, files);
    }
    return self;
  }
}

}  // namespace stele
