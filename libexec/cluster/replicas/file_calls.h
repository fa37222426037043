#pragma once

#include <functional>
#include <span>

#include "libexec/cluster/peers.h"
#include "libexec/cluster/replicas/replica_files.h"

// Both ends of the calls that carry data files.
namespace stele {

void ServeFiles(Transport& transport, ReplicaFiles& local);

inline constexpr std::string_view kStoreFilesMethod = "store files";
// On a call of that method. Returns once the other node has synced them.
void SendFiles(Call& call, const ReplicaFiles& local, std::span<const wire::DataFile> files);

// Hands `take` these bytes of another node's file, piece by piece.
void ReadFilePart(const Peers& peers, NodeId node, const std::string& name, uint64_t offset,
                  uint64_t bytes, const std::function<void(std::span<const std::byte>)>& take);

// The other nodes that may have the file. Live and current replicas come first.
std::vector<NodeId> HoldersOf(const Peers& peers, const wire::DataFile& file);
// Calls `use` with each of them until a call does not throw. Otherwise it throws Error(kIo), with
// each one's failure.
void TryHoldersOf(const Peers& peers, const wire::DataFile& file,
                  const std::function<void(NodeId holder)>& use);

wire::DiskUse AskDiskUse(const Peers& peers, NodeId node);

}  // namespace stele
