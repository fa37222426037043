#include "libexec/load/group_commit.h"
#include "libexec/operators/computed_columns.h"
#include "libexec/plan/change_sources.h"
#include "libexec/plan/plan_tree.h"
#include "libexec/session/planning.h"
#include "libexec/session/write_rows.h"

namespace stele {
namespace {

constexpr size_t kMostSharingBytes = 64 << 10;

// Those of its shared plans too.
template <typename Scan>
std::vector<const Scan*> ScansIn(PlanNode& root) {
  std::vector<const Scan*> scans;
  const auto note = [&](PlanNode& node) {
    if (const auto* const scan = node.As<Scan>()) scans.push_back(scan);
  };
  ForEachNode(root, note);
  for (const std::shared_ptr<SharedPlan>& shared : SharedPlansOf(root)) {
    ForEachNode(*shared->root, note);
  }
  return scans;
}

// Before the plan is optimized, since a scan that no row can pass consumes too.
void ConsumeStreamsIn(PlanNode& root, Transaction& transaction) {
  std::vector<const StreamRead*> reads;
  for (const SourceScanOp* scan : ScansIn<SourceScanOp>(root)) {
    if (const StreamRead* const read = StreamReadOf(*scan->source)) reads.push_back(read);
  }
  ConsumeStreams(transaction, reads);
}

// Rows that read no table leave the transaction's earlier ones in memory, to be stored together.
// Sets `scope` to the one in which it is bound.
BoundInsert Bind(const ast::Insert& insert, const StatementContext& context,
                 Transaction& transaction, BindContext& scope) {
  scope = WithOneSnapshot(context.ScopeOf(transaction));
  BoundInsert bound = BindInsert(context.text, insert, scope);
  PlanNode& root = *bound.plan.root;
  if (context.transaction.get() == nullptr ||
      (ScansIn<ScanOp>(root).empty() && ScansIn<SourceScanOp>(root).empty())) {
    return bound;
  }
  scope = WithOneSnapshot(context.scope);
  return BindInsert(context.text, insert, scope);
}

WriteOptions OptionsOf(const ast::InsertTarget& target, const BoundInsert& bound) {
  WriteOptions options{.partitions = TextsOf(target.partitions),
                       .temporary_partitions = target.temporary_partitions,
                       .merge_condition = bound.changes.merge_condition,
                       .refuse_new_keys = bound.changes.refuse_new_keys};
  if (target.overwrite) {
    options.replace = target.written_partitions ? WriteOptions::Replace::kWrittenPartitions
                                                : WriteOptions::Replace::kAll;
  }
  // Rows made from their own table must not undo what others wrote to it meanwhile.
  for (const ScanOp* scan : ScansIn<ScanOp>(*bound.plan.root)) {
    const std::shared_ptr<const TableSnapshot>& table = scan->table;
    if (table->name() != bound.table) continue;
    if (target.overwrite) {
      options.basis = WriteOptions::Basis::kWholeTable;
    } else if (table->schema().is_keyed() && !target.temporary_partitions) {
      options.basis = WriteOptions::Basis::kSameKeys;
    }
  }
  return options;
}

// A short INSERT ... VALUES that commits by itself shares a commit with others. Returns nothing,
// and has changed nothing, if it must run in the usual way.
std::optional<StatementResult> InsertWithOthers(const ast::Insert& insert,
                                                const StatementContext& context) {
  if (context.transaction.get() != nullptr || insert.target.label || insert.target.overwrite ||
      !std::holds_alternative<ast::Values>(insert.source->body) ||
      context.text.sql.size() > kMostSharingBytes || !context.store.Exists()) {
    return std::nullopt;
  }
  const BindContext scope = WithOneSnapshot(context.scope);
  BoundInsert bound = BindInsert(context.text, insert, scope);
  PlanNode& root = *bound.plan.root;
  if (!ScansIn<ScanOp>(root).empty() || !ScansIn<SourceScanOp>(root).empty()) return std::nullopt;
  SmallWrite write(bound.target, OptionsOf(insert.target, bound));
  write.Compute({.now_micros = scope.now_micros, .partial = bound.changes.is_partial});
  const uint64_t count = RunWritePlan(context, bound.plan, [&](uint64_t position, Batch rows) {
    const RowChanges changes = bound.changes.TakeFrom(rows);
    write.Append(position, rows, changes);
  });
  if (!CommitWithOthers(context.store, write)) return std::nullopt;
  return StatementResult{.rows = count};
}

}  // namespace

StatementResult Execute(const ast::Insert& insert, const StatementContext& context) {
  if (std::optional<StatementResult> result = InsertWithOthers(insert, context)) return *result;
  const auto write = [&](Transaction& transaction) {
    BindContext scope;
    BoundInsert bound = Bind(insert, context, transaction, scope);
    ConsumeStreamsIn(*bound.plan.root, transaction);
    TableWriter& writer = transaction.Write(bound.table, OptionsOf(insert.target, bound));
    ComputedColumns computed(
        transaction, bound.target,
        {.now_micros = context.scope.now_micros, .partial = bound.changes.is_partial});
    const auto append = [&](uint64_t position, Batch rows) {
      RowChanges changes = bound.changes.TakeFrom(rows);
      computed.Fill(rows, changes);
      writer.Append(position, rows, changes);
    };
    const uint64_t count = RunWritePlan(context, bound.plan, append, &scope);
    computed.Finish();
    return count;
  };
  return WriteRows(context, insert.table, write, insert.target.label);
}

}  // namespace stele
