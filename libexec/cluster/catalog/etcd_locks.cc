#include "libexec/cluster/catalog/etcd_locks.h"

#include <algorithm>
#include <thread>

#include "libstore/base/cancellation.h"

namespace stele {
namespace {

constexpr std::chrono::milliseconds kShortestPoll{1};
constexpr std::chrono::milliseconds kLongestPoll{100};

}  // namespace

EtcdCondition EtcdLocks::IsFree(uint64_t number) {
  return {fmt::format("{}{}/", All().begin, number)};
}

Hold EtcdLocks::Acquire(uint64_t number, std::chrono::milliseconds timeout, std::string_view what) {
  const auto start = std::chrono::steady_clock::now();
  const NodeSession session = lease_.ForCommit();
  const KeyRange queue = KeyRange::WithPrefix(IsFree(number).key);
  const std::string key = fmt::format("{}{:016x}", queue.begin, RandomId());
  {
    const std::lock_guard lock(mutex_);
    in_use_.insert(key);
  }
  Hold hold(this, [this, key, tie = lease_.Tie(session)](const void*) mutable {
    tie.reset();
    Release(key);
  });

  EtcdResult found = etcd_.Run({.conditions = {lease_.StillLasts(session)},
                                .writes = {{key, "", session.lease}},
                                .reads = {queue}});
  for (;; found = etcd_.Run({.reads = {queue}})) {
    const std::vector<EtcdValue>& waiters = found.reads[0];
    if (std::ranges::count(waiters, key, &EtcdValue::key) == 0) {
      lease_.Abandon(session);
      Fail(ErrorCode::kConflict,
           "this node lost its lease in etcd while it waited for {}; try again", what);
    }
    if (std::ranges::min_element(waiters, {}, &EtcdValue::created)->key == key) return hold;
    ThrowIfCancelled();
    const auto waited =
        std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
    if (waited >= timeout) {
      Fail(ErrorCode::kLockTimeout,
           "{} is still locked by another writer after {} ms; try again, or raise --lock-timeout",
           what, timeout.count());
    }
    std::this_thread::sleep_for(std::clamp(waited / 8, kShortestPoll, kLongestPoll));
  }
}

void EtcdLocks::Release(const std::string& key) noexcept {
  {
    const std::lock_guard lock(mutex_);
    in_use_.erase(key);
  }
  try {
    etcd_.Run({.erasures = {OnlyKey(key)}});
  } catch (const std::exception&) {
    // It is now a stray.
  }
}

void EtcdLocks::EraseStrays(const std::vector<EtcdValue>& keys) {
  const int64_t lease = lease_.Current().lease;
  for (const EtcdValue& found : keys) {
    std::unique_lock lock(mutex_);
    if (found.lease != lease || in_use_.contains(found.key)) continue;
    lock.unlock();
    Release(found.key);
  }
}

}  // namespace stele
