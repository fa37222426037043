// Tables, views and derived tables.

#include <algorithm>

#include "libexec/plan/binder/caller.h"
#include "libexec/plan/binder/query_binder.h"
#include "libexec/plan/binder/schema_names.h"
#include "libexec/plan/row_source.h"
#include "libexec/sql/parser.h"
#include "libstore/base/names.h"
#include "libstore/table/history.h"
#include "libstore/table/plain_table.h"
#include "libstore/table/table_partitions.h"

namespace stele {
namespace {

// The function that lists a table of information_schema.
std::optional<ast::TableCall> AsSystemTable(const ast::ObjectName& name,
                                            const std::string& current_database) {
  const std::string& database = name.database.empty() ? current_database : name.database;
  if (!EqualsIgnoreCase(database, "information_schema")) return std::nullopt;
  return ast::TableCall{{"information_schema." + ToLower(name.name), name.offset}, {}};
}

}  // namespace

const Snapshot& QueryBinder::snapshot() {
  if (snapshot_ == nullptr) snapshot_ = context_.snapshot();
  return *snapshot_;
}

QueryBinder::Source QueryBinder::AsSource(Relation relation, const std::string& database,
                                          const std::string& table) {
  Source source{std::move(relation.plan), {}};
  for (size_t i = 0; i < relation.ids.size(); ++i) {
    ScopeColumn column{database, table, std::move(relation.names[i]), relation.ids[i]};
    column.hidden = std::ranges::count(relation.hidden, column.id) != 0;
    source.scope.Add(std::move(column));
  }
  return source;
}

QueryBinder::Source QueryBinder::BindTable(const ast::TableExpression& table,
                                           const Surroundings& outer) {
  Relation relation;
  std::string database;
  std::string alias = table.alias;
  if (const auto* join = std::get_if<ast::Join>(&table.source)) {
    Source joined = BindJoin(*join, outer);
    if (alias.empty()) return joined;
    relation.plan = std::move(joined.plan);
    for (const ScopeColumn& column : joined.scope.columns()) {
      if (column.needs_qualifier) continue;
      relation.ids.push_back(column.id);
      relation.names.push_back(column.name);
      if (column.hidden) relation.hidden.push_back(column.id);
    }
  } else if (const auto* query = std::get_if<ast::QueryPtr>(&table.source)) {
    relation = BindQuery(**query, outer);
  } else if (const auto* call = std::get_if<ast::TableCall>(&table.source)) {
    if (alias.empty()) alias = call->function.text;
    relation = BindTableCall(*call, alias);
  } else {
    const auto& name = std::get<ast::ObjectName>(table.source);
    if (alias.empty()) alias = name.name;
    const CommonTables* const visible = name.database.empty() ? outer.with : nullptr;
    const CommonTables* with = visible;
    while (with != nullptr && !with->tables.contains(name.name)) with = with->outer;
    if (with != nullptr) {
      if (table.version) {
        FailAt(name.offset, ErrorCode::kInvalid, "{} is not a stored table, so it has no versions",
               QuoteForMessage(name.name));
      }
      relation = ReadCommonTable(with->tables.at(name.name));
    } else if (const auto listing = AsSystemTable(name, database_)) {
      relation = BindTableCall(*listing, alias);
    } else {
      const TableName stored{name.database.empty() ? database_ : name.database, name.name};
      At(name.offset, [&] { RequireReadable(stored.database); });
      if (table.alias.empty()) database = stored.database;
      if (std::optional<Relation> changes = BindChanges(table, stored, alias)) {
        Rename(*changes, table.column_names);
        return AsSource(std::move(*changes), database, alias);
      }
      relation = BindStored(stored, name.offset, alias, visible, table.version);
    }
    if (table.modifier) {
      FailAt(table.modifier->function.offset, ErrorCode::kInvalid,
             "{} is not a stored table or a stream, so it has no changes",
             QuoteForMessage(name.name));
    }
    if (!table.partitions.empty()) {
      if (with != nullptr || !relation.plan->As<ScanOp>() ||
          snapshot().FindView({name.database.empty() ? database_ : name.database, name.name})) {
        FailAt(table.partitions[0].offset, ErrorCode::kInvalid,
               "{} is not a stored table, so it has no partitions", QuoteForMessage(name.name));
      }
      std::shared_ptr<const TableSnapshot>& scanned = relation.plan->As<ScanOp>()->table;
      scanned = At(table.partitions[0].offset, [&] {
        return SelectPartitions(scanned, TextsOf(table.partitions), table.temporary_partitions);
      });
    }
  }
  Rename(relation, table.column_names);
  return AsSource(std::move(relation), database, alias);
}

std::shared_ptr<const TableSnapshot> QueryBinder::FindTable(const ast::ObjectName& name) {
  const TableName stored = ResolveName(name, context_);
  return At(name.offset, [&] {
    RequireReadable(stored.database);
    if (snapshot().FindView(stored)) {
      Fail(ErrorCode::kInvalid, "{} is a view; name one of its tables",
           QuoteForMessage(stored.ToString()));
    }
    RequirePlainTable(snapshot(), stored);
    return snapshot().GetTable(stored);
  });
}

Relation QueryBinder::BindStored(const ast::ObjectName& name) {
  if (const auto listing = AsSystemTable(name, database_))
    return BindTableCall(*listing, name.name);
  const TableName stored = ResolveName(name, context_);
  At(name.offset, [&] { RequireReadable(stored.database); });
  ast::TableExpression plain;
  plain.offset = name.offset;
  if (std::optional<Relation> stream = BindChanges(plain, stored, name.name))
    return std::move(*stream);
  return BindStored(stored, name.offset, name.name, nullptr);
}

Relation QueryBinder::BindStored(const TableName& name, size_t offset, const std::string& alias,
                                 const CommonTables* with, std::optional<uint64_t> version) {
  std::shared_ptr<const TableSnapshot> table;
  std::optional<ViewDefinition> view;
  try {
    table = snapshot().FindTable(name);
    if (table == nullptr) view = snapshot().FindView(name);
    if (table == nullptr && !view) table = snapshot().GetTable(name);
  } catch (const Error& error) {
    std::vector<std::string> common;
    for (; with != nullptr && error.code() == ErrorCode::kNotFound; with = with->outer) {
      for (const auto& entry : with->tables) common.push_back(entry.first);
    }
    if (const std::string nearest = DidYouMean(name.table, common); !nearest.empty()) {
      FailAt(offset, error.code(), "unknown table {}{}", QuoteForMessage(name.table), nearest);
    }
    FailAt(offset, error.code(), "{}", error.what());
  }
  if (version) table = At(offset, [&] { return TableAsOf(snapshot().GetTable(name), *version); });
  if (view) return ExpandView(name, *view, offset);

  Relation relation;
  ScanOp scan;
  for (const ColumnSchema& column : table->schema().columns) {
    relation.ids.push_back(builder_.AddColumn(column.name, column.type));
    relation.names.push_back(column.name);
    scan.columns.push_back({relation.ids.back(), scan.columns.size()});
    // No setting changes a view's columns.
    if (column.hidden && !(context_.IsOn("show_hidden_columns") && open_views_.empty())) {
      relation.hidden.push_back(relation.ids.back());
    }
  }
  scan.table = std::move(table);
  scan.alias = alias;
  relation.plan = builder_.Node(std::move(scan));
  return relation;
}

std::vector<SourceCall::Argument> QueryBinder::BindArguments(const ast::TableCall& call) {
  std::vector<SourceCall::Argument> arguments;
  for (const auto& [name, value] : call.arguments) {
    arguments.push_back({name.text, BindConstant(*text_, *value, context_)});
  }
  return arguments;
}

Relation QueryBinder::BindTableCall(const ast::TableCall& call, const std::string& alias) {
  if (!context_.open_source) {
    FailAt(call.function.offset, ErrorCode::kUnsupported, "{} is not supported here",
           call.function.text);
  }
  const SourceCall bound{call.function.text, BindArguments(call), database_, [this] {
                           snapshot();
                           return snapshot_;
                         }};
  return ReadSource(At(call.function.offset, [&] { return context_.open_source(bound); }), alias);
}

Relation QueryBinder::ReadSource(std::shared_ptr<const RowSource> source,
                                 const std::string& alias) {
  for (std::string& doubt : source->Doubts()) builder_.hints().warnings.push_back(std::move(doubt));
  Relation relation;
  SourceScanOp scan{std::move(source), alias, {}};
  for (const ColumnSchema& column : scan.source->columns()) {
    relation.ids.push_back(builder_.AddColumn(column.name, column.type));
    relation.names.push_back(column.name);
    scan.columns.push_back({relation.ids.back(), scan.columns.size()});
    if (column.hidden) relation.hidden.push_back(relation.ids.back());
  }
  relation.plan = builder_.Node(std::move(scan));
  return relation;
}

Relation QueryBinder::ExpandView(const TableName& name, const ViewDefinition& view, size_t offset) {
  const std::string quoted = QuoteForMessage(name.ToString());
  if (std::ranges::find(open_views_, name) != open_views_.end()) {
    FailAt(offset, ErrorCode::kInvalid, "view {} would read itself", quoted);
  }
  ParsedView& parsed = parsed_views_[{name.database, name.table}];
  const StatementText* const outer_text = std::exchange(text_, &parsed.text);
  std::string outer_database = std::exchange(database_, view.default_database);
  open_views_.push_back(name);
  Relation relation;
  try {
    if (parsed.query == nullptr) {
      parsed.text = {view.query, "in view " + quoted};
      ast::Statement statement = Parse(parsed.text);
      auto* query = std::get_if<ast::QueryStatement>(&statement.body);
      if (query == nullptr) FailAt(0, ErrorCode::kInvalid, "its text is not a query");
      parsed.query = std::move(query->query);
      builder_.AllowFor(view.query);
    }
    relation = BindQuery(*parsed.query);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kLimitExceeded) throw;
    // The user is shown the line of their own statement, and only told the place in the view.
    const std::string_view message = error.what();
    stele::FailAt(*outer_text, offset, error.code(), message.substr(0, message.find('\n')));
  }
  open_views_.pop_back();
  database_ = std::move(outer_database);
  text_ = outer_text;

  if (view.column_names.empty()) return relation;
  if (view.column_names.size() != relation.names.size()) {
    FailAt(offset, ErrorCode::kInvalid,
           "view {} names {} columns, but its query now has {}; create it again", quoted,
           view.column_names.size(), relation.names.size());
  }
  relation.names = view.column_names;
  return relation;
}

}  // namespace stele
