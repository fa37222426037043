#include "libexec/load/group_commit.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "libexec/views/synchronous.h"
#include "libstore/base/cancellation.h"
#include "libstore/base/cancellation_scope.h"
#include "libstore/base/error.h"
#include "libstore/column/column_builder.h"
#include "libstore/table/stored_table.h"

namespace stele {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kCancellationPoll{20};
constexpr std::chrono::milliseconds kLongestGathering{5};
constexpr size_t kMostMembers = 1024;

// One caller's write, on that caller's stack.
struct Member {
  const SmallWrite& write;
  const Cancellation* const cancellation = CancellationScope::Current();
  std::condition_variable woken = {};
  bool is_done = false;
  // The outcome, which the leader sets. With none, the member waits for the next group.
  std::optional<uint64_t> version = {};
  std::optional<Error> error = {};
  bool goes_alone = false;

  bool is_cancelled() const { return cancellation != nullptr && cancellation->is_requested(); }
};

using Members = std::vector<Member*>;

bool IsSameTable(const TableSnapshot& a, const TableSnapshot& b) {
  return a.id() == b.id() && a.name() == b.name() &&
         StoredTable::From(a).schema_version() == StoredTable::From(b).schema_version();
}

bool CanShare(const SmallWrite& a, const SmallWrite& b) {
  const auto is_partial = [](const SmallWrite& write) {
    return write.computing() ? std::optional(write.computing()->partial) : std::nullopt;
  };
  return a.options() == b.options() && is_partial(a) == is_partial(b) &&
         IsSameTable(a.table(), b.table());
}

// Stores the writes of one group, in as few commits as their faults allow.
class GroupCommit {
 public:
  explicit GroupCommit(Store& store) : store_(store) {}

  void Run(Members members) {
    Member* suspect = nullptr;
    try {
      Commit(members, suspect);
    } catch (const Error& error) {
      Recover(std::move(members), suspect, error);
    } catch (const std::exception& failure) {
      for (Member* member : members) member->error = Error(ErrorCode::kInternal, failure.what());
    }
  }

 private:
  // Leaves in `members` those that took part. `suspect` is the one whose rows it is taking.
  void Commit(Members& members, Member*& suspect) {
    const SmallWrite& first = members[0]->write;
    const TableName& name = first.table().name();
    const std::unique_ptr<Transaction> transaction = BeginWrite(store_);
    const auto table = transaction->snapshot()->FindTable(name);
    const bool is_unchanged = table != nullptr && IsSameTable(*table, first.table());
    std::set<std::string> labels;
    std::erase_if(members, [&](Member* member) {
      const auto& label = member->write.label();
      member->goes_alone = !is_unchanged || (label && (!labels.insert(label->name).second ||
                                                       transaction->FindLabel(name, label->name)));
      return member->goes_alone;
    });
    if (members.empty()) return;

    TableWriter& writer = transaction->Write(name, first.options());
    std::optional<ComputedColumns> computed;
    if (first.computing()) computed.emplace(*transaction, table, *first.computing());
    uint64_t position = 0;
    for (Member* member : members) {
      suspect = member;
      member->write.CopyTo(writer, position, computed ? &*computed : nullptr);
      suspect = nullptr;
      if (const auto& label = member->write.label()) {
        transaction->SetLabel(name, label->name, label->fingerprint);
      }
    }
    if (computed) computed->Finish();
    const CommitResult result = transaction->Commit();
    for (Member* member : members) {
      member->goes_alone = result.label_taken.has_value();
      if (!member->goes_alone) member->version = result.version;
    }
  }

  void Recover(Members members, Member* suspect, const Error& error) {
    switch (error.code()) {
      case ErrorCode::kCancelled:
        return;
      case ErrorCode::kConflict:
        for (Member* member : members) member->goes_alone = true;
        return;
      case ErrorCode::kIo:
      case ErrorCode::kLockTimeout:
      case ErrorCode::kUnknownOutcome:
        break;
      default:
        if (members.size() > 1) return RunApart(std::move(members), suspect);
    }
    for (Member* member : members) member->error = error;
  }

  // Some member's rows are at fault. Without a suspect, halving finds it.
  void RunApart(Members members, Member* suspect) {
    auto middle = members.begin() + static_cast<ptrdiff_t>(members.size() / 2);
    if (suspect != nullptr) {
      std::erase(members, suspect);
      middle = members.insert(members.end(), suspect);
    }
    Run({members.begin(), middle});
    Run({middle, members.end()});
  }

  Store& store_;
};

// The writes to one table. The first that waits leads a group, while later ones queue for the next.
class Lane {
 public:
  // Returns once the member has its outcome, or is cancelled and has left.
  void Pass(Store& store, Member& member) {
    std::unique_lock lock(mutex_);
    waiting_.push_back(&member);
    if (waiting_.size() == expected_) waiting_[0]->woken.notify_one();
    while (!member.is_done) {
      if (std::ranges::count(committing_, &member) != 0) {
        // The leader is busy, so the others pass a cancellation on.
        if (std::ranges::any_of(committing_, &Member::is_cancelled)) interruption_->Request({});
      } else if (LeaveIfCancelled(member)) {
        return;
      } else if (committing_.empty() && waiting_[0] == &member) {
        Lead(store, lock);
        continue;
      }
      member.woken.wait_for(lock, kCancellationPoll);
    }
  }

  // Whether it remembers nothing that would help a later write.
  bool is_stale() {
    const std::lock_guard lock(mutex_);
    return Clock::now() > gathering_ends_;
  }

 private:
  bool LeaveIfCancelled(Member& member) {
    try {
      ThrowIfCancelled();
      return false;
    } catch (const Error& error) {
      member.error = error;
      std::erase(waiting_, &member);
      WakeNextLeader();
      return true;
    }
  }

  void WakeNextLeader() {
    if (committing_.empty() && !waiting_.empty()) waiting_[0]->woken.notify_one();
  }

  void Lead(Store& store, std::unique_lock<std::mutex>& lock) {
    Member& leader = *waiting_[0];
    // The last group's writers are likely to be back at once, and would else just miss this one.
    leader.woken.wait_until(lock, gathering_ends_, [&] { return waiting_.size() >= expected_; });
    std::erase_if(waiting_, [&](Member* member) {
      const bool joins =
          member == &leader || (committing_.size() < kMostMembers && !member->is_cancelled() &&
                                CanShare(leader.write, member->write));
      if (joins) committing_.push_back(member);
      return joins;
    });
    interruption_.emplace();
    const Clock::time_point start = Clock::now();
    lock.unlock();
    {
      const CancellationScope scope(committing_.size() > 1 ? &*interruption_ : leader.cancellation);
      GroupCommit(store).Run(committing_);
    }
    lock.lock();
    const Clock::time_point end = Clock::now();
    gathering_ends_ = end + std::min<Clock::duration>((end - start) / 2, kLongestGathering);
    expected_ = committing_.size() + waiting_.size();
    auto returned = waiting_.begin();
    for (Member* member : std::exchange(committing_, {})) {
      member->is_done = member->version || member->error || member->goes_alone;
      if (!member->is_done) returned = waiting_.insert(returned, member) + 1;
      member->woken.notify_one();
    }
    WakeNextLeader();
  }

  std::mutex mutex_;
  Members waiting_;
  Members committing_;
  std::optional<Cancellation> interruption_;  // Of the group that is committing.
  size_t expected_ = 0;
  Clock::time_point gathering_ends_;
};

std::shared_ptr<Lane> LaneOf(const Store& store, uint64_t table_id) {
  static std::mutex mutex;
  static auto& lanes = *new std::map<std::pair<const Store*, uint64_t>, std::shared_ptr<Lane>>();
  const std::lock_guard lock(mutex);
  std::shared_ptr<Lane>& known = lanes[{&store, table_id}];
  if (known != nullptr) return known;
  std::shared_ptr<Lane> lane = known = std::make_shared<Lane>();
  std::erase_if(lanes, [](const auto& other) {
    return other.second.use_count() == 1 && other.second->is_stale();
  });
  return lane;
}

Column CopyOf(const Column& column) {
  if (column.size() == 0) return {};
  ColumnBuilder copy(column.physical());
  copy.Append(column);
  return copy.Finish();
}

}  // namespace

void SmallWrite::Append(uint64_t position, const Batch& rows, const RowChanges& changes) {
  if (rows.rows == 0) return;
  Part part{{{}, rows.rows}, {CopyOf(changes.deletes)}};
  for (const Column& column : rows.columns) part.rows.columns.push_back(CopyOf(column));
  for (const Column& marks : changes.omitted) part.changes.omitted.push_back(CopyOf(marks));
  const std::lock_guard lock(mutex_);
  parts_.emplace(position, std::move(part));
}

void SmallWrite::CopyTo(TableWriter& writer, uint64_t& position, ComputedColumns* computed) const {
  for (const auto& numbered : parts_) {
    Part part = numbered.second;
    if (computed != nullptr) computed->Fill(part.rows, part.changes);
    writer.Append(position++, part.rows, part.changes);
  }
}

std::optional<uint64_t> CommitWithOthers(Store& store, const SmallWrite& write) {
  Member member{write};
  LaneOf(store, write.table().id())->Pass(store, member);
  if (member.error) throw Error(*member.error);
  return member.version;
}

}  // namespace stele
