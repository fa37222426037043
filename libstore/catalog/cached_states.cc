#include "libstore/catalog/cached_states.h"

#include <map>
#include <mutex>
#include <tuple>
#include <utility>

namespace stele {
namespace {

constexpr size_t kMostAmendments = 400;
constexpr size_t kMostAnswerBytes = 1024;
constexpr size_t kMostAnswers = 1024;

class RememberingState final : public CatalogState {
 public:
  explicit RememberingState(std::shared_ptr<const CatalogState> state) : state_(std::move(state)) {}

  uint64_t version() const override { return state_->version(); }

  std::optional<std::string> Get(const std::string& key) const override {
    return Answer(gets_, key, [&] { return state_->Get(key); });
  }

  Entries Scan(const KeyRange& range, size_t limit) const override {
    return Answer(scans_, std::tie(range.begin, range.end, limit),
                  [&] { return state_->Scan(range, limit); });
  }

 private:
  static bool IsSmall(const std::optional<std::string>& value) {
    return !value || value->size() <= kMostAnswerBytes;
  }

  static bool IsSmall(const Entries& entries) {
    size_t bytes = 0;
    for (const auto& entry : entries) bytes += entry.first.size() + entry.second.size();
    return bytes <= kMostAnswerBytes;
  }

  template <typename Answers, typename Question, typename Read>
  typename Answers::mapped_type Answer(Answers& answers, const Question& question,
                                       const Read& read) const {
    std::unique_lock lock(mutex_);
    if (const auto known = answers.find(question); known != answers.end()) return known->second;
    lock.unlock();
    auto answer = read();
    if (!IsSmall(answer)) return answer;
    lock.lock();
    if (answers.size() == kMostAnswers) answers.clear();
    answers.emplace(question, answer);
    return answer;
  }

  const std::shared_ptr<const CatalogState> state_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::optional<std::string>> gets_;
  mutable std::map<std::tuple<std::string, std::string, size_t>, Entries, std::less<>> scans_;
};

struct AmendedState final : CatalogState {
  explicit AmendedState(std::shared_ptr<const CatalogState> state)
      : opened(std::move(state)), amendments(*opened) {}

  uint64_t version() const override { return amendments.version(); }
  std::optional<std::string> Get(const std::string& key) const override {
    return amendments.Get(key);
  }
  Entries Scan(const KeyRange& range, size_t limit) const override {
    return amendments.Scan(range, limit);
  }

  const std::shared_ptr<const CatalogState> opened;
  CatalogEdit amendments;
};

}  // namespace

std::shared_ptr<const CatalogState> Remembering(std::shared_ptr<const CatalogState> state) {
  return std::make_shared<RememberingState>(std::move(state));
}

std::shared_ptr<const CatalogState> Amended(const std::shared_ptr<const CatalogState>& state,
                                            const CatalogEdit& edit) {
  const auto* const earlier = dynamic_cast<const AmendedState*>(state.get());
  const size_t count =
      edit.changes().size() + (earlier != nullptr ? earlier->amendments.changes().size() : 0);
  if (state == nullptr || count > kMostAmendments) return nullptr;
  const auto amended = earlier != nullptr ? std::make_shared<AmendedState>(*earlier)
                                          : std::make_shared<AmendedState>(state);
  amended->amendments.SkipToVersion(edit.version());
  for (const auto& [key, value] : edit.changes()) {
    if (value) {
      amended->amendments.Put(key, *value);
    } else {
      amended->amendments.Delete(key);
    }
  }
  return amended;
}

}  // namespace stele
