// SET in all its forms, and START TRANSACTION with an access mode.
#include <memory>
#include <utility>

#include "libexec/server/server_statements.h"
#include "libexec/sql/place.h"
#include "libexec/sql/set_parser.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

using Assignments = std::vector<ast::Set::Assignment>;

constexpr Refusal kRefusedTargets[] = {
    {"GLOBAL", "SET GLOBAL", "settings last for one session"},
    {"@@ GLOBAL", "SET GLOBAL", "settings last for one session"},
    {"PERSIST", "SET PERSIST", "settings last for one session"},
    {"PROPERTY", "SET PROPERTY"},
    {"STATEMENT", "SET STATEMENT", "use the hint SET_VAR"},
    {"@", "a user variable"},
};

// Scripts for Doris, StarRocks and MySQL set these, and no answer depends on them.
constexpr std::string_view kIgnoredSettings[] = {"batch_size",
                                                 "chunk_size",
                                                 "enable_fallback_to_original_planner",
                                                 "enable_nereids_planner",
                                                 "enable_pipeline_engine",
                                                 "enable_query_cache",
                                                 "enable_spill",
                                                 "enable_sql_cache",
                                                 "enable_vectorized_engine",
                                                 "exec_mem_limit",
                                                 "group_commit",
                                                 "parallel_fragment_exec_instance_num",
                                                 "parallel_pipeline_task_num",
                                                 "pipeline_dop",
                                                 "query_mem_limit",
                                                 "sql_notes",
                                                 "sql_quote_show_create",
                                                 "unique_checks"};

void AddAssignment(std::string name, size_t offset, std::string text, Assignments& assignments) {
  auto value = std::make_unique<ast::Expression>();
  value->kind = ast::ExpressionKind::kString;
  value->offset = offset;
  value->text = std::move(text);
  assignments.push_back({{std::move(name), offset}, std::move(value)});
}

void ParseCharacteristics(TokenStream& in, Assignments& assignments) {
  do {
    const size_t offset = in.offset();
    if (in.Accept("READ")) {
      const bool is_read_only = in.Accept("ONLY");
      if (!is_read_only) in.Expect("WRITE");
      AddAssignment("transaction_read_only", offset, is_read_only ? "1" : "0", assignments);
      continue;
    }
    in.Expect("ISOLATION LEVEL");
    const size_t level_offset = in.offset();
    std::string level = in.ExpectName("an isolation level").text;
    if (in.AtName()) level.append("-").append(in.Take());
    AddAssignment("transaction_isolation", level_offset, ToUpper(level), assignments);
  } while (in.Accept(","));
}

void ParseNamed(TokenStream& in, const char* setting, Assignments& assignments) {
  const size_t offset = in.offset();
  if (in.Accept("DEFAULT")) return;
  AddAssignment(
      setting, offset,
      in.kind() == TokenKind::kString ? in.ExpectString("") : in.ExpectName("a name").text,
      assignments);
}

void ParseAssignments(TokenStream& in, QueryParser& expressions, Assignments& assignments) {
  do {
    in.RefuseAny(kRefusedTargets);
    if (in.Accept("NAMES") || in.Accept("CHARACTER SET") || in.Accept("CHARSET")) {
      ParseNamed(in, "character_set_client", assignments);
      if (in.Accept("COLLATE")) ParseNamed(in, "collation_connection", assignments);
    } else {
      assignments.push_back(ParseAssignment(in, expressions));
    }
  } while (in.Accept(","));
}

// All of them or none.
std::vector<std::string> Apply(const StatementText& text, const Assignments& assignments,
                               const BindContext& scope, ClientSettings& own, Settings& others) {
  ClientSettings new_own = own;
  Settings new_others = others;
  std::vector<std::string> warnings;
  for (const ast::Set::Assignment& assignment : assignments) {
    const std::string& name = assignment.name.text;
    if (std::ranges::count(kIgnoredSettings, name) != 0) {
      warnings.push_back(fmt::format("{} has no effect here", name));
      continue;
    }
    std::optional<TypedValue> value;
    if (assignment.value) value = BindConstant(text, *assignment.value, scope);
    WithPlace(text, assignment.name.offset, [&] {
      if (own.values().contains(name)) return new_own.Change(name, value, warnings);
      ChangeSetting(new_others, name, value);
    });
  }
  own = std::move(new_own);
  others = std::move(new_others);
  return warnings;
}

StatementResult SetForSession(const StatementText& text, const Assignments& assignments,
                              ClientState& client) {
  BindContext& scope = client.session.scope();
  const bool autocommitted = client.settings.digest().autocommit;
  StatementResult result{.warnings =
                             Apply(text, assignments, scope, client.settings, scope.variables)};
  if (!autocommitted && client.settings.digest().autocommit && client.session.in_transaction()) {
    client.session.transaction().Commit();
  }
  return result;
}

void SetForNextTransaction(const StatementText& text, const Assignments& assignments,
                           ClientState& client) {
  if (client.session.in_transaction()) {
    Fail(ErrorCode::kInvalid, "SET TRANSACTION comes before a transaction, and one is open");
  }
  ClientSettings changed = client.settings;
  Settings unused;
  Apply(text, assignments, client.session.scope(), changed, unused);
  for (const ast::Set::Assignment& assignment : assignments) {
    if (assignment.name.text == "transaction_read_only") {
      client.transactions.next_read_only = changed.digest().read_only;
    } else {
      client.transactions.next_read_committed = changed.digest().read_committed;
    }
  }
}

}  // namespace

ServerAction AcceptSettingStatement(const ServerSource& source) {
  TokenStream& in = source.in;
  ClientState& client = source.client;
  const StatementText& text = source.text;
  const auto assignments = std::make_shared<Assignments>();
  if (in.At("START TRANSACTION READ") && in.Accept("START TRANSACTION")) {
    ParseCharacteristics(in, *assignments);
    return [&text, &client, assignments](ResultWriter& results) {
      client.transactions.BeforeControl(ast::TransactionControl::kBegin);
      SetForNextTransaction(text, *assignments, client);
      return client.run_in_session({"BEGIN", text.source, text.line}, nullptr, results);
    };
  }
  if (!in.Accept("SET")) return nullptr;
  if (in.Accept("TRANSACTION")) {
    ParseCharacteristics(in, *assignments);
    return [&text, &client, assignments](ResultWriter&) {
      SetForNextTransaction(text, *assignments, client);
      return StatementResult{};
    };
  }
  if (in.Accept("SESSION TRANSACTION") || in.Accept("LOCAL TRANSACTION")) {
    ParseCharacteristics(in, *assignments);
  } else {
    ParseOptions options = ParseOptionsOf(client.session.scope().variables);
    options.placeholders = source.placeholders;
    QueryParser expressions(in, options);
    ParseAssignments(in, expressions, *assignments);
  }
  return [&text, &client, assignments](ResultWriter&) {
    return SetForSession(text, *assignments, client);
  };
}

}  // namespace stele
