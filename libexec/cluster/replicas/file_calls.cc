#include "libexec/cluster/replicas/file_calls.h"

#include "libstore/base/cancellation.h"
#include "libstore/base/names.h"
#include "libstore/catalog/definitions.h"
#include "libstore/catalog/records.h"

namespace stele {
namespace {

constexpr const char* kReadFileMethod = "read file";
constexpr const char* kDiskUseMethod = "disk use";
constexpr size_t kPieceBytes = size_t{1} << 20;

void SendPieces(Call& call, std::span<const std::byte> bytes) {
  for (size_t start = 0; start < bytes.size(); start += kPieceBytes) {
    call.Send({reinterpret_cast<const char*>(&bytes[start]),
               std::min(kPieceBytes, bytes.size() - start)});
  }
}

void ReceivePieces(Call& call, uint64_t bytes,
                   const std::function<void(std::span<const std::byte>)>& take) {
  while (bytes != 0) {
    ThrowIfCancelled();
    const std::string piece = ReceiveOne(call);
    if (piece.size() > bytes) Fail(ErrorCode::kIo, "another node sent more of a file than it has");
    take(std::as_bytes(std::span(piece)));
    bytes -= piece.size();
  }
}

std::string DescribeTable(const CatalogState& records, uint64_t table_id) {
  for (const std::string& database : ListDatabases(records)) {
    for (const auto& [key, value] : records.Scan(NameRecord::Of(database), CatalogState::kAll)) {
      if (DecodeRecord<NameRecord>(value).table_id != table_id) continue;
      return "table " + QuoteForMessage(TableName{database, NameRecord::NameIn(key)}.ToString());
    }
  }
  return "a dropped table";
}

}  // namespace

void ServeFiles(Transport& transport, ReplicaFiles& local) {
  transport.Serve(std::string(kStoreFilesMethod), [&local](Call& call) {
    const auto list = DecodeWire<wire::DataFiles>(ReceiveOne(call));
    const std::vector<wire::DataFile> files(list.files().begin(), list.files().end());
    local.Store(files, [&](const wire::DataFile& file, WritableFile& out) {
      ReceivePieces(call, file.bytes(), [&](auto piece) { out.Append(piece); });
    });
    call.Send("");
  });
  transport.Serve(kReadFileMethod, [&local](Call& call) {
    const auto part = DecodeWire<wire::FilePart>(ReceiveOne(call));
    const auto mapped = local.Map(part.name());
    const size_t size = mapped->bytes().size();
    if (part.offset() > size || part.bytes() > size - part.offset()) {
      Fail(ErrorCode::kCorruption, "{} is cut short", mapped->path());
    }
    SendPieces(call, mapped->bytes().subspan(part.offset(), part.bytes()));
  });
  transport.Serve(kDiskUseMethod, [&local](Call& call) {
    ReceiveOne(call);
    call.Send(local.DiskUse().SerializeAsString());
  });
}

void SendFiles(Call& call, const ReplicaFiles& local, std::span<const wire::DataFile> files) {
  wire::DataFiles list;
  list.mutable_files()->Add(files.begin(), files.end());
  try {
    call.Send(list.SerializeAsString());
    for (const wire::DataFile& file : files) SendPieces(call, local.Map(file.name())->bytes());
  } catch (const Error&) {
    call.EndSending();
    call.Receive();  // Throws the other side's reason, if it gave one.
    throw;
  }
  ReceiveOne(call);
}

void ReadFilePart(const Peers& peers, NodeId node, const std::string& name, uint64_t offset,
                  uint64_t bytes, const std::function<void(std::span<const std::byte>)>& take) {
  wire::FilePart part;
  part.set_name(name);
  part.set_offset(offset);
  part.set_bytes(bytes);
  const std::unique_ptr<Call> call = peers.Open(node, kReadFileMethod);
  call->Send(part.SerializeAsString());
  ReceivePieces(*call, bytes, take);
}

std::vector<NodeId> HoldersOf(const Peers& peers, const wire::DataFile& file) {
  const std::shared_ptr<const Roll> roll = peers.membership.LastRoll();
  std::vector<NodeId> holders;
  const auto add = [&](NodeId node) {
    if (node != peers.self() && std::ranges::count(holders, node) == 0) holders.push_back(node);
  };
  const auto placement = FindPlacement(*peers.log.Known().cluster, file.table_id());
  const wire::Bucket bucket =
      placement ? placement->buckets(static_cast<int>(file.bucket())) : wire::Bucket();
  const std::vector<NodeId> current = CurrentNodes(bucket, *roll);
  for (size_t i = 0; i < current.size(); ++i) {
    add(current[(file.checksum() % current.size() + i) % current.size()]);
  }
  for (const bool is_alive : {true, false}) {
    for (const wire::Replica& replica : bucket.replicas()) {
      if (roll->live.contains(replica.node()) == is_alive) add(replica.node());
    }
  }
  // It stays where it was when it was retired, however the replicas have moved since.
  if (file.retired_at() != 0) {
    for (const auto& [node, live] : roll->live) add(node);
  }
  return holders;
}

void TryHoldersOf(const Peers& peers, const wire::DataFile& file,
                  const std::function<void(NodeId holder)>& use) {
  std::string failures;
  for (const NodeId holder : HoldersOf(peers, file)) {
    try {
      return use(holder);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) throw;
      failures += fmt::format("; {}", error.what());
    }
  }
  Fail(ErrorCode::kIo, "no other node can give {}, of bucket {} of {}{}", file.name(),
       file.bucket(), DescribeTable(*peers.log.Known().records, file.table_id()), failures);
}

wire::DiskUse AskDiskUse(const Peers& peers, NodeId node) {
  return DecodeWire<wire::DiskUse>(peers.Ask(node, kDiskUseMethod, ""));
}

}  // namespace stele
