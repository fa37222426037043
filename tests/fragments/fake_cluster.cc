#include "tests/fragments/fake_cluster.h"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <thread>

#include "libexec/cluster/query/distributed_queries.h"
#include "libstore/catalog/colocation.h"
#include "libstore/table/stored_table.h"

namespace stele {
namespace {

constexpr size_t kQueuedMessages = 2;

class DamageableFiles final : public FileSystem {
 public:
  std::unique_ptr<WritableFile> Create(const std::string& path) override {
    return real_->Create(path);
  }
  std::shared_ptr<const MappedFile> Map(const std::string& path) override {
    if (is_damaged) Fail(ErrorCode::kCorruption, "{} is damaged", path);
    return real_->Map(path);
  }
  void Remove(const std::string& path) override { real_->Remove(path); }
  void MakeDirectory(const std::string& path) override { real_->MakeDirectory(path); }
  void SyncDirectory(const std::string& path) override { real_->SyncDirectory(path); }
  std::vector<std::string> List(const std::string& path) override { return real_->List(path); }

  std::atomic<bool> is_damaged{false};

 private:
  const std::shared_ptr<FileSystem> real_ = LocalFileSystem();
};

}  // namespace

class FakeCluster::Node final : public Cluster {
 public:
  Node(FakeCluster& cluster, NodeId id, size_t window_bytes)
      : cluster_(cluster),
        id_(id),
        store_(Store::Open(cluster.directory_ / "db", {.files = files})) {
    queries.emplace(*this, window_bytes);
  }

  NodeId self() const override { return id_; }
  std::string Describe(NodeId node) const override { return fmt::format("backend {}", node); }
  std::shared_ptr<Store> store() const override { return store_; }
  std::vector<NodeId> LiveBackends() const override { return cluster_.backends; }

  std::optional<uint64_t> VersionOf(const TableSnapshot& table) const override {
    const CatalogState& state = StoredTable::From(table).state();
    if (dynamic_cast<const CatalogEdit*>(&state) != nullptr) return std::nullopt;
    return state.version();
  }

  std::shared_ptr<const Snapshot> ReadAt(uint64_t version) override {
    std::shared_ptr<const Snapshot> latest = store_->Read();
    if (latest->version() != version) Fail(ErrorCode::kIo, "version {} is not the latest", version);
    ++cluster_.parts_run;
    const std::lock_guard lock(cluster_.mutex_);
    cluster_.read_for_others_.push_back(latest);
    return latest;
  }

  std::vector<std::vector<NodeId>> CurrentReplicas(const TableSnapshot& table) const override {
    const std::string group = ColocationGroupOf(table.name().database, table.schema());
    const size_t start = group.empty() ? table.id() : group.size();
    const std::vector<NodeId>& all = cluster_.backends;
    std::vector<std::vector<NodeId>> replicas;
    for (const PartitionRecord& partition : StoredTable::From(table).partitions()) {
      while (replicas.size() < partition.buckets) {
        std::vector<NodeId> holders;
        for (size_t r = 0; r < std::min(cluster_.replicas, all.size()); ++r) {
          holders.push_back(all[(start + replicas.size() + r) % all.size()]);
        }
        std::ranges::sort(holders);
        replicas.push_back(holders);
      }
    }
    return replicas;
  }

  void ReportDamage(const Error& /*error*/) override { ++damage_reports; }
  std::unique_ptr<Call> Open(NodeId node, std::string_view method) override {
    return cluster_.Connect(id_, node, std::string(method));
  }
  void Serve(std::string method, Handler handler) override {
    handlers[method] = std::move(handler);
  }

  const std::shared_ptr<DamageableFiles> files = std::make_shared<DamageableFiles>();
  std::map<std::string, Handler> handlers;
  std::optional<DistributedQueries> queries;
  std::atomic<bool> is_dead{false};
  std::atomic<size_t> damage_reports{0};

 private:
  FakeCluster& cluster_;
  const NodeId id_;
  const std::shared_ptr<Store> store_;
};

// Side 0 is the caller's.
struct FakeCluster::Pipe {
  void Break() {
    const std::lock_guard lock(mutex);
    is_broken = true;
    changed.notify_all();
  }

  std::array<NodeId, 2> nodes = {};
  std::mutex mutex;
  std::condition_variable changed;
  std::array<std::deque<std::string>, 2> sent;
  std::array<bool, 2> has_ended = {};
  std::exception_ptr handler_error;
  bool is_broken = false;
};

class FakeCluster::End final : public Call {
 public:
  End(FakeCluster& cluster, std::shared_ptr<Pipe> pipe, size_t side)
      : cluster_(cluster), pipe_(std::move(pipe)), side_(side) {}
  ~End() override {
    if (side_ == 0) pipe_->Break();
  }

  void Send(std::string message) override {
    cluster_.NoteMessage();
    std::unique_lock lock(pipe_->mutex);
    const auto is_over = [&] { return pipe_->is_broken || pipe_->has_ended[1]; };
    pipe_->changed.wait(lock,
                        [&] { return is_over() || pipe_->sent[side_].size() < kQueuedMessages; });
    if (is_over()) Fail(ErrorCode::kIo, "the call is over");
    cluster_.bytes_sent += message.size();
    pipe_->sent[side_].push_back(std::move(message));
    pipe_->changed.notify_all();
  }

  void EndSending() override {
    const std::lock_guard lock(pipe_->mutex);
    pipe_->has_ended[side_] = true;
    pipe_->changed.notify_all();
  }

  std::optional<std::string> Receive() override {
    std::unique_lock lock(pipe_->mutex);
    std::deque<std::string>& queue = pipe_->sent[1 - side_];
    pipe_->changed.wait(
        lock, [&] { return pipe_->is_broken || pipe_->has_ended[1 - side_] || !queue.empty(); });
    if (pipe_->is_broken) Fail(ErrorCode::kIo, "the call broke");
    if (queue.empty() && pipe_->handler_error) std::rethrow_exception(pipe_->handler_error);
    if (queue.empty()) return std::nullopt;
    std::string message = std::move(queue.front());
    queue.pop_front();
    pipe_->changed.notify_all();
    return message;
  }

  void Cancel() override { pipe_->Break(); }
  bool IsCancelled() const override {
    const std::lock_guard lock(pipe_->mutex);
    return pipe_->is_broken;
  }

 private:
  FakeCluster& cluster_;
  const std::shared_ptr<Pipe> pipe_;
  const size_t side_;
};

FakeCluster::FakeCluster(size_t window_bytes) {
  for (NodeId id = 1; id <= kNodes; ++id)
    nodes_.push_back(std::make_unique<Node>(*this, id, window_bytes));
}

FakeCluster::~FakeCluster() {
  for (const auto& node : nodes_) node->queries.reset();
  handlers_.Join();
}

std::shared_ptr<Store> FakeCluster::store(NodeId node) const { return nodes_[node - 1]->store(); }

std::unique_ptr<Call> FakeCluster::Connect(NodeId from, NodeId to, const std::string& method) {
  const auto pipe = std::make_shared<Pipe>();
  pipe->nodes = {from, to};
  const std::lock_guard lock(mutex_);
  pipe->is_broken = nodes_[from - 1]->is_dead || nodes_[to - 1]->is_dead;
  served_.push_back(pipe);
  handlers_.Run([this, pipe, to, method] {
    End call(*this, pipe, 1);
    try {
      nodes_[to - 1]->handlers.at(method)(call);
    } catch (const Error&) {
      const std::lock_guard failing(pipe->mutex);
      pipe->handler_error = std::current_exception();
    }
    call.EndSending();
    const std::lock_guard ending(mutex_);
    served_.remove(pipe);
  });
  return std::make_unique<End>(*this, pipe, 0);
}

void FakeCluster::Kill(NodeId node) {
  const std::lock_guard lock(mutex_);
  nodes_[node - 1]->is_dead = true;
  for (const auto& pipe : served_) {
    if (std::ranges::count(pipe->nodes, node) != 0) pipe->Break();
  }
}

void FakeCluster::Damage(NodeId node) { nodes_[node - 1]->files->is_damaged = true; }

size_t FakeCluster::damage_reports(NodeId node) const { return nodes_[node - 1]->damage_reports; }

void FakeCluster::AtMessage(size_t number, std::function<void()> event) {
  const std::lock_guard lock(mutex_);
  messages_to_event_ = number;
  event_ = std::move(event);
}

void FakeCluster::NoteMessage() {
  std::unique_lock lock(mutex_);
  if (!event_ || messages_to_event_-- != 0) return;
  const std::function<void()> event = std::exchange(event_, nullptr);
  lock.unlock();
  event();
}

void FakeCluster::AwaitQuiet() {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    const std::lock_guard lock(mutex_);
    std::erase_if(read_for_others_, [](const auto& snapshot) { return snapshot.expired(); });
    if (read_for_others_.empty()) return;
  }
}

}  // namespace stele
