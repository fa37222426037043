#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

#include "libexec/expr/evaluator.h"
#include "libexec/expr/expr_tree.h"
#include "libexec/expr/make_expr.h"
#include "libexec/operators/bucket_loop.h"
#include "libexec/operators/join/join_filters.h"
#include "libexec/operators/lookup_keys.h"
#include "libexec/operators/plan_peers.h"
#include "libexec/operators/scan_report.h"
#include "libexec/plan/scan_conditions.h"
#include "libstore/table/key_lookup.h"
#include "libstore/table/table_scan.h"

namespace stele {
namespace {

class ExprPredicate final : public RowPredicate {
 public:
  ExprPredicate(const ExprPtr& condition, const Layout& layout) : evaluator_(condition, layout) {}
  size_t Select(const Batch& input, uint32_t* kept) override {
    return evaluator_.Select(input, kept);
  }

 private:
  FilterEvaluator evaluator_;
};

RowFilter MakeRowFilter(const ScanOp& scan, const ExprPtr& condition) {
  const Layout layout = ColumnsOf(condition);
  RowFilter filter;
  for (const ColumnId id : layout) filter.columns.push_back(PositionOf(scan, id));
  filter.make_predicate = [condition, layout] {
    return std::make_unique<ExprPredicate>(condition, layout);
  };
  return filter;
}

bool ScanPages(const ScanOp& scan, ScanSpec spec, const Request& request, ScanReport* report) {
  const std::vector<uint32_t>* const own = OwnBucketsOf(request.execution, *scan.table);
  if (report != nullptr) report->AddTabletsOf(spec, own);
  const TableScan table_scan(scan.table, std::move(spec), own);
  std::mutex mutex;
  std::vector<std::unique_ptr<ScanCursor>> cursors;
  const auto make_reader = [&]() -> Source::Reader {
    std::unique_ptr<ScanCursor> cursor = table_scan.NewCursor();
    const std::lock_guard lock(mutex);
    return [&own = *cursors.emplace_back(std::move(cursor))](size_t morsel, Receiver& out) {
      own.Seek(morsel);
      for (Batch rows; own.Next(rows);) {
        if (!out.Push(std::exchange(rows, {}))) return false;
      }
      return true;
    };
  };
  const bool wants_more = request.out.Run({table_scan.morsel_count(), make_reader});
  if (report == nullptr) return wants_more;
  // The first cursor also counts the rows of segments that were pruned.
  if (cursors.empty()) cursors.push_back(table_scan.NewCursor());
  ScanCounters counters;
  for (const auto& cursor : cursors) counters += cursor->counters();
  report->Publish(request, counters);
  return wants_more;
}

// Fetches the rows of some keys, and tests the scan's filters on those alone.
bool LookUpKeys(const ScanOp& scan, const Batch& keys, const Request& request, ScanReport* report) {
  const KeyLookup lookup(*scan.table, keys, request.execution.bucket);
  const std::vector<uint32_t>* const own = OwnBucketsOf(request.execution, *scan.table);
  std::vector<size_t> tablets;
  for (size_t t = 0; t < lookup.tablet_count(); ++t) {
    if (own == nullptr || std::ranges::binary_search(*own, lookup.bucket(t))) tablets.push_back(t);
  }
  Layout fetched = request.wanted;
  AddColumnsOf(fetched, scan.filters);
  std::vector<size_t> columns;
  for (const ColumnId id : fetched) columns.push_back(PositionOf(scan, id));

  std::atomic<uint64_t> found{0};
  std::atomic<uint64_t> returned{0};
  const auto read = [&](size_t morsel, Receiver& out) {
    return lookup.Read(tablets[morsel], columns, [&](Batch rows) {
      found += rows.rows;
      if (!scan.filters.empty()) {
        Array<uint32_t> kept(rows.rows);
        kept.resize(FilterEvaluator(MakeAnd(scan.filters), fetched).Select(rows, kept.data()));
        rows.columns.resize(request.wanted.size());
        if (kept.size() < rows.rows) rows = rows.Gather(kept);
      }
      returned += rows.rows;
      return rows.rows == 0 || out.Push(std::move(rows));
    });
  };
  const bool wants_more = request.out.Run({tablets.size(), [&] { return read; }});
  if (report == nullptr) return wants_more;
  uint64_t searched = 0;
  for (const size_t t : tablets) searched += report->AddTablet(lookup.tablet(t));
  request.execution.Count(request.node, "KeyIndexFilterRows", searched - found);
  report->Publish(
      request,
      {.predicate_filtered = found - returned, .rows_returned = returned, .rows_read = found});
  return wants_more;
}

}  // namespace

bool Produce(const ScanOp& scan, const Request& request) {
  const Execution& execution = request.execution;
  const std::shared_ptr<ScanReport> report = OncePerLoop(request, [&] {
    return execution.is_profiled() ? std::make_shared<ScanReport>(*scan.table) : nullptr;
  });
  if (IsRehearsal(execution)) {
    if (report != nullptr) report->Publish(request, {});
    return true;
  }

  auto [spec, others] = SplitConditions(scan);
  if (const std::optional<Batch> keys = KeysToLookUp(scan, spec, execution)) {
    return LookUpKeys(scan, *keys, request, report.get());
  }
  spec.bucket = execution.bucket;
  for (const ColumnId id : request.wanted) spec.columns.push_back(PositionOf(scan, id));
  for (const ExprPtr& condition : others)
    spec.row_filters.push_back(MakeRowFilter(scan, condition));
  for (const ScanOp::RuntimeFilter& filter : scan.runtime_filters) {
    const auto join = execution.join_filters.find(filter.filter_id);
    if (join != execution.join_filters.end()) join->second->AddToScan(scan, filter, spec);
  }
  const auto top_n = execution.top_n_filters.find(&request.node);
  if (top_n != execution.top_n_filters.end()) spec.row_filters.push_back(top_n->second);
  return ScanPages(scan, std::move(spec), request, report.get());
}

}  // namespace stele
