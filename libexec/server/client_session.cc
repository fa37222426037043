#include "libexec/server/client_session.h"

#include "libexec/server/error_numbers.h"
#include "libexec/session/statement_host.h"
#include "libexec/sql/parser.h"
#include "libstore/catalog/sql_text.h"

namespace stele {

class ClientSession::Runner {
 public:
  ServerContext& server;
  Activity& activity;
  const std::string user;
  Session session{server.store};
};

ClientSession::ClientSession(ServerContext& server, Activity& activity, const std::string& user)
    : runner_(new Runner{server, activity, user}) {
  activity.SetUser(user);
}

ClientSession::~ClientSession() = default;

const std::string& ClientSession::user() const { return runner_->user; }
const std::string& ClientSession::database() const { return runner_->session.database(); }

void ClientSession::Use(const std::string& database) {
  if (database != kDefaultDatabase) runner_->server.store->Read()->ListTables(database);
  runner_->session.scope().database = database;
}

StatementResult ClientSession::Run(const StatementText& statement, const Placeholders* placeholders,
                                   ResultWriter& results) {
  const Activity::Statement running(runner_->activity, statement.sql, {});
  ++runner_->server.metrics.queries;
  if (const auto& offer = runner_->server.cluster.run_statement) {
    if (auto result = offer(statement, runner_->session.scope(), true, results)) return *result;
  }
  StatementHost host{placeholders, nullptr};
  return runner_->session.Run(statement, results, host);
}

std::vector<ResultColumn> ClientSession::Prepare(const StatementText& statement,
                                                 const Placeholders& placeholders) {
  Parse(statement, {.placeholders = &placeholders});
  return {};
}

bool ClientSession::in_transaction() const { return runner_->session.in_transaction(); }
bool ClientSession::autocommits() const { return true; }

std::chrono::milliseconds ClientSession::idle_timeout() const {
  return runner_->server.options.idle_timeout;
}

std::chrono::milliseconds ClientSession::write_timeout() const { return kDefaultWriteTimeout; }

}  // namespace stele
