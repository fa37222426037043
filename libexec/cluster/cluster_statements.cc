#include "libexec/cluster/cluster_statements.h"

#include "libexec/cluster/cluster_listings.h"
#include "libexec/cluster/leader.h"
#include "libexec/cluster/replicas/replica_keeper.h"
#include "libexec/plan/binder/binder.h"
#include "libexec/plan/binder/caller.h"
#include "libexec/sql/token_stream.h"
#include "libstore/base/cancellation.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

// Saves reading every other statement twice.
bool MayBeClusters(std::string_view sql) {
  constexpr size_t kLongest = 4096;
  if (sql.size() > kLongest) return false;
  const std::string upper = ToUpper(sql);
  return std::ranges::any_of(std::array{"SHOW", "BACKEND", "ADMIN"},
                             [&](const char* word) { return upper.find(word) != upper.npos; });
}

void ExpectEnd(TokenStream& in) {
  in.Accept(";");
  if (in.kind() != TokenKind::kEnd) in.Unexpected("the end of the statement");
}

wire::Member FindBackend(const std::vector<wire::Member>& members, const std::string& name) {
  // An address may have been an earlier backend's too.
  for (auto member = members.rbegin(); member != members.rend(); ++member) {
    const bool is_named = member->address() == name || std::to_string(member->id()) == name;
    if (is_named && !member->is_observer()) return *member;
  }
  Fail(ErrorCode::kNotFound, "there is no backend {}; give an id or HOST:PORT from SHOW BACKENDS",
       QuoteForMessage(name));
}

void SetDecommissioned(const Peers& peers, TokenStream& in, bool is_decommissioned) {
  std::vector<std::string> names;
  do {
    names.push_back(in.ExpectString("a backend's id or HOST:PORT, in quotes"));
  } while (in.Accept(","));
  ExpectEnd(in);
  peers.writer.ChangeCluster([&](const CatalogState& records, CatalogEdit& cluster) {
    for (const std::string& name : names) {
      wire::Member member = FindBackend(ListMembers(cluster), name);
      member.set_is_decommissioned(is_decommissioned);
      PutMember(cluster, member);
    }
    if (!is_decommissioned) return;
    const auto left = std::ranges::count_if(ListMembers(cluster), TakesReplicas);
    uint32_t needed = 1;
    for (const wire::Placement& table : ListPlacements(cluster)) {
      if (!IsDropped(records, table)) needed = std::max(needed, table.copies());
    }
    if (left < needed) {
      Fail(ErrorCode::kInvalid,
           "that would leave {} backends, and {} are needed; add a node first, or lower the "
           "tables' replication_num",
           left, needed);
    }
  });
}

ResultTable RepairTable(const Peers& peers, const ReplicaKeeper& keeper,
                        const TableSnapshot& table) {
  const std::shared_ptr<const Roll> roll = peers.membership.CallRoll();
  const auto cluster = peers.log.Refresh().cluster;
  const wire::Placement placement = FindPlacement(*cluster, table.id()).value_or(wire::Placement());
  std::map<NodeId, uint64_t> damaged;
  for (int bucket = 0; bucket < placement.buckets_size(); ++bucket) {
    const std::vector<wire::DataFile> files = FilesOfBucket(*cluster, table.id(), bucket);
    for (const NodeId node : CurrentNodes(placement.buckets(bucket), *roll)) {
      ThrowIfCancelled();
      damaged[node] += keeper.VerifyOn(node, files);
    }
  }
  ResultTable result({CountColumn("BackendId"), CountColumn("DamagedFiles")});
  for (const auto& [node, count] : damaged)
    result.AddRow({Value::Integer(node), Value::Integer(count)});
  return result;
}

}  // namespace

std::optional<StatementResult> ClusterStatements::Run(const StatementText& statement,
                                                      const BindContext& scope, bool is_admin,
                                                      ResultWriter& results) const {
  if (!MayBeClusters(statement.sql)) return std::nullopt;
  TokenStream in(statement);
  const auto accept = [&](std::string_view phrase) {
    if (!in.Accept(phrase)) return false;
    if (!is_admin) Fail(ErrorCode::kInvalid, "{} needs the admin privilege on *.*", phrase);
    return true;
  };
  const auto table = [&] {
    const ast::ObjectName name = in.ExpectObjectName();
    ExpectEnd(in);
    const TableName resolved = ResolveName(name, scope);
    RequireReadable(resolved.database);
    return scope.snapshot()->GetTable(resolved);
  };
  const auto rows = [&](ResultTable listing) {
    ExpectEnd(in);
    return StatementResult{.returned_rows = true, .rows = listing.WriteTo(results)};
  };
  if (accept("SHOW BACKENDS")) return rows(ListBackends(peers_));
  if (accept("SHOW FRONTENDS")) return rows(ListFrontends(peers_));
  if (in.Accept("SHOW TABLETS FROM") || in.Accept("SHOW TABLET FROM")) {
    return rows(ListReplicas(peers_, *table()));
  }
  if (accept("SHOW PROC")) {
    if (!in.ExpectString("a path").starts_with("/colocation_group")) return std::nullopt;
    return rows(ListGroupsOfCluster(peers_));
  }
  if (accept("ADMIN REPAIR TABLE")) return rows(RepairTable(peers_, keeper_, *table()));
  const bool decommissions = accept("ALTER SYSTEM DECOMMISSION BACKEND");
  if (!decommissions && !accept("CANCEL DECOMMISSION BACKEND")) return std::nullopt;
  SetDecommissioned(peers_, in, decommissions);
  return StatementResult{};
}

}  // namespace stele
