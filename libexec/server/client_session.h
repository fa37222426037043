#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "libexec/server/server_context.h"

namespace stele {

struct Placeholders;

// A signed-in user's session: it checks grants, and adds the server's statements and settings.
// Destroying it rolls an open transaction back.
class ClientSession {
 public:
  ClientSession(ServerContext& server, Activity& activity, const std::string& user);
  ~ClientSession();

  void Use(const std::string& database);
  // Keeps only the user and the database.
  void Reset();

  StatementResult Run(const StatementText& statement, const Placeholders* placeholders,
                      ResultWriter& results);
  // Checks a statement without running it. Returns the columns of a query, unless they depend on
  // the values that its placeholders will have.
  std::vector<ResultColumn> Prepare(const StatementText& statement,
                                    const Placeholders& placeholders);

  bool in_transaction() const;
  bool autocommits() const;
  std::chrono::milliseconds idle_timeout() const;
  std::chrono::milliseconds write_timeout() const;

 private:
  class Runner;
  std::unique_ptr<Runner> runner_;
};

}  // namespace stele
