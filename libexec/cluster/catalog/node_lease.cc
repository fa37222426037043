#include "libexec/cluster/catalog/node_lease.h"

namespace stele {
namespace {

constexpr std::chrono::seconds kWaitForSession{3};

}  // namespace

NodeLease::NodeLease(Etcd& etcd, NodeId node, std::chrono::seconds length)
    : etcd_(etcd), key_(kPresencePrefix + std::to_string(node)), length_(length) {
  const EtcdResult earlier = etcd_.Run({.reads = {OnlyKey(key_)}});
  if (!earlier.reads[0].empty()) etcd_.RevokeLease(earlier.reads[0][0].lease);
}

NodeLease::~NodeLease() {
  try {
    Abandon(Current());
    RevokeAbandoned();
  } catch (const Error&) {
    // The lease expires by itself.
  }
}

void NodeLease::Renew(const std::string& presence) {
  if (const NodeSession session = Current(); session.created != 0) {
    if (etcd_.RenewLease(session.lease)) return;
    Abandon(session);
  }
  RevokeAbandoned();
  const int64_t lease = etcd_.GrantLease(length_);
  const EtcdResult result = etcd_.Run(
      {.conditions = {{key_}}, .writes = {{key_, presence, lease}}, .reads = {OnlyKey(key_)}});
  if (result.reads[0].empty() || result.reads[0][0].lease != lease) {
    Fail(ErrorCode::kConflict, "another process is in the cluster as this node");
  }
  const std::lock_guard lock(mutex_);
  session_ = {lease, result.reads[0][0].created};
  changed_.notify_all();
}

NodeSession NodeLease::Current() const {
  const std::lock_guard lock(mutex_);
  return session_;
}

NodeSession NodeLease::ForCommit() {
  std::unique_lock lock(mutex_);
  const auto is_ready = [&] {
    return session_.created != 0 && (ties_.empty() || ties_.begin()->first == session_.created);
  };
  if (!changed_.wait_for(lock, kWaitForSession, is_ready)) {
    Fail(ErrorCode::kConflict,
         "this node lost its lease in etcd, and with it its locks; nothing changed, so try again");
  }
  return session_;
}

Hold NodeLease::Tie(const NodeSession& session) {
  const std::lock_guard lock(mutex_);
  ++ties_[session.created];
  return {this, [this, created = session.created](const void*) {
            const std::lock_guard untying(mutex_);
            if (--ties_[created] == 0) ties_.erase(created);
            changed_.notify_all();
          }};
}

void NodeLease::Abandon(const NodeSession& session) {
  const std::lock_guard lock(mutex_);
  if (session.created == 0 || session.created != session_.created) return;
  abandoned_lease_ = session.lease;
  session_ = {};
}

void NodeLease::RevokeAbandoned() {
  std::unique_lock lock(mutex_);
  const int64_t lease = abandoned_lease_;
  if (lease == 0) return;
  lock.unlock();
  etcd_.RevokeLease(lease);
  lock.lock();
  if (abandoned_lease_ == lease) abandoned_lease_ = 0;
}

}  // namespace stele
