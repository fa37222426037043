#include "libexec/views/view_definition.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <variant>

#include "libexec/plan/binder/bind_alter_table.h"
#include "libexec/plan/binder/bind_partitions.h"
#include "libexec/plan/binder/caller.h"
#include "libexec/plan/binder/table_properties.h"
#include "libexec/sql/partition_syntax.h"
#include "libexec/sql/place.h"
#include "libexec/sql/token_stream.h"
#include "libexec/views/incremental/maintenance.h"
#include "libexec/views/rebuild.h"
#include "libexec/views/view_catalog.h"
#include "libexec/views/view_expiry.h"
#include "libexec/views/view_links.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/catalog/definitions.h"
#include "libstore/table/alter_table.h"
#include "libstore/table/changelog.h"
#include "libstore/table/history.h"
#include "libstore/table/stored_transaction.h"

namespace stele {
namespace {

// The columns, their order and their buckets, as CREATE TABLE would take them.
TableSchema SchemaForQuery(const StatementText& text, const ast::CreateMaterializedView& create,
                           const BoundQuery& query, const BindContext& scope) {
  if (!create.columns.empty() && create.columns.size() != query.names.size()) {
    FailAt(text, create.columns[0].name.offset, ErrorCode::kInvalid,
           fmt::format("the list needs a name for each column: it has {}, and the query has {}",
                       create.columns.size(), query.names.size()));
  }
  ast::CreateTable table{create, {}};
  table.partition_by = nullptr;
  table.properties.clear();
  for (size_t c = 0; c < query.names.size(); ++c) {
    ast::ColumnDefinition& column = table.columns.emplace_back();
    column.name = {query.names[c], create.query->offset};
    column.type = query.types[c];
    if (create.columns.empty()) continue;
    column.name = create.columns[c].name;
    column.comment = create.columns[c].comment;
  }
  return BindCreateTable(text, table, scope).schema;
}

void BindViewPartitioning(const StatementText& text, const ast::PartitionBy& syntax,
                          ViewQuery& query, TableSchema& schema) {
  if (syntax.columns.size() > 1) {
    FailAt(text, syntax.columns[1].offset, ErrorCode::kUnsupported,
           "a materialized view that is partitioned by several columns is not supported; name one");
  }
  if (!syntax.items.empty()) {
    FailAt(text, syntax.items[0].name.offset, ErrorCode::kInvalid,
           "a materialized view's partitions follow those of its tables; remove the list");
  }
  Partitioning& by = schema.partitioning = BindPartitioning(text, syntax, schema);
  WithPlace(text, syntax.columns[0].offset, [&] {
    // As an automatic table's, the unit must suit the column.
    if (by.unit != PeriodUnit::kNone) ValidatePartitioning(schema);
    by.automatic = by.doris_names = false;
    by.kind = TrackViewPartitions(schema, query);
  });
}

void ApplyScheme(const StatementText& text, const ast::RefreshScheme& scheme, TableSchema& schema) {
  Materialization& materialization = *schema.materialization;
  if (scheme.method) {
    materialization.method = *scheme.method;
    materialization.fallback = scheme.fallback;
  }
  if (scheme.trigger) {
    materialization.trigger = *scheme.trigger;
    materialization.interval_seconds = scheme.interval_seconds;
    materialization.start_micros = scheme.start_micros;
  }
  if (scheme.method == RefreshMethod::kPartitions && !scheme.fallback &&
      schema.partitioning.kind == Partitioning::Kind::kNone) {
    FailAt(text, scheme.offset, ErrorCode::kInvalid,
           "REFRESH PARTITIONS needs a view with PARTITION BY; or add FALLBACK");
  }
}

// A refresh has neither, so their values would be lost.
void RefuseSessionValues(const StatementText& text, const ast::CreateMaterializedView& create) {
  const StatementText query{create.query_text};
  for (TokenStream in(query); in.kind() != TokenKind::kEnd; in.Take()) {
    if (in.kind() != TokenKind::kParameter && !in.At("@@")) continue;
    FailAt(text, create.query->offset, ErrorCode::kUnsupported,
           "a parameter or setting in a materialized view is not supported; write its value");
  }
}

void RequireDeterministic(const ViewQuery& query, const TableSchema& schema) {
  if (!query.reads_clock && query.volatile_call.empty()) return;
  if (ViewPropertiesOf(schema).allows_nondeterministic) return;
  Fail(ErrorCode::kInvalid,
       "the query {}, so its rows change by themselves; to allow that, set the property "
       "enable_nondeterministic_function to true",
       query.reads_clock ? "reads the time, as now() and curdate() do"
                         : fmt::format("calls {}()", query.volatile_call));
}

void WarnOfUnreadTables(const ViewQuery& query, const TableSchema& schema,
                        std::vector<std::string>& warnings) {
  std::vector<std::string> read;
  for (const ScanOp* scan : query.scans) read.push_back(scan->table->name().ToString());
  const ViewProperties properties = ViewPropertiesOf(schema);
  for (const auto* tables : {&properties.no_trigger_tables, &properties.ignored_tables}) {
    for (const TableName& table : *tables) {
      const std::string name = table.ToString();
      if (std::ranges::count(read, name) != 0) continue;
      warnings.push_back(fmt::format("the view excludes table {}, which its query does not read{}",
                                     QuoteForMessage(name), DidYouMean(name, read)));
    }
  }
}

// Its ORDER BY names the view's sort key.
void DefineSynchronous(const StatementText& text, const ast::Query& syntax, const ViewQuery& query,
                       TableSchema& schema) {
  const auto is_first_table = [&](const ScanOp* scan) {
    return scan->table->id() == query.scans[0]->table->id() &&
           !scan->table->schema().materialization;
  };
  if (!query.files.sources.empty()) {
    FailAt(text, syntax.offset, ErrorCode::kInvalid,
           "a view with no REFRESH clause is synchronous, and cannot read files through a table "
           "function; add REFRESH MANUAL, or a schedule such as REFRESH ON SCHEDULE EVERY 1 HOUR");
  }
  if (query.scans.empty() || !std::ranges::all_of(query.scans, is_first_table)) {
    FailAt(
        text, syntax.offset, ErrorCode::kInvalid,
        "a view with no REFRESH clause is synchronous, and reads exactly one table; add a clause "
        "such as REFRESH INCREMENTAL ON COMMIT, or REFRESH MANUAL");
  }
  schema.materialization->trigger = RefreshTrigger::kSynchronous;
  schema.materialization->method = RefreshMethod::kAuto;
  if (!schema.key.empty()) return;
  for (const ast::OrderItem& item : syntax.order_by) {
    const std::optional<size_t> position = schema.FindColumn(item.expression->text);
    if (item.expression->kind != ast::ExpressionKind::kColumn || !position) break;
    const DataType type = schema.columns[*position].type;
    if (type.is_floating() || type.is_opaque() || std::ranges::count(schema.key, *position) != 0)
      break;
    schema.key.push_back(*position);
  }
}

// AUTO is incremental where it can be. It switches on no changelog for a partitioned view, which
// has a cheap refresh without one.
void LayOutByMethod(ViewQuery query, NewMaterializedView& view) {
  const Materialization& materialization = *view.schema.materialization;
  const bool is_synchronous = materialization.trigger == RefreshTrigger::kSynchronous;
  const bool is_required = is_synchronous || materialization.method == RefreshMethod::kIncremental;
  const auto has_changelog = [](const ScanOp* scan) { return Changelog(scan->table).is_on(); };
  if (!is_required && materialization.method != RefreshMethod::kAuto) return;
  if (!is_required && view.schema.partitioning.kind != Partitioning::Kind::kNone &&
      !std::ranges::all_of(query.scans, has_changelog)) {
    return;
  }
  try {
    view.state_tables = LayOutIncrementalView(std::move(query), view.schema);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) throw;
    if (is_required) Fail(error.code(), "{}; create the view with REFRESH COMPLETE", error.what());
    view.warnings.push_back(fmt::format("each refresh will recompute: {}", error.what()));
  }
}

// Returns their names.
std::vector<std::string> CreateStateTables(Transaction& transaction,
                                           const NewMaterializedView& view) {
  const uint64_t id = GetTableId(CatalogTransaction::From(transaction).draft(), view.name);
  std::vector<std::string> names;
  for (TableSchema schema : view.state_tables) {
    names.push_back(fmt::format("{}{}_{}", kStateTablePrefix, id, names.size()));
    schema.materialization.emplace().is_state = true;
    transaction.CreateTable({view.name.database, names.back()}, std::move(schema));
  }
  return names;
}

// One ALTER MATERIALIZED VIEW.
class ViewAlterer {
 public:
  ViewAlterer(Transaction& transaction, const StatementText& text, const ast::ObjectName& view,
              const BindContext& scope)
      : transaction_(transaction),
        text_(text),
        scope_(scope),
        name_(ResolveName(view, scope)),
        offset_(view.offset) {}

  void operator()(const ast::NameChange& change) {
    const ast::ObjectName& written = change.other;
    const TableName other{written.database.empty() ? name_.database : written.database,
                          written.name};
    if (other.database != name_.database) {
      FailAt(text_, written.offset, ErrorCode::kInvalid,
             "a materialized view stays in its database; create one in the other");
    }
    if (change.kind == ast::NameChange::Kind::kRename) {
      Lock(name_, offset_);
      return WithPlace(text_, written.offset, [&] { RenameTable(transaction_, name_, other); });
    }
    if (Get(other, written.offset)->id() < Get(name_, offset_)->id()) Lock(other, written.offset);
    const auto view = Lock(name_, offset_);
    Lock(other, written.offset);
    WithPlace(text_, written.offset, [&] {
      if (change.kind == ast::NameChange::Kind::kSwap || other == name_) {
        return ReplaceTable(transaction_, name_, other, /*swap=*/true);
      }
      DropMaterializedView(transaction_, *view);
      RenameTable(transaction_, other, name_);
    });
  }

  void operator()(const ast::AlterProperties& change) {
    TableSchema schema = Lock(name_, offset_)->schema();
    ast::AlterTable alter;
    alter.table = {name_.database, name_.table, offset_};
    alter.changes.emplace_back(
        ast::AlterProperties{TakeViewProperties(text_, change.properties, schema, warnings)});
    BoundAlteration bound =
        BindAlteration(text_, alter, schema, ScopeOn(transaction_.snapshot(), scope_));
    warnings.insert(warnings.end(), bound.warnings.begin(), bound.warnings.end());
    AlterTable(transaction_, name_, bound.alteration);

    const BindContext scope = ScopeOn(transaction_.ReadOwnWrites(), scope_);
    const auto view = scope.snapshot()->GetTable(name_);
    if (view->schema().materialization->incremental_layout != 0) {
      WithPlace(text_, offset_, [&] { RequireMaintainableProperties(view->schema()); });
    }
    ExpiredPartitions(*view, ViewPropertiesOf(view->schema()), {}, scope);  // Checks the condition.
    std::string reason;
    if (const std::optional<ViewQuery> query = TryViewQuery(*view, scope, reason)) {
      WithPlace(text_, offset_, [&] { RequireDeterministic(*query, view->schema()); });
      WarnOfUnreadTables(*query, view->schema(), warnings);
    }
  }

  void operator()(const ast::RefreshScheme& scheme) {
    Alteration alteration{Lock(name_, offset_)->schema()};
    if (alteration.schema.materialization->trigger == RefreshTrigger::kSynchronous) {
      FailAt(text_, scheme.offset, ErrorCode::kInvalid,
             "a synchronous view has no refresh scheme; drop it, and create it again with one");
    }
    if (scheme.method == RefreshMethod::kIncremental &&
        alteration.schema.materialization->incremental_layout == 0) {
      FailAt(text_, scheme.offset, ErrorCode::kUnsupported,
             "making a view incremental is not supported; drop it, and create it again so");
    }
    ApplyScheme(text_, scheme, alteration.schema);
    AlterTable(transaction_, name_, alteration);
  }

  void operator()(ast::SetActive change) {
    const uint64_t id = Lock(name_, offset_)->id();
    CatalogTransaction::From(transaction_).Change({name_}, [id, change](CatalogEdit& edit) {
      auto record = GetRecord<ViewRecord>(edit, ViewRecord::Key(id));
      record.inactive = !change.active;
      edit.Put(ViewRecord::Key(id), EncodeRecord(record));
    });
    if (!change.active) return;
    const BindContext scope = ScopeOn(transaction_.ReadOwnWrites(), scope_);
    WithPlace(text_, offset_, [&] { GetViewQuery(*scope.snapshot()->GetTable(name_), scope); });
  }

  std::vector<std::string> warnings;

 private:
  std::shared_ptr<const TableSnapshot> Get(const TableName& name, size_t offset) const {
    return WithPlace(text_, offset,
                     [&] { return GetMaterializedView(*transaction_.snapshot(), name); });
  }

  std::shared_ptr<const TableSnapshot> Lock(const TableName& name, size_t offset) {
    Get(name, offset);
    WithPlace(text_, offset, [&] { transaction_.LockTable(name); });
    return Get(name, offset);
  }

  Transaction& transaction_;
  const StatementText& text_;
  const BindContext& scope_;
  const TableName name_;
  const size_t offset_;
};

}  // namespace

NewMaterializedView DefineMaterializedView(const StatementText& text,
                                           const ast::CreateMaterializedView& create,
                                           const BindContext& scope) {
  RefuseSessionValues(text, create);
  ViewQuery query = BindAsViewQuery(text, *create.query, scope.database, scope);
  NewMaterializedView view{ResolveName(create.table, scope),
                           SchemaForQuery(text, create, query.bound, scope), query.bound.names};
  TableSchema& schema = view.schema;
  Materialization& materialization = schema.materialization.emplace();
  materialization.source = {create.query_text, scope.database, {}, create.comment};
  if (!create.columns.empty()) materialization.source.column_names = schema.ColumnNames();
  materialization.deferred = create.deferred.value_or(false);
  // A view that is keyed for incremental refreshes is sorted by that key, unless told otherwise.
  std::vector<size_t> default_order;
  if (!create.key && create.order_by.empty()) default_order.swap(schema.key);
  if (create.is_synchronous()) DefineSynchronous(text, *create.query, query, schema);

  if (create.partition_by) BindViewPartitioning(text, *create.partition_by, query, schema);
  if (create.refresh) ApplyScheme(text, *create.refresh, schema);
  const auto of_table = TakeViewProperties(text, create.properties, schema, view.warnings);
  for (std::string& warning : ApplyProperties(text, of_table, schema)) {
    view.warnings.push_back(std::move(warning));
  }
  WithPlace(text, create.query->offset, [&] { RequireDeterministic(query, schema); });
  WarnOfUnreadTables(query, schema, view.warnings);
  view.sources = query.files.sources;
  for (const ScanOp* scan : query.scans) view.tables.push_back(scan->table->name());
  WithPlace(text, create.query->offset, [&] { LayOutByMethod(std::move(query), view); });
  if (schema.key.empty()) schema.key = std::move(default_order);
  return view;
}

uint64_t CreateMaterializedView(Transaction& transaction, const NewMaterializedView& view,
                                const BindContext& scope) {
  transaction.CreateTable(view.name, view.schema);
  ViewRecord record{view.query_names, CreateStateTables(transaction, view)};
  record.sources = view.sources;
  if (Caller::Current() != nullptr && !Caller::Current()->is_admin()) {
    std::set<std::string> databases{view.name.database};
    for (const TableName& table : view.tables) databases.insert(table.database);
    record.granted_databases.assign(databases.begin(), databases.end());
  }
  CatalogTransaction::From(transaction).Change({}, [name = view.name, record](CatalogEdit& edit) {
    edit.Put(ViewRecord::Key(GetTableId(edit, name)), EncodeRecord(record));
  });
  const BindContext own = ScopeOn(transaction.ReadOwnWrites(), scope);
  const std::shared_ptr<const TableSnapshot> created = own.snapshot()->GetTable(view.name);
  ViewSurvey survey = SurveyView(*created, GetViewQuery(*created, own), own);
  if (!view.schema.materialization->deferred) {
    RebuildStep step = WholeView(survey);
    step.has_own_writes = view.schema.materialization->trigger == RefreshTrigger::kSynchronous;
    return Rebuild(transaction, survey, step);
  }
  LinkView(transaction, *created, &survey.query);
  return 0;
}

std::vector<std::string> AlterMaterializedView(Transaction& transaction, const StatementText& text,
                                               const ast::AlterMaterializedView& alter,
                                               const BindContext& scope) {
  ViewAlterer alterer(transaction, text, alter.view, scope);
  std::visit(alterer, alter.change);
  return std::move(alterer.warnings);
}

void DropMaterializedView(Transaction& transaction, const TableSnapshot& view) {
  std::vector<TableName> tables = StateTablesOf(view);
  tables.push_back(view.name());
  CatalogTransaction::From(transaction)
      .Change({view.name()}, [name = view.name()](CatalogEdit& edit) {
        UnlinkView(edit, GetTableId(edit, name));
      });
  for (const TableName& table : tables) {
    ForgetHistory(transaction, table);
    transaction.DropTable(table);
  }
}

}  // namespace stele
