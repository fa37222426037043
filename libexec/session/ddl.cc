#include <algorithm>
#include <functional>

#include "libexec/plan/binder/bind_partitions.h"
#include "libexec/session/statements.h"
#include "libstore/table/table_partitions.h"

namespace stele {
namespace {

constexpr int kMaxAttempts = 8;

// Commits what `change` does, unless it returns false. When another writer wins the race for a
// name, it runs again on the newer version, so that IF [NOT] EXISTS holds among processes.
StatementResult ChangeCatalog(const StatementContext& context,
                              const std::function<bool(Transaction&)>& change) {
  for (int attempt = 1;; ++attempt) {
    const std::unique_ptr<Transaction> transaction = context.store.Begin();
    try {
      if (change(*transaction)) transaction->Commit();
      return {};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kConflict || attempt == kMaxAttempts) throw;
    }
  }
}

bool HasDatabase(const Transaction& transaction, const std::string& name) {
  const std::vector<std::string> names = transaction.snapshot()->ListDatabases();
  return std::binary_search(names.begin(), names.end(), name);
}

bool HasTableOrView(const Transaction& transaction, const TableName& name) {
  const std::shared_ptr<const Snapshot> snapshot = transaction.snapshot();
  return snapshot->FindTable(name) != nullptr || snapshot->FindView(name).has_value();
}

}  // namespace

StatementResult Execute(const ast::CreateDatabase& create, const StatementContext& context) {
  const ast::Identifier& name = create.name;
  return ChangeCatalog(context, [&](Transaction& transaction) {
    if (create.if_not_exists && HasDatabase(transaction, name.text)) return false;
    WithPlace(context.text, name.offset, [&] { transaction.CreateDatabase(name.text); });
    return true;
  });
}

StatementResult Execute(const ast::DropDatabase& drop, const StatementContext& context) {
  const ast::Identifier& name = drop.name;
  return ChangeCatalog(context, [&](Transaction& transaction) {
    if (drop.if_exists && !HasDatabase(transaction, name.text)) return false;
    WithPlace(context.text, name.offset, [&] { transaction.DropDatabase(name.text); });
    return true;
  });
}

StatementResult Execute(const ast::CreateTable& create, const StatementContext& context) {
  BoundCreateTable bound = BindCreateTable(context.text, create, context.scope);
  std::vector<PartitionDefinition> partitions;
  if (create.partition_by) {
    partitions = BindPartitions(context.text, create.partition_by->items, bound.schema,
                                /*temporary=*/false, bound.warnings);
  }
  StatementResult result = ChangeCatalog(context, [&](Transaction& transaction) {
    if (create.if_not_exists && HasTableOrView(transaction, bound.table)) return false;
    WithPlace(context.text, create.table.offset,
              [&] { transaction.CreateTable(bound.table, bound.schema); });
    if (create.partition_by) {
      WithPlace(context.text, create.partition_by->offset,
                [&] { AddPartitions(transaction, bound.table, partitions); });
    }
    return true;
  });
  result.warnings = bound.warnings;
  return result;
}

StatementResult Execute(const ast::DropTable& drop, const StatementContext& context) {
  const TableName name = ResolveName(drop.table, context.scope);
  return ChangeCatalog(context, [&](Transaction& transaction) {
    if (drop.if_exists && !HasTableOrView(transaction, name)) return false;
    WithPlace(context.text, drop.table.offset, [&] { transaction.DropTable(name); });
    return true;
  });
}

StatementResult Execute(const ast::CreateView& create, const StatementContext& context) {
  const TableName name = ResolveName(create.view, context.scope);
  return ChangeCatalog(context, [&](Transaction& transaction) {
    if (create.if_not_exists && HasTableOrView(transaction, name)) return false;
    const BoundCreateView bound =
        BindCreateView(context.text, create, context.ScopeOf(transaction));
    WithPlace(context.text, create.view.offset,
              [&] { transaction.CreateView(name, bound.definition, create.or_replace); });
    return true;
  });
}

StatementResult Execute(const ast::DropView& drop, const StatementContext& context) {
  const TableName name = ResolveName(drop.view, context.scope);
  return ChangeCatalog(context, [&](Transaction& transaction) {
    if (drop.if_exists && !HasTableOrView(transaction, name)) return false;
    WithPlace(context.text, drop.view.offset, [&] { transaction.DropView(name); });
    return true;
  });
}

}  // namespace stele
