#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "libexec/cluster/query/tablet_assignment.h"

namespace stele {

class QueryLinks;

// A message is its kind, its query's id, and then these fields.
enum class QueryMessage : char {
  kStart,     // The callee's rank; the window; whether to profile; the nodes; the plan.
  kJoin,      // The caller's rank.
  kRows,      // The stream; batches.
  kLastRows,  // The same.
  kTaken,     // The stream; bytes.
  kAbandon,   // The first stream, and the end.
  kFailure,   // The node to blame; the code; the text.
  kReport,
};

void AppendNumbers(std::string& message, const auto&... numbers) {
  (message.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
}

std::string MakeQueryMessage(QueryMessage kind, uint64_t query, const auto&... numbers) {
  std::string message;
  AppendNumbers(message, kind, query, numbers...);
  return message;
}

// One end of a call that serves one query after another, since a call costs far more to begin than
// a message does. Threads share it freely.
class QueryLine : public std::enable_shared_from_this<QueryLine> {
 public:
  // The call must live until Listen returns.
  explicit QueryLine(Call& call) : call_(&call) {}

  // Throws Error(kIo) once the call is over.
  void Send(std::string message);
  void Cancel();
  bool is_over() const;
  // Takes messages until the call ends. `begin` gets each kStart and kJoin.
  void Listen(const std::function<void(std::string message)>& begin);

  // From now on it leads to that node of that query, and drops the messages of any other query.
  void Assign(uint64_t query, NodeRank peer);
  // If it is assigned to their query, gives the links that query's messages, past and future.
  void Offer(const std::shared_ptr<QueryLinks>& links);

 private:
  void Deliver(uint64_t query, std::string message);

  std::mutex sending_;
  mutable std::mutex mutex_;
  Call* call_;  // Changes under both mutexes.
  std::string cause_of_end_;
  std::optional<uint64_t> query_;
  NodeRank peer_ = 0;
  std::optional<std::weak_ptr<QueryLinks>> user_;
  std::vector<std::string> early_;  // Until there is a user.
};

}  // namespace stele
