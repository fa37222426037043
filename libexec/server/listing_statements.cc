// The SHOW statements of drivers and operators, ANALYZE PROFILE, and WHERE on other SHOWs.
#include <algorithm>
#include <optional>
#include <utility>

#include "libexec/explain/plan_text.h"
#include "libexec/plan/row_source.h"
#include "libexec/server/error_numbers.h"
#include "libexec/server/leading_characters.h"
#include "libexec/server/server_statements.h"
#include "libexec/session/statements.h"
#include "libexec/session/table_functions.h"
#include "libstore/base/names.h"
#include "libstore/catalog/sql_text.h"
#include "libstore/column/calendar.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

constexpr size_t kShortStatementBytes = 100;
constexpr std::string_view kShownFunction = "shown";

// A session's own, to which a WHERE can be added.
constexpr std::string_view kFilteredShows[] = {
    "SHOW COLUMNS",     "SHOW DATABASES",   "SHOW FIELDS", "SHOW FULL COLUMNS",
    "SHOW FULL FIELDS", "SHOW FULL TABLES", "SHOW INDEX",  "SHOW INDEXES",
    "SHOW KEYS",        "SHOW SCHEMAS",     "SHOW TABLES"};

// Each query wants the database's name at its end.
constexpr std::pair<std::string_view, std::string_view> kListingsOfDatabase[] = {
    {"SHOW TABLE STATUS", ("SELECT table_name `Name`, engine `Engine`, version `Version`, "
                           "row_format `Row_format`, table_rows `Rows`, "
                           "avg_row_length `Avg_row_length`, data_length `Data_length`, "
                           "max_data_length `Max_data_length`, "
                           "index_length `Index_length`, data_free `Data_free`, auto_increment "
                           "`Auto_increment`, create_time `Create_time`, "
                           "update_time `Update_time`, check_time `Check_time`, table_collation "
                           "`Collation`, checksum `Checksum`, "
                           "create_options `Create_options`, table_comment `Comment` FROM "
                           "information_schema.tables WHERE table_schema = ")},
    {"SHOW TRIGGERS",
     ("SELECT trigger_name `Trigger`, event_manipulation `Event`, event_object_table `Table`, "
      "action_statement `Statement`, "
      "action_timing `Timing` FROM information_schema.triggers WHERE trigger_schema = ")},
    {"SHOW EVENTS", ("SELECT event_schema `Db`, event_name `Name`, status `Status` FROM "
                     "information_schema.events WHERE event_schema = ")},
};

// Keeps a listing, to be queried.
class KeptListing final : public ResultWriter {
 public:
  void Begin(const std::vector<ResultColumn>& columns) override { table_.emplace(columns); }
  void Write(const Batch& rows) override {
    for (size_t row = 0; row < rows.rows; ++row) {
      std::vector<Value> values;
      for (const Column& column : rows.columns) values.push_back(column.ValueAt(row));
      table_->AddRow(values);
    }
  }
  void End() override {}

  ResultTable Take() { return *std::move(table_); }

 private:
  std::optional<ResultTable> table_;
};

ResultTable ListingOfStatement(ClientState& client, const StatementText& statement) {
  KeptListing kept;
  client.run_in_session(statement, nullptr, kept);
  return kept.Take();
}

ResultTable ShowVariables(ClientState& client, bool global) {
  Settings settings = global ? client.settings.Defaults() : client.settings.values();
  settings.merge(Settings(client.session.scope().variables));
  ResultTable listing({TextColumn("Variable_name"), TextColumn("Value")});
  for (const auto& [name, setting] : settings) {
    listing.AddRow({Value::Text(name), Value::Text(ToText(setting.value, setting.type))});
  }
  return listing;
}

int64_t SecondsSince(Activity::Clock::time_point start) {
  return (Activity::Clock::now() - start) / std::chrono::seconds(1);
}

ResultTable ShowStatus(const ServerContext& server) {
  const ServerMetrics& metrics = server.metrics;
  const auto is_running = [](const auto& activity) {
    return activity->status().statement.has_value();
  };
  const std::pair<const char*, uint64_t> counts[] = {
      {"Aborted_connects", metrics.refused_connections},
      {"Bytes_received", metrics.bytes_received},
      {"Bytes_sent", metrics.bytes_sent},
      {"Connections", metrics.connections},
      {"Failed_queries", metrics.failed_queries},
      {"Questions", metrics.queries},
      {"Threads_connected", metrics.open_connections},
      {"Threads_running", std::ranges::count_if(server.activities.All(), is_running)},
      {"Uptime", SecondsSince(server.start)},
  };
  ResultTable listing({TextColumn("Variable_name"), TextColumn("Value")});
  for (const auto& [name, count] : counts) {
    listing.AddRow({Value::Text(name), Value::Text(std::to_string(count))});
  }
  return listing;
}

ResultTable ShowDiagnostics(const ClientState& client, bool only_errors) {
  ResultTable listing({TextColumn("Level"), {"Code", DataType::Int()}, TextColumn("Message")});
  for (const auto& [is_error, number, message] : client.diagnostics) {
    if (only_errors && !is_error) continue;
    listing.AddRow({Value::Text(is_error ? "Error" : "Warning"), Value::Integer(number),
                    Value::Text(message)});
  }
  return listing;
}

bool MayWatch(const ClientState& client, const std::string& user) {
  return user == client.user || client.access.is_admin();
}

ResultTable ShowProcesses(const ClientState& client, bool full) {
  ResultTable listing({CountColumn("Id"), TextColumn("User"), TextColumn("Host"), TextColumn("db"),
                       TextColumn("Command"), CountColumn("Time"), TextColumn("State"),
                       TextColumn("Info")});
  for (const std::shared_ptr<Activity>& activity : client.server.activities.All()) {
    const auto [user, database, statement, since] = activity->status();
    if (!MayWatch(client, user)) continue;
    Value info;
    if (statement) {
      const size_t bytes = full ? statement->size() : kShortStatementBytes;
      info = Value::Text(std::string(LeadingCharacters(*statement, bytes)));
    }
    const char* const waiting = user.empty() ? "Connect" : "Sleep";
    listing.AddRow({Value::Integer(activity->id()), Value::Text(user),
                    Value::Text(activity->host()), Value::Text(database),
                    Value::Text(statement ? "Query" : waiting), Value::Integer(SecondsSince(since)),
                    Value::Text(statement ? "executing" : ""), info});
  }
  return listing;
}

ResultTable ShowProfiles(const ClientState& client) {
  ResultTable listing({TextColumn("QueryId"),
                       {"StartTime", DataType::DateTime()},
                       TextColumn("Time"),
                       TextColumn("State"),
                       TextColumn("Statement")});
  for (const QueryProfile& profile : client.server.profiles.NewestFirst()) {
    if (!MayWatch(client, profile.user)) continue;
    listing.AddRow({Value::Text(std::to_string(profile.id)),
                    Value::Integer(profile.start_micros / kMicrosPerSecond * kMicrosPerSecond),
                    Value::Text(ElapsedText(profile.nanoseconds)), Value::Text("Finished"),
                    Value::Text(profile.statement)});
  }
  return listing;
}

ResultTable AnalyzeProfile(const ClientState& client, const std::string& id) {
  for (const QueryProfile& profile : client.server.profiles.NewestFirst()) {
    if (std::to_string(profile.id) != id || !MayWatch(client, profile.user)) continue;
    ResultTable listing({TextColumn("Explain String")});
    for (const std::string& line : profile.lines) listing.AddRow({Value::Text(line)});
    return listing;
  }
  Fail(ErrorCode::kNotFound, "there is no profile {}; SHOW PROFILELIST lists them",
       QuoteForMessage(id));
}

using Lister = std::function<ResultTable()>;

Lister AcceptListing(const ServerSource& source) {
  TokenStream& in = source.in;
  ClientState& client = source.client;
  const auto accept_any = [&](std::initializer_list<std::string_view> phrases) {
    return std::ranges::any_of(phrases, [&](std::string_view phrase) { return in.Accept(phrase); });
  };
  const auto of_statement = [&](std::string sql) -> Lister {
    return [&client, statement = StatementText{std::move(sql), source.text.source}] {
      return ListingOfStatement(client, statement);
    };
  };
  if (const bool global = in.Accept("SHOW GLOBAL VARIABLES");
      global || accept_any({"SHOW VARIABLES", "SHOW SESSION VARIABLES", "SHOW LOCAL VARIABLES"})) {
    return [&client, global] { return ShowVariables(client, global); };
  }
  if (accept_any({"SHOW STATUS", "SHOW SESSION STATUS", "SHOW GLOBAL STATUS"})) {
    return [&client] { return ShowStatus(client.server); };
  }
  if (const bool errors = in.Accept("SHOW ERRORS"); errors || in.Accept("SHOW WARNINGS")) {
    return [&client, errors] { return ShowDiagnostics(client, errors); };
  }
  if (const bool full = in.Accept("SHOW FULL PROCESSLIST"); full || in.Accept("SHOW PROCESSLIST")) {
    return [&client, full] { return ShowProcesses(client, full); };
  }
  if (accept_any({"SHOW PROFILELIST", "SHOW QUERY PROFILE"})) {
    return [&client] { return ShowProfiles(client); };
  }
  if (in.Accept("ANALYZE PROFILE")) {
    in.Expect("FROM");
    return [&client, id = in.ExpectString("a query's id")] { return AnalyzeProfile(client, id); };
  }
  if (accept_any({"SHOW CHARACTER SET", "SHOW CHARSET"})) {
    return of_statement(
        "SELECT character_set_name `Charset`, description `Description`, default_collate_name "
        "`Default collation`, maxlen `Maxlen` FROM information_schema.character_sets");
  }
  if (in.Accept("SHOW COLLATION")) {
    return of_statement(
        "SELECT collation_name `Collation`, character_set_name `Charset`, id `Id`, is_default "
        "`Default`, is_compiled `Compiled`, sortlen `Sortlen` FROM information_schema.collations");
  }
  if (accept_any({"SHOW ENGINES", "SHOW STORAGE ENGINES"})) {
    return of_statement(
        "SELECT engine `Engine`, support `Support`, comment `Comment`, transactions "
        "`Transactions`, xa `XA`, savepoints `Savepoints` FROM information_schema.engines");
  }
  if (in.Accept("SHOW CATALOGS")) {
    return of_statement(
        fmt::format("SELECT 0 `CatalogId`, '{0}' `CatalogName`, '{0}' `Type`, 'Yes' `IsCurrent`",
                    kCatalogName));
  }
  for (const auto& [phrase, sql] : kListingsOfDatabase) {
    if (!in.Accept(phrase)) continue;
    const std::string database = in.Accept("FROM") || in.Accept("IN")
                                     ? in.ExpectName("a database name").text
                                     : client.session.database();
    return of_statement(std::string(sql) + QuoteText(database));
  }
  if (accept_any({"SHOW PROCEDURE STATUS", "SHOW FUNCTION STATUS"})) {
    return of_statement(
        "SELECT routine_schema `Db`, routine_name `Name`, routine_type `Type`, definer `Definer`, "
        "routine_comment `Comment` FROM information_schema.routines");
  }
  if (!std::ranges::any_of(kFilteredShows, [&](std::string_view show) { return in.At(show); })) {
    return nullptr;
  }
  size_t before_where = 0;
  while (!EqualsIgnoreCase(in.spelling(before_where), "WHERE")) {
    if (in.kind(before_where++) == TokenKind::kEnd) return nullptr;
  }
  while (before_where-- > 0) in.Take();
  return of_statement(std::string(in.TextFrom(0)));
}

// `clauses` are those of a query, or LIKE for the first column.
StatementResult WriteFiltered(ResultTable listing, std::string clauses,
                              const Placeholders* placeholders, ClientState& client,
                              ResultWriter& results) {
  if (clauses.empty()) return {.returned_rows = true, .rows = listing.WriteTo(results)};
  if (EqualsIgnoreCase(clauses.substr(0, 4), "LIKE")) {
    clauses = fmt::format("WHERE {} I{}", QuoteName(listing.columns()[0].name), clauses);
  }
  const StatementText text{fmt::format("SELECT * FROM {}() {}", kShownFunction, clauses),
                           std::string(kClientSource)};
  BindContext scope = client.session.scope();
  scope.open_source =
      [shown = SourceOfListing(std::string(kShownFunction), listing)](const SourceCall& call) {
        return call.function == kShownFunction ? shown : OpenSource(call);
      };
  ParseOptions options = ParseOptionsOf(scope.variables);
  Placeholders moved;
  if (placeholders != nullptr) {
    moved = {Placeholders::In(text).offsets, placeholders->values};
    options.placeholders = &moved;
  }
  return Execute(std::get<ast::QueryStatement>(Parse(text, options).body),
                 {text, *client.server.store, scope, results, client.session.transaction()});
}

}  // namespace

ServerAction AcceptListingStatement(const ServerSource& source) {
  Lister list = AcceptListing(source);
  if (!list) return nullptr;
  TokenStream& in = source.in;
  std::string clauses;
  if (in.At("LIKE") || in.At("WHERE") || in.At("ORDER BY") || in.At("LIMIT")) {
    const size_t begin = in.offset();
    while (in.kind() != TokenKind::kEnd && !in.At(";")) in.Take();
    clauses = in.TextFrom(begin);
  }
  return [list = std::move(list), clauses, placeholders = source.placeholders,
          &client = source.client](ResultWriter& results) {
    return WriteFiltered(list(), clauses, placeholders, client, results);
  };
}

}  // namespace stele
