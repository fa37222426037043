// UPDATE, DELETE and TRUNCATE.
#include "libexec/plan/binder/bind_modify.h"
#include "libexec/session/write_rows.h"
#include "libstore/table/table_partitions.h"
#include "libstore/table/truncate.h"

namespace stele {

StatementResult Execute(const ast::Modify& modify, const StatementContext& context) {
  return WriteRows(context, modify.table(), [&](Transaction& transaction) {
    BindContext scope = context.scope;
    scope.snapshot = [&] { return transaction.ReadOwnWrites(); };
    BoundModify bound = BindModify(context.text, modify, scope);
    const TableName& name = bound.table->name();
    if (bound.positions_scan != nullptr) {
      RowRemover& remover = transaction.Remove(name);
      const std::vector<std::string> partitions = TextsOf(modify.target.partitions);
      bound.positions_scan->table =
          partitions.empty() ? remover.table() : SelectPartitions(remover.table(), partitions);
      RunWritePlan(context, bound.plan,
                   [&](uint64_t, const Batch& rows) { remover.Remove(rows.columns[0]); });
      return remover.rows_removed();
    }
    TableWriter& writer = transaction.Write(name, {.basis = WriteOptions::Basis::kSameKeys});
    return RunWritePlan(context, bound.plan, [&](uint64_t position, const Batch& rows) {
      RowChanges changes;
      if (modify.is_delete()) {
        changes.deletes = Column::Repeat(Physical::kInt64, Value::Integer(1), rows.rows);
      }
      writer.Append(position, rows, changes);
    });
  });
}

StatementResult Execute(const ast::Truncate& truncate, const StatementContext& context) {
  return WriteRows(context, truncate.table, [&](Transaction& transaction) {
    WithPlace(context.text, truncate.table.offset, [&] {
      Truncate(transaction, ResolveName(truncate.table, context.scope),
               TextsOf(truncate.partitions), truncate.temporary_partitions);
    });
    return uint64_t{0};
  });
}

}  // namespace stele
