#include "libexec/cluster/catalog/membership.h"

namespace stele {
namespace {

const std::string kLeaderKey = "leader";
constexpr std::chrono::milliseconds kBeatPause{200};
// Each is a synced write in etcd, and only delays the removal of retired files.
constexpr std::chrono::seconds kPauseBetweenPins{1};

}  // namespace

std::vector<NodeId> CurrentNodes(const wire::Bucket& bucket, const Roll& roll) {
  std::vector<NodeId> nodes;
  for (const wire::Replica& replica : bucket.replicas()) {
    if (!replica.is_behind() && roll.live.contains(replica.node())) nodes.push_back(replica.node());
  }
  std::ranges::sort(nodes);
  return nodes;
}

Membership::Membership(Etcd& etcd, CatalogLog& log, const wire::Member& self,
                       std::chrono::seconds lease_length, const NodeLog& node_log)
    : etcd_(etcd),
      log_(log),
      self_(self.id()),
      may_lead_(!self.is_observer()),
      lease_length_(lease_length),
      lease_(etcd, self_, lease_length),
      locks_(etcd, lease_) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  presence_.set_started_micros(std::chrono::floor<std::chrono::microseconds>(now).count());
  const auto renew = [this] { lease_.Renew(OwnPresence().SerializeAsString()); };
  renew();
  Beat();
  renewing_.emplace("renewing the lease", std::chrono::milliseconds(lease_length) / 5, node_log,
                    renew);
  beating_.emplace("following the cluster", kBeatPause, node_log, [this] {
    Beat();
    if (lease_.Current().created == 0) renewing_->Wake();
  });
}

std::shared_ptr<const Roll> Membership::LastRoll() const {
  const std::lock_guard lock(mutex_);
  return roll_;
}

std::shared_ptr<const Roll> Membership::CallRoll() {
  auto roll = std::make_shared<Roll>();
  roll->taken = std::chrono::steady_clock::now();
  // A node that the roll lacks will read this version or a later one.
  roll->oldest_version_elsewhere = log_.Known().records->version();
  const NodeSession session = lease_.Current();
  const EtcdResult found = etcd_.Run(
      {.reads = {KeyRange::WithPrefix(kPresencePrefix), OnlyKey(kLeaderKey), EtcdLocks::All()}});
  roll->revision = found.revision;
  for (const EtcdValue& value : found.reads[0]) {
    const NodeId node = std::stoull(value.key.substr(kPresencePrefix.size()));
    const LiveNode& live =
        roll->live[node] = {DecodeWire<wire::Presence>(value.value), value.created};
    if (node == self_) continue;
    roll->oldest_version_elsewhere =
        std::min(roll->oldest_version_elsewhere, live.presence.oldest_version());
  }
  if (!found.reads[1].empty()) {
    roll->leader = std::stoull(found.reads[1][0].value);
    roll->leader_lease = found.reads[1][0].lease;
  }
  const auto own = roll->live.find(self_);
  if (own == roll->live.end() || own->second.session != session.created) lease_.Abandon(session);
  locks_.EraseStrays(found.reads[2]);
  const std::lock_guard lock(mutex_);
  if (roll->revision >= roll_->revision) roll_ = roll;
  return roll_;
}

bool Membership::IsInTouch() const {
  return lease_.Current().created != 0 &&
         std::chrono::steady_clock::now() - LastRoll()->taken < lease_length_;
}

Hold Membership::Term() {
  const NodeSession session = lease_.Current();
  const std::lock_guard lock(mutex_);
  const bool leads = session.created != 0 && roll_->leader_lease == session.lease;
  if (!leads || term_session_ != session.created) {
    term_ = leads ? lease_.Tie(session) : nullptr;
    term_session_ = leads ? session.created : 0;
  }
  return term_;
}

PinnedState Membership::Pin() {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const CatalogState> state = log_.Known().records;
  const auto pin = pins_.insert(state->version());
  return {std::move(state), Hold(this, [this, pin](const void*) {
            const std::lock_guard unpinning(mutex_);
            pins_.erase(pin);
          })};
}

uint64_t Membership::OldestOwnVersion() const {
  const std::lock_guard lock(mutex_);
  return pins_.empty() ? log_.Known().records->version() : *pins_.begin();
}

uint64_t Membership::OldestVersion() const {
  return std::min(OldestOwnVersion(), LastRoll()->oldest_version_elsewhere);
}

wire::Presence Membership::OwnPresence() const {
  const uint64_t oldest = OldestOwnVersion();
  const std::lock_guard lock(mutex_);
  wire::Presence presence = presence_;
  presence.set_oldest_version(oldest);
  return presence;
}

void Membership::AnnouncePorts(uint16_t mysql, uint16_t http) {
  const std::lock_guard lock(mutex_);
  presence_.set_mysql_port(mysql);
  presence_.set_http_port(http);
  published_at_ = {};
  beating_->Wake();
}

void Membership::Beat() {
  log_.Refresh();
  const std::shared_ptr<const Roll> roll = CallRoll();
  log_.ForgetBelow(roll->oldest_version_elsewhere);
  Term();  // Lets go of one that has ended.
  const NodeSession session = lease_.Current();
  if (session.created == 0 || !roll->live.contains(self_)) return;

  const std::string presence = OwnPresence().SerializeAsString();
  std::unique_lock lock(mutex_);
  const bool publishes = presence != roll->live.at(self_).presence.SerializeAsString() &&
                         roll->taken - published_at_ >= kPauseBetweenPins;
  if (publishes) published_at_ = roll->taken;
  lock.unlock();
  if (publishes) {
    etcd_.Run({.conditions = {lease_.StillLasts(session)},
               .writes = {{lease_.key(), presence, session.lease}}});
  }
  if (may_lead_ && roll->leader == 0) {
    etcd_.Run({.conditions = {lease_.StillLasts(session), {kLeaderKey}},
               .writes = {{kLeaderKey, std::to_string(self_), session.lease}}});
    CallRoll();
  }
}

}  // namespace stele
