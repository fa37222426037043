#include "libexec/server/activity.h"

#include <fmt/core.h>

#include "libexec/server/leading_characters.h"

namespace stele {
namespace {

constexpr size_t kMaxListedBytes = 4096;

}  // namespace

Activity::Statement::Statement(Activity& activity, std::string_view sql,
                               std::chrono::milliseconds timeout)
    : activity_(activity), sql_(sql), timeout_(timeout) {
  const std::lock_guard lock(activity_.mutex_);
  activity_.statement_ = this;
  if (activity_.is_ended_) cancellation_.Request(activity_.end_reason_);
}

Activity::Statement::~Statement() {
  const std::lock_guard lock(activity_.mutex_);
  activity_.statement_ = nullptr;
  activity_.idle_since_ = Clock::now();
}

Activity::Status Activity::status() const {
  const std::lock_guard lock(mutex_);
  if (statement_ == nullptr) return {user_, database_, std::nullopt, idle_since_};
  return {user_, database_, std::string(LeadingCharacters(statement_->sql_, kMaxListedBytes)),
          statement_->start_};
}

void Activity::SetUser(const std::string& user) {
  const std::lock_guard lock(mutex_);
  user_ = user;
}

void Activity::SetDatabase(const std::string& database) {
  const std::lock_guard lock(mutex_);
  database_ = database;
}

void Activity::Cancel(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  if (statement_ != nullptr) statement_->cancellation_.Request(reason);
}

void Activity::End(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  end_reason_ = reason;
  is_ended_ = true;
  if (statement_ != nullptr) statement_->cancellation_.Request(reason);
}

Activity::State Activity::Watch(Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  if (statement_ == nullptr) return State::kIdle;
  const std::chrono::milliseconds timeout = statement_->timeout_;
  if (timeout.count() != 0 && now - statement_->start_ > timeout) {
    statement_->cancellation_.Request(
        fmt::format("the statement ran past its timeout of {} ms; raise query_timeout or "
                    "max_execution_time",
                    timeout.count()));
  }
  return statement_->cancellation_.is_requested() ? State::kCancelled : State::kRunning;
}

std::shared_ptr<Activity> ActivityList::Add(const std::string& host) {
  const std::lock_guard lock(mutex_);
  do {
    last_id_ = last_id_ % INT32_MAX + 1;
  } while (open_.contains(last_id_));
  return open_[last_id_] = std::make_shared<Activity>(last_id_, host);
}

void ActivityList::Remove(const Activity& activity) {
  const std::lock_guard lock(mutex_);
  open_.erase(activity.id());
}

std::vector<std::shared_ptr<Activity>> ActivityList::All() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Activity>> all;
  for (const auto& [id, activity] : open_) all.push_back(activity);
  return all;
}

}  // namespace stele
