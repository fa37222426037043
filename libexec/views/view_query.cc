#include "libexec/views/view_query.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>
#include <variant>

#include "libexec/expr/expr_tree.h"
#include "libexec/expr/statement_clock.h"
#include "libexec/plan/binder/caller.h"
#include "libexec/plan/plan_tree.h"
#include "libexec/sql/parser.h"
#include "libexec/sql/place.h"
#include "libexec/views/view_partitions.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/table/stored_table.h"

namespace stele {
namespace {

// REQUIRES: IsVolatile(expr).
std::string VolatileCallIn(ExprPtr expr) {
  for (;;) {
    const auto inner = std::ranges::find_if(expr->args, IsVolatile);
    if (inner == expr->args.end()) return std::string(FunctionName(*expr));
    expr = ExprPtr(*inner);
  }
}

void NoteNode(PlanNode& node, const Snapshot& snapshot, ViewQuery& query) {
  if (const auto* const source = node.As<SourceScanOp>();
      source && !query.files.Add(*source->source)) {
    Fail(ErrorCode::kUnsupported,
         "a materialized view over {} is not supported, since it is not a stored table or a file",
         QuoteForMessage(source->alias));
  }
  if (auto* const scan = node.As<ScanOp>()) {
    const StoredTable& table = StoredTable::From(*scan->table);
    if (&table.state() != &StoredTable::From(*snapshot.GetTable(table.name())).state()) {
      Fail(ErrorCode::kUnsupported,
           "FOR VERSION AS OF is not supported in a materialized view; use CREATE TABLE AS");
    }
    query.scans.push_back(scan);
  }
  ForEachExpr(node, [&](const ExprPtr& expr) {
    if (IsVolatile(expr)) query.volatile_call = VolatileCallIn(expr);
  });
}

// By name, since SELECT * gains the columns that its tables gain.
void KeepViewColumns(const TableSchema& view, const std::vector<std::string>& query_names,
                     BoundQuery& query) {
  std::multimap<std::string, size_t> unused;
  for (size_t i = 0; i < query.names.size(); ++i) unused.emplace(ToLower(query.names[i]), i);
  const std::vector<ColumnId> output = std::exchange(query.plan.output, {});
  const std::vector<DataType> types = std::exchange(query.types, {});
  query.names.clear();
  for (size_t c = 0; c < query_names.size(); ++c) {
    const ColumnSchema& column = view.columns[c];
    const auto [found, end] = unused.equal_range(ToLower(query_names[c]));
    if (found == end) {
      Fail(ErrorCode::kInvalid, "its query no longer has a column {}",
           QuoteForMessage(query_names[c]));
    }
    if (!(types[found->second] == column.type)) {
      Fail(ErrorCode::kInvalid, "its column {} is {}, and its query now gives {}",
           QuoteForMessage(column.name), ToString(column.type), ToString(types[found->second]));
    }
    query.plan.output.push_back(output[found->second]);
    query.names.push_back(column.name);
    query.types.push_back(column.type);
    unused.erase(found);
  }
}

// An ordinary view under it may have been replaced by one that reaches further.
void RequireGranted(const ViewRecord& record, const ViewQuery& query) {
  const auto is_granted = [&](const ScanOp* scan) {
    return std::ranges::count(record.granted_databases, scan->table->name().database) != 0;
  };
  if (record.granted_databases.empty() ||
      (query.files.sources.empty() && std::ranges::all_of(query.scans, is_granted))) {
    return;
  }
  Fail(ErrorCode::kInvalid,
       "its query now reads files or a database for which its creator's grants were not checked");
}

ViewQuery BindStoredQuery(const TableSnapshot& view, const BindContext& scope) {
  const CallerScope nobody(nullptr);  // Its creator's grants were checked.
  const TableSchema& schema = view.schema();
  const ViewRecord record = ViewRecordOf(view);
  if (record.inactive) Fail(ErrorCode::kInvalid, "it was made INACTIVE");
  const ViewDefinition& source = schema.materialization->source;
  const StatementText text{source.query, "its query"};
  const ast::Statement statement = Parse(text);
  ViewQuery query = BindAsViewQuery(text, *std::get<ast::QueryStatement>(statement.body).query,
                                    source.default_database, scope, record.sources);
  RequireGranted(record, query);
  KeepViewColumns(schema, record.query_names, query.bound);
  if (TrackViewPartitions(schema, query) != schema.partitioning.kind) {
    Fail(ErrorCode::kInvalid, "its tables no longer have the kind of partitions that it has");
  }
  return query;
}

// As opposed to a failure of the machine, which says nothing about the view.
bool IsFaultOfQuery(ErrorCode code) {
  constexpr ErrorCode kCodes[] = {
      ErrorCode::kSyntax,   ErrorCode::kInvalid,  ErrorCode::kUnsupported,  ErrorCode::kNotFound,
      ErrorCode::kBadInput, ErrorCode::kOverflow, ErrorCode::kLimitExceeded};
  return std::ranges::count(kCodes, code) != 0;
}

// Without the place, which is in a text that the user does not see.
std::string ReasonFrom(const Error& error) {
  std::string_view message = error.what();
  message = message.substr(0, message.find('\n'));
  if (message.starts_with("its query:")) message.remove_prefix(message.find(": ") + 2);
  return std::string(message);
}

}  // namespace

BindContext ScopeOn(std::shared_ptr<const Snapshot> snapshot, BindContext scope) {
  scope.snapshot = [snapshot = std::move(snapshot)] { return snapshot; };
  return scope;
}

ViewQuery BindAsViewQuery(const StatementText& text, const ast::Query& syntax,
                          const std::string& database, const BindContext& scope,
                          const std::vector<ViewSourceRecord>& pinned) {
  const std::shared_ptr<const Snapshot> snapshot = scope.snapshot();
  BindContext bare;
  bare.database = database;
  bare.version = scope.version;
  bare.now_micros = scope.now_micros;
  bare.open_source = [&](const SourceCall& call) { return OpenViewSource(call, pinned, scope); };
  const uint64_t readings = StatementClock::Readings();
  ViewQuery query{BindQuery(text, syntax, ScopeOn(snapshot, std::move(bare)))};
  query.reads_clock = StatementClock::Readings() != readings;
  WithPlace(text, syntax.offset, [&] {
    const auto note = [&](PlanNode& node) { NoteNode(node, *snapshot, query); };
    PlanNode& root = *query.bound.plan.root;
    for (const auto& shared : SharedPlansOf(root)) ForEachNode(*shared->root, note);
    ForEachNode(root, note);
  });
  return query;
}

Partitioning::Kind TrackViewPartitions(const TableSchema& view, ViewQuery& query) {
  if (view.partitioning.columns.empty()) return Partitioning::Kind::kNone;
  const size_t column = view.partitioning.columns[0];
  try {
    query.tracked = TrackPartitions(query.bound.plan, query.bound.plan.output[column]);
    return ViewPartitionKind(view.partitioning, query.tracked);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalid) throw;
    Fail(ErrorCode::kInvalid, "the view cannot be partitioned by {}: {}",
         QuoteForMessage(view.columns[column].name), error.what());
  }
}

std::optional<ViewQuery> TryViewQuery(const TableSnapshot& view, const BindContext& scope,
                                      std::string& reason) {
  try {
    return BindStoredQuery(view, scope);
  } catch (const Error& error) {
    if (!IsFaultOfQuery(error.code())) throw;
    reason = ReasonFrom(error);
    return std::nullopt;
  }
}

ViewQuery GetViewQuery(const TableSnapshot& view, const BindContext& scope) {
  std::string reason;
  std::optional<ViewQuery> query = TryViewQuery(view, scope, reason);
  if (query) return std::move(*query);
  Fail(ErrorCode::kInvalid, "materialized view {} is invalid: {}",
       QuoteForMessage(view.name().ToString()), reason);
}

ViewRecord ViewRecordOf(const TableSnapshot& view) {
  return GetRecord<ViewRecord>(StoredTable::From(view).state(), ViewRecord::Key(view.id()));
}

}  // namespace stele
