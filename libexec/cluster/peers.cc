#include "libexec/cluster/peers.h"

namespace stele {

std::string Peers::IdentityOf(NodeId node) const {
  return fmt::format("{} {}", log.Known().cluster->Get(kClusterIdKey).value_or(""), node);
}

std::unique_ptr<Call> Peers::Open(NodeId node, std::string_view method) const {
  auto cluster = log.Known().cluster;
  if (!FindMember(*cluster, node)) cluster = log.Refresh().cluster;
  const std::shared_ptr<const Roll> roll = membership.LastRoll();
  const auto live = roll->live.find(node);
  return transport.Open(
      {FindMember(*cluster, node).value_or(wire::Member()).address(), IdentityOf(node),
       DescribeNode(*cluster, node), live == roll->live.end() ? 0 : live->second.session},
      method);
}

std::string Peers::Ask(NodeId node, std::string_view method, std::string request) const {
  const std::unique_ptr<Call> call = Open(node, method);
  call->Send(std::move(request));
  return ReceiveOne(*call);
}

std::string ReceiveOne(Call& call) {
  std::optional<std::string> message = call.Receive();
  if (!message) Fail(ErrorCode::kIo, "another node ended a call too soon");
  return std::move(*message);
}

}  // namespace stele
