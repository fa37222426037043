#include "libexec/cluster/node.h"

#include <fcntl.h>
#include <unistd.h>

#include "libexec/cluster/cluster_statements.h"
#include "libexec/cluster/etcd_catalog.h"
#include "libexec/cluster/joining.h"
#include "libexec/cluster/leader.h"
#include "libexec/cluster/query/distributed_queries.h"
#include "libexec/cluster/replicas/file_calls.h"
#include "libexec/cluster/replicas/replica_keeper.h"
#include "libexec/cluster/replicas/stray_files.h"
#include "libstore/table/database.h"
#include "libstore/table/sweeper.h"

namespace stele {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::seconds kEtcdPatience{10};
constexpr std::chrono::milliseconds kDutyPause{100};
constexpr std::chrono::seconds kLeastPauseBetweenStocks{1};
// Work that grows with the catalog takes at most this share of a thread's time.
constexpr int kStockRestPerWork = 50;
constexpr uint64_t kScrubBytesPerStock = uint64_t{8} << 20;
constexpr size_t kMostLoadedVersions = 8;

class RunningNode final : public ClusterNode {
 public:
  explicit RunningNode(NodeOptions options)
      : options_(std::move(options)),
        directory_(options_.directory),
        directory_lock_(ClaimNodeDirectory(directory_, *options_.store.files)),
        bell_(Descriptor::Open(directory_.LockFile("pins"), O_WRONLY)),
        transport_(options_.address, options_.tls, options_.lease),
        etcd_(options_.etcd_urls, options_.cluster + "/", options_.tls, kEtcdPatience),
        log_(etcd_, [this] { RingBell(); }),
        membership_(etcd_, log_,
                    JoinCluster(log_, directory_, *options_.store.files, transport_.address(),
                                options_.is_observer),
                    options_.lease, options_.log),
        writer_(log_, membership_, options_.store.lock_timeout),
        peers_{log_, membership_, writer_, transport_, options_.log},
        local_(directory_, *options_.store.files),
        files_(std::make_shared<ClusterFiles>(
            peers_, directory_, options_.store.files,
            [this](const std::string& name) { database_->data_files().cache().Erase(name); })),
        copier_(peers_, local_),
        database_(OpenDatabase()),
        keeper_(peers_, local_, *files_),
        strays_(peers_, local_, *database_),
        leader_(peers_, etcd_, options_.repair_after),
        statements_(peers_, keeper_) {
    ServeFiles(transport_, local_);
    queries_.emplace(*this);
    // Before it acknowledges any write, since the directory may have lost files.
    keeper_.TakeStock();
    transport_.Start(peers_.IdentityOf(membership_.self()));
    keeping_.emplace("keeping replicas", kDutyPause, options_.log, [this] { KeepReplicas(); });
    leading_.emplace("leading", kDutyPause, options_.log, [this] { leader_.Lead(); });
  }

  ~RunningNode() override {
    etcd_.LosePatience();
    transport_.Stop();
    queries_.reset();
    leading_.reset();
    keeping_.reset();
  }

  NodeId self() const override { return membership_.self(); }
  const std::string& address() const override { return transport_.address(); }
  std::string Describe(NodeId node) const override {
    return DescribeNode(*log_.Known().cluster, node);
  }
  std::shared_ptr<Store> store() const override { return database_; }

  std::vector<NodeId> LiveBackends() const override {
    const std::shared_ptr<const Roll> roll = membership_.LastRoll();
    std::vector<NodeId> nodes;
    for (const wire::Member& member : ListMembers(*log_.Known().cluster)) {
      if (TakesReplicas(member) && roll->live.contains(member.id())) nodes.push_back(member.id());
    }
    return nodes;
  }

  std::optional<uint64_t> VersionOf(const TableSnapshot& table) const override {
    const auto* const stored = dynamic_cast<const StoredTable*>(&table);
    if (stored == nullptr || dynamic_cast<const MemoryState*>(&stored->state()) == nullptr)
      return {};
    return stored->state().version();
  }

  std::shared_ptr<const Snapshot> ReadAt(uint64_t version) override {
    if (version > log_.Known().records->version()) log_.Refresh();
    const std::lock_guard lock(mutex_);
    auto loaded = loaded_.find(version);
    if (loaded == loaded_.end()) {
      std::shared_ptr<const CatalogState> state = log_.Find(version);
      if (state == nullptr) {
        Fail(ErrorCode::kIo, "{} does not have version {}", Describe(self()), version);
      }
      if (loaded_.size() == kMostLoadedVersions) loaded_.erase(loaded_.begin());
      loaded = loaded_.emplace(version, std::make_shared<LoadedVersion>(*database_, state)).first;
    }
    return std::make_shared<StoredSnapshot>(database_, loaded->second, nullptr);
  }

  std::vector<std::vector<NodeId>> CurrentReplicas(const TableSnapshot& table) const override {
    const auto placement = FindPlacement(*log_.Known().cluster, table.id());
    if (!placement) return {};  // It was empty, and has been dropped since.
    const std::shared_ptr<const Roll> roll = membership_.LastRoll();
    std::vector<std::vector<NodeId>> replicas;
    for (const wire::Bucket& bucket : placement->buckets()) {
      replicas.push_back(CurrentNodes(bucket, *roll));
    }
    return replicas;
  }

  void ReportDamage(const Error& error) override {
    try {
      keeper_.VerifyNamed(error.what());
    } catch (const Error& failure) {
      options_.log(fmt::format("checking a damaged file: {}", failure.what()));
    }
  }

  std::unique_ptr<Call> Open(NodeId node, std::string_view method) override {
    return peers_.Open(node, method);
  }
  void Serve(std::string method, Handler handler) override {
    transport_.Serve(std::move(method), std::move(handler));
  }

  void AnnouncePorts(uint16_t mysql, uint16_t http) override {
    membership_.AnnouncePorts(mysql, http);
  }

  std::optional<StatementResult> RunStatement(const StatementText& statement,
                                              const BindContext& scope, bool is_admin,
                                              ResultWriter& results) override {
    return statements_.Run(statement, scope, is_admin, results);
  }

  bool Compacts(uint64_t table_id, uint64_t tablet_id) const override {
    const LoggedState state = log_.Known();
    const std::optional<uint32_t> bucket = BucketOfTablet(*state.records, table_id, tablet_id);
    if (!bucket) return false;
    const std::vector<NodeId> nodes = CurrentNodes(
        FindPlacement(*state.cluster, table_id).value().buckets(static_cast<int>(*bucket)),
        *membership_.LastRoll());
    return !nodes.empty() && nodes[tablet_id % nodes.size()] == self();
  }

  std::shared_ptr<const void> Leadership() override { return membership_.Term(); }

  std::string Trouble() const override {
    return membership_.IsInTouch() ? "" : "this node has lost touch with etcd";
  }

 private:
  std::shared_ptr<Database> OpenDatabase() {
    StoreOptions options = options_.store;
    options.files = files_;
    return std::make_shared<Database>(
        options_.directory, options,
        std::make_shared<EtcdCatalog>(peers_, copier_, options.lock_timeout));
  }

  // The view scheduler waits for this file to change. Without that, it only looks a little later.
  void RingBell() const { std::ignore = pwrite(bell_.number(), "", 1, 0); }

  void KeepReplicas() {
    if (const auto start = steady_clock::now(); start >= next_stock_) {
      next_stock_ = start + kLeastPauseBetweenStocks;
      copier_.ForgetIf([&](const std::string& name) { return !IsWriterRunning(*database_, name); });
      keeper_.TakeStock();
      const auto stock_time = steady_clock::now() - start;
      next_stock_ = std::max(next_stock_, start + stock_time * kStockRestPerWork);
      keeper_.Scrub(kScrubBytesPerStock);
      strays_.Remove();
    }
    keeper_.CatchUp();
  }

  const NodeOptions options_;
  const DatabaseDirectory directory_;
  const Descriptor directory_lock_;
  const Descriptor bell_;
  Transport transport_;
  Etcd etcd_;
  CatalogLog log_;
  Membership membership_;
  LogWriter writer_;
  const Peers peers_;
  ReplicaFiles local_;
  const std::shared_ptr<ClusterFiles> files_;
  FileCopier copier_;
  const std::shared_ptr<Database> database_;
  ReplicaKeeper keeper_;
  StrayFiles strays_;
  Leader leader_;
  ClusterStatements statements_;

  std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<LoadedVersion>> loaded_;  // For other nodes' queries.
  steady_clock::time_point next_stock_;
  std::optional<DistributedQueries> queries_;
  std::optional<RepeatingTask> keeping_;
  std::optional<RepeatingTask> leading_;
};

}  // namespace

std::unique_ptr<ClusterNode> ClusterNode::Start(NodeOptions options) {
  return std::make_unique<RunningNode>(std::move(options));
}

}  // namespace stele
