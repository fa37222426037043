#include "libexec/server/client_session.h"

#include <algorithm>
#include <utility>

#include "libexec/explain/plan_text.h"
#include "libexec/expr/statement_clock.h"
#include "libexec/server/crowded_queries.h"
#include "libexec/server/error_numbers.h"
#include "libexec/server/leading_characters.h"
#include "libexec/server/server_statements.h"
#include "libexec/session/explain.h"
#include "libexec/session/planning.h"
#include "libexec/session/query.h"
#include "libexec/session/statement_host.h"
#include "libexec/session/table_functions.h"
#include "libexec/sql/own_catalog.h"
#include "libexec/sql/partition_syntax.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

constexpr uint16_t kWarningNumber = 1105;
constexpr size_t kMaxProfiledBytes = 4096;

bool BeginsWith(std::string_view sql, std::string_view word) {
  return EqualsIgnoreCase(sql.substr(0, word.size()), word);
}

bool IsSurelyQuery(std::string_view sql) {
  return BeginsWith(sql, "SELECT") || BeginsWith(sql, "WITH") || BeginsWith(sql, "(");
}

// Spares the frequent and the large statements a second pass of the lexer.
bool IsSurelySessions(std::string_view sql) {
  return IsSurelyQuery(sql) || BeginsWith(sql, "INSERT") || BeginsWith(sql, "UPDATE") ||
         BeginsWith(sql, "DELETE");
}

// Other statements keep their text, or tell by it whether they have run before.
bool TakesPlaceholders(const ast::Statement& statement) {
  const auto& body = statement.body;
  if (const auto* const insert = std::get_if<ast::Insert>(&body)) return !insert->target.label;
  return std::holds_alternative<ast::QueryStatement>(body) ||
         std::holds_alternative<ast::Modify>(body) || std::holds_alternative<ast::Explain>(body) ||
         std::holds_alternative<ast::CreateTableAs>(body);
}

void CheckPlaceholders(const ast::Statement& statement, const Placeholders* placeholders) {
  if (placeholders == nullptr || placeholders->offsets.empty() || TakesPlaceholders(statement))
    return;
  Fail(ErrorCode::kUnsupported,
       "a placeholder is not supported in a definition or a labelled INSERT; write its value");
}

bool JoinsTransactions(const ast::Statement& statement) {
  const auto* const insert = std::get_if<ast::Insert>(&statement.body);
  return insert != nullptr ? !insert->target.label
                           : std::holds_alternative<ast::Modify>(statement.body);
}

bool SetsReplicasOfPartition(const ast::Statement& statement) {
  const auto sets = [](const ast::PartitionItem& item) {
    return std::ranges::any_of(item.properties, [](const ast::Property& property) {
      return ToLower(property.name.text).starts_with("replication_");
    });
  };
  if (const auto* const alter = std::get_if<ast::AlterTable>(&statement.body)) {
    return std::ranges::any_of(alter->partition_changes,
                               [&](const auto& change) { return sets(change->item); });
  }
  const auto* const create = std::get_if<ast::CreateTable>(&statement.body);
  return create != nullptr && create->partition_by &&
         std::ranges::any_of(create->partition_by->items, sets);
}

void LimitRows(ast::Query& query, uint64_t rows) {
  if (query.limit != nullptr) return;
  query.limit = std::make_unique<ast::Expression>();
  query.limit->kind = ast::ExpressionKind::kNumber;
  query.limit->text = std::to_string(rows);
}

}  // namespace

void ExpectStatementEnd(TokenStream& in) {
  in.Accept(";");
  if (in.kind() != TokenKind::kEnd) in.Unexpected("the end of the statement");
}

class ClientSession::Runner {
 public:
  Runner(ServerContext& server, Activity& activity, const std::string& user)
      : client{server, activity, user} {
    client.access.Refresh(*server.store);
    BindContext& scope = client.session.scope();
    scope.version = kServerVersion;
    scope.snapshot = [this, of_session = std::move(scope.snapshot)] {
      if (std::exchange(is_about_to_read_, false)) client.transactions.BeforeReading();
      return latest_ != nullptr && !client.session.in_transaction() ? latest_ : of_session();
    };
    client.run_in_session = std::bind_front(&Runner::RunInSession, this);
    host_.intercept = std::bind_front(&Runner::Intercept, this);
    activity.SetUser(user);
    activity.SetDatabase(scope.database);
  }

  void Use(std::string database) {
    if (const size_t dot = database.find('.');
        dot != database.npos && IsOwnCatalog(database.substr(0, dot))) {
      database.erase(0, dot + 1);
    }
    client.access.Refresh(*client.server.store);
    client.access.Require(Privilege::kRead, database);
    if (!IsInformationSchema(database)) client.server.store->Read()->ListTables(database);
    client.session.scope().database = database;
    client.activity.SetDatabase(database);
  }

  StatementResult Run(const StatementText& statement, const Placeholders* placeholders,
                      ResultWriter& results) {
    ServerMetrics& metrics = client.server.metrics;
    ++metrics.queries;
    keeps_diagnostics_ = false;
    host_.spares_transaction = client.transactions.survives_failures();
    try {
      StatementResult result = Dispatch(statement, placeholders, results);
      Conclude(false);
      for (const std::string& warning : result.warnings) {
        client.diagnostics.push_back({false, kWarningNumber, warning});
      }
      return result;
    } catch (const std::exception&) {
      ++metrics.failed_queries;
      if (!host_.spares_transaction) client.session.transaction().Abort();
      Conclude(true);
      const Error error = CurrentError();
      client.diagnostics = {{true, NumberOf(error).number, error.what()}};
      throw error;
    }
  }

  std::vector<ResultColumn> Prepare(const StatementText& statement,
                                    const Placeholders& placeholders) {
    const CallerScope caller(&client.access);
    client.access.Refresh(*client.server.store);
    if (!IsSurelySessions(statement.sql)) {
      TokenStream in(statement);
      if (AcceptServerStatement({statement, &placeholders, in, client})) return {};
      // It may be the cluster's, which cannot be asked without running it.
      if (client.server.cluster.run_statement && (in.At("SHOW") || in.At("ALTER SYSTEM")))
        return {};
    }
    const Activity::Statement running(client.activity, statement.sql,
                                      client.settings.digest().query_timeout);
    client.transactions.MoveOn();
    BindContext scope = WithOneSnapshot(client.session.scope());
    scope.now_micros = StatementClock::Now();
    ParseOptions options = ParseOptionsOf(scope.variables);
    options.placeholders = &placeholders;
    const ast::Statement parsed = Parse(statement, options);
    CheckPlaceholders(parsed, &placeholders);
    const auto* const query = std::get_if<ast::QueryStatement>(&parsed.body);
    std::vector<ResultColumn> columns;
    if (query == nullptr) return columns;
    try {
      columns = ResultColumnsOf(BindQuery(statement, *query->query, scope));
    } catch (const Error& error) {
      if (placeholders.offsets.empty() || error.code() != ErrorCode::kInvalid) throw;
    }
    for (ResultColumn& column : columns) {  // A bare placeholder has no type yet.
      if (column.type.id == TypeId::kNull) column.type = DataType::String();
    }
    return columns;
  }

  ClientState client;

 private:
  static ServerAction AcceptServerStatement(const ServerSource& source) {
    for (const auto accept :
         {AcceptAccountStatement, AcceptSettingStatement, AcceptListingStatement, AcceptKill}) {
      if (ServerAction action = accept(source)) {
        ExpectStatementEnd(source.in);
        return action;
      }
    }
    return nullptr;
  }

  StatementResult Dispatch(const StatementText& statement, const Placeholders* placeholders,
                           ResultWriter& results) {
    std::string_view listed = statement.sql;
    ServerAction action;
    if (!IsSurelySessions(statement.sql)) {
      TokenStream in(statement);
      for (const std::string_view with_password : {"CREATE USER", "ALTER USER", "SET PASSWORD"}) {
        if (in.At(with_password)) listed = with_password;
      }
      keeps_diagnostics_ = in.At("SHOW WARNINGS") || in.At("SHOW ERRORS");
      action = AcceptServerStatement({statement, placeholders, in, client});
    }
    const ClientSettings::Digest& settings = client.settings.digest();
    const Activity::Statement running(
        client.activity, listed,
        IsSurelyQuery(statement.sql) ? settings.query_timeout : settings.statement_timeout);
    started_ = running.start();
    const CallerScope caller(&client.access);
    latest_ = client.access.Refresh(*client.server.store);
    BindContext& scope = client.session.scope();
    scope.now_micros = StatementClock::Now();
    if (const auto& offer = client.server.cluster.run_statement) {
      if (auto result = offer(statement, scope, client.access.is_admin(), results)) return *result;
    }
    return action ? action(results) : RunInSession(statement, placeholders, results);
  }

  StatementResult RunInSession(const StatementText& statement, const Placeholders* placeholders,
                               ResultWriter& results) {
    host_.placeholders = placeholders;
    return client.session.Run(statement, results, host_);
  }

  std::optional<StatementResult> Intercept(ast::Statement& statement,
                                           const StatementContext& context) {
    CheckPlaceholders(statement, host_.placeholders);
    if (client.access.Check(statement, context.scope.database)) {
      latest_.reset();
      if (client.server.cluster.run_statement && SetsReplicasOfPartition(statement)) {
        context.warnings.emplace_back(
            "a partition's number of replicas has no effect; set the table's replication_num");
      }
      if (JoinsTransactions(statement)) {
        client.transactions.BeforeWriting();
        host_.spares_transaction = false;
      } else {
        client.transactions.BeforeChangingAlone();
      }
    } else if (const auto* const control = std::get_if<ast::TransactionControl>(&statement.body)) {
      if (!client.transactions.BeforeControl(*control)) return StatementResult{};
    } else if (const auto* const query = std::get_if<ast::QueryStatement>(&statement.body)) {
      is_about_to_read_ = true;
      const ClientSettings::Digest& settings = client.settings.digest();
      if (settings.select_limit) LimitRows(*query->query, *settings.select_limit);
      context.transaction.Admit(context.text, statement);
      return settings.profile ? Profile(*query, context)
                              : ExecuteInCrowd(*query, context, client.server);
    } else {
      client.transactions.MoveOn();
      may_have_moved_ = true;
    }
    return std::nullopt;
  }

  StatementResult Profile(const ast::QueryStatement& query, const StatementContext& context) {
    StatementResult result;
    const PlanDescription plan = ProfileQuery(*query.query, context, result);
    const std::chrono::nanoseconds elapsed = Activity::Clock::now() - started_;
    client.server.profiles.Add({0, client.user, context.scope.now_micros,
                                static_cast<uint64_t>(elapsed.count()),
                                std::string(LeadingCharacters(context.text.sql, kMaxProfiledBytes)),
                                PlanLines(plan, false)});
    return result;
  }

  void Conclude(bool has_failed) {
    latest_.reset();
    is_about_to_read_ = false;
    client.transactions.AfterStatement(has_failed);
    if (!keeps_diagnostics_) client.diagnostics.clear();
    if (std::exchange(may_have_moved_, false))
      client.activity.SetDatabase(client.session.database());
    if (const auto start = std::exchange(started_, {}); start != Activity::Clock::time_point()) {
      client.server.metrics.query_microseconds +=
          (Activity::Clock::now() - start) / std::chrono::microseconds(1);
    }
  }

  StatementHost host_;
  // The rest is about the running statement.
  Activity::Clock::time_point started_;
  std::shared_ptr<const Snapshot> latest_;  // In which its grants were read; a query reads it too.
  bool is_about_to_read_ = false;           // Only a query that reads a table begins a transaction.
  bool keeps_diagnostics_ = false;
  bool may_have_moved_ = false;  // To another database.
};

ClientSession::ClientSession(ServerContext& server, Activity& activity, const std::string& user)
    : runner_(std::make_unique<Runner>(server, activity, user)) {}

ClientSession::~ClientSession() = default;

void ClientSession::Use(const std::string& database) { runner_->Use(database); }

void ClientSession::Reset() {
  ClientState& client = runner_->client;
  client.session.transaction().Rollback();
  client.transactions.AfterStatement(false);
  client.transactions.next_read_only = client.transactions.next_read_committed = std::nullopt;
  client.settings = ClientSettings(client.server.options);
  client.session.scope().variables = DefaultSettings();
  client.diagnostics.clear();
}

StatementResult ClientSession::Run(const StatementText& statement, const Placeholders* placeholders,
                                   ResultWriter& results) {
  return runner_->Run(statement, placeholders, results);
}

std::vector<ResultColumn> ClientSession::Prepare(const StatementText& statement,
                                                 const Placeholders& placeholders) {
  return runner_->Prepare(statement, placeholders);
}

bool ClientSession::in_transaction() const { return runner_->client.session.in_transaction(); }

bool ClientSession::autocommits() const { return runner_->client.settings.digest().autocommit; }

std::chrono::milliseconds ClientSession::idle_timeout() const {
  return runner_->client.settings.digest().idle_timeout;
}

std::chrono::milliseconds ClientSession::write_timeout() const {
  return runner_->client.settings.digest().write_timeout;
}

}  // namespace stele
