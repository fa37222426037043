#include "libexec/cluster/query/fragments.h"

#include <utility>

#include "libexec/cluster/query/outflow.h"
#include "libexec/cluster/query/run_reports.h"
#include "libexec/expr/evaluator.h"
#include "libexec/operators/bucket_loop.h"
#include "libexec/operators/join/join_filters.h"
#include "libexec/operators/plan_peers.h"
#include "libexec/pipeline/function_sink.h"
#include "libexec/pipeline/ordered_sink.h"
#include "libexec/plan/plan_tree.h"
#include "libstore/column/hashing.h"
#include "libstore/table/bucket_hash.h"

namespace stele {
namespace {

// The most keys of a runtime filter that a node takes from all the others.
constexpr size_t kMostMergedKeys = size_t{4} << 20;

// The hash is mixed once more, since hash tables and their partitions use all of its bits.
Array<uint32_t> PlacesByHash(std::span<const Column> keys, size_t places) {
  Array<uint64_t> hashes(keys[0].size());
  HashRows(keys, hashes.data());
  Array<uint32_t> chosen(hashes.size());
  for (size_t row = 0; row < hashes.size(); ++row) {
    chosen[row] =
        static_cast<uint32_t>((HashValue(static_cast<int64_t>(hashes[row])) >> 32) * places >> 32);
  }
  return chosen;
}

class Fragments final : public PlanPeers {
 public:
  Fragments(const QueryPlan& plan, const TabletAssignment& assignment, const PlanSites& sites,
            QueryLinks& links, Profile* profile)
      : plan_(plan),
        assignment_(assignment),
        sites_(sites),
        links_(links),
        execution_(plan.columns, profile) {
    execution_.peers = this;
    for (const auto& [id, table] : assignment.tables) {
      std::vector<uint32_t>& own = buckets_[id];
      for (uint32_t bucket = 0; bucket < table.readers.size(); ++bucket) {
        if (table.readers[bucket] == links.self()) own.push_back(bucket);
      }
    }
  }

  void Run(const BatchConsumer& consumer) {
    // The nodes would not all come to a shared plan through the same reader.
    for (const auto& shared : SharedPlansOf(*plan_.root)) {
      if (NeedsRunOf(*shared->root))
        execution_.RowsOf(*shared, {execution_, *shared->root, {}, nowhere_});
    }
    ExecutePlan(plan_, consumer, execution_);
  }

  bool Produce(const Request& request, const std::function<bool(const Request&)>& here) override {
    const OperatorSite& site = SiteOf(request.node);
    if (!site.move && !site.groups) return ProduceOwn(site, request, here);
    Ensure(request.execution.loop == nullptr, "no rows move in a bucket loop");
    std::map<uint32_t, JoinFilters*> own_filters = execution_.join_filters;
    for (const uint32_t id : site.crossing_filters) WidenFilter(id);
    const bool wants_more =
        site.move ? ProduceMoved(site, request, here) : ProduceOwn(site, request, here);
    execution_.join_filters = std::move(own_filters);
    return wants_more;
  }

  bool NeedsRunOf(const PlanNode& tree) const override {
    return SiteOf(tree).first_stream != SiteOf(tree).end_stream;
  }

  void Abandon(const PlanNode& tree) override {
    // Those that have sent their last rows, as they do for a top-N, need not be told.
    const PlanNode* below = &tree;
    while (!SiteOf(*below).move && !SiteOf(*below).groups && below->children.size() == 1)
      below = below->children[0].get();
    const std::optional<RowMove>& last = SiteOf(*below).move;
    const bool are_done =
        last &&
        std::ranges::all_of(last->from,
                            [&](NodeRank from) {
                              return from == links_.self() || links_.HasEnded(last->stream, from);
                            }) &&
        (last->stream == SiteOf(tree).first_stream || last->kind == RowMove::Kind::kMerge);
    links_.Abandon(SiteOf(tree).first_stream, SiteOf(tree).end_stream, /*tells_others=*/!are_done);
  }

  const std::vector<uint32_t>& BucketsOf(const TableSnapshot& table) const override {
    return buckets_.at(table.id());
  }

  bool SplitsGroupsOf(const PlanNode& aggregate) const override {
    return SiteOf(aggregate).groups.has_value();
  }

  void MoveGroups(const PlanNode& aggregate, size_t feed, size_t keys,
                  std::span<const Physical> physicals, const ProduceInto& produce,
                  const Pipeline& out) override {
    RowMove move = *SiteOf(aggregate).groups;
    move.stream += static_cast<uint32_t>(feed);
    MovedRows rows{{physicals.begin(), physicals.end()}, physicals.size(), physicals.size()};
    if (move.kind == RowMove::Kind::kHash) {
      rows.make_router = [&] {
        return [&](const Batch& some) {
          return PlacesByHash(std::span(some.columns).first(keys), move.to.size());
        };
      };
    }
    Exchange(aggregate, move, rows, produce, out);
  }

 private:
  struct MovedRows {
    std::vector<Physical> physicals;  // Of the input.
    size_t sent_columns = 0;          // The first so many.
    size_t out_columns = 0;
    std::function<Outflow::Router()> make_router = {};
    std::vector<SortKey> order = {};
    bool are_keys = false;  // Of a runtime filter.
  };

  const OperatorSite& SiteOf(const PlanNode& node) const { return sites_.operators.at(&node); }
  bool IsSelfAmong(const NodeRanks& ranks) const { return IsAmongRanks(links_.self(), ranks); }

  bool ProduceOwn(const OperatorSite& site, const Request& request,
                  const std::function<bool(const Request&)>& here) {
    if (!IsSelfAmong(site.holders)) {
      const bool has_streams_below = site.end_stream - site.first_stream > (site.move ? 1U : 0U);
      if (has_streams_below) here({request.execution, request.node, request.wanted, nowhere_});
      return true;
    }
    if (!site.is_whole) return here(request);
    request.execution.peers = nullptr;
    const bool wants_more = here(request);
    request.execution.peers = this;
    return wants_more;
  }

  bool ProduceMoved(const OperatorSite& site, const Request& request,
                    const std::function<bool(const Request&)>& here) {
    const RowMove& move = *site.move;
    Layout layout = request.wanted;
    MovedRows rows{{}, layout.size(), layout.size()};
    if (move.kind == RowMove::Kind::kMerge) {
      for (const SortOp::Key& key : move.by->As<SortOp>()->keys) {
        AddColumns(layout, {&key.column, 1});
        rows.order.push_back({PositionIn(layout, key.column), key.order});
      }
      rows.sent_columns = layout.size();
    } else if (move.kind != RowMove::Kind::kCopy) {
      AddColumnsOf(layout, move.keys);
      rows.make_router = [&]() -> Outflow::Router {
        return [&, keys = std::make_shared<ExprEvaluator>(move.keys, layout)](const Batch& some) {
          return PlacesOf(move, keys->Evaluate(some).columns);
        };
      };
    }
    rows.physicals = PhysicalsOf(execution_.ColumnExprs(layout));
    const auto produce = [&](const Pipeline& out) {
      return ProduceOwn(site, {execution_, request.node, layout, out}, here);
    };
    return Exchange(request.node, move, rows, produce, request.out);
  }

  Array<uint32_t> PlacesOf(const RowMove& move, std::span<const Column> keys) const {
    if (move.kind == RowMove::Kind::kHash) return PlacesByHash(keys, move.to.size());
    const TableSnapshot& table = BucketedTableOf(*move.by);
    const std::vector<NodeRank>& readers = assignment_.tables.at(table.id()).readers;
    Array<uint32_t> places =
        AssignBuckets(table.schema(), keys, move.by->As<HashJoinOp>()->buckets);
    for (uint32_t& place : places) {
      place = static_cast<uint32_t>(std::ranges::lower_bound(move.to, readers.at(place)) -
                                    move.to.begin());
    }
    return places;
  }

  bool Exchange(const PlanNode& node, const RowMove& move, const MovedRows& rows,
                const ProduceInto& produce, const Pipeline& out) {
    const std::span sent = std::span(rows.physicals).first(rows.sent_columns);
    Inflow inflow(links_, innermost_, move, {sent.begin(), sent.end()}, rows.out_columns,
                  rows.order, out);
    Inflow* const outer = std::exchange(innermost_, &inflow);
    if (IsSelfAmong(move.from)) {
      Outflow outflow(links_, inflow, move, rows.physicals, rows.sent_columns, rows.make_router);
      OrderedSink in_order(
          [&](uint64_t /*position*/, Batch some) { return outflow.Consume({}, std::move(some)); },
          /*concurrent=*/false);
      produce(
          Pipeline(move.kind == RowMove::Kind::kMerge ? static_cast<Sink&>(in_order) : outflow));
      outflow.Finish();
      execution_.Count(node, rows.are_keys ? kFilterBytesSentCounter : kBytesSentCounter,
                       outflow.bytes_sent());
      if (!rows.are_keys) execution_.Count(node, kRowsSentCounter, outflow.rows_sent());
    } else {
      produce(nowhere_);
    }
    const bool wants_more = inflow.Finish();
    innermost_ = outer;
    return wants_more && !links_.IsAbandoned(move.stream);
  }

  // Puts a filter of all nodes' keys in place of this node's own, for rows that may go anywhere.
  void WidenFilter(uint32_t id) {
    const CrossingFilter& filter = sites_.filters.at(id);
    const auto own = execution_.join_filters.find(id);
    const auto [merged, is_new] = merged_filters_.try_emplace(id);
    if (is_new && !filter.keys.to.empty()) {
      merged->second =
          MergeKeys(filter, own == execution_.join_filters.end() ? nullptr : own->second);
    }
    if (IsSelfAmong(filter.complete)) return;
    execution_.join_filters.erase(id);
    if (merged->second != nullptr) execution_.join_filters[id] = merged->second.get();
  }

  // A node that has no keys to give, or too many, sends one row whose last column is NULL. There is
  // then no filter.
  std::unique_ptr<JoinFilters> MergeKeys(const CrossingFilter& filter, JoinFilters* own) {
    MovedRows rows{.physicals = {}, .are_keys = true};
    for (const HashJoinOp::Key& key : filter.join->As<HashJoinOp>()->keys)
      rows.physicals.push_back(key.right->type.physical());
    const size_t keys = rows.physicals.size();
    rows.physicals.push_back(Physical::kInt64);
    rows.sent_columns = rows.out_columns = keys + 1;
    const auto blanks = [&](size_t count) {
      Batch all_null{{}, count};
      for (const Physical physical : rows.physicals)
        all_null.columns.push_back(Column::Repeat(physical, {}, count));
      return all_null;
    };
    const auto produce = [&](const Pipeline& out) {
      if (!IsSelfAmong(filter.keys.from)) return true;
      Batch given = blanks(1);
      if (own != nullptr && own->rows() * filter.keys.from.size() <= kMostMergedKeys) {
        given.rows = own->rows();
        for (size_t key = 0; key < keys; ++key) given.columns[key] = own->Values(key);
        given.columns[keys] = Column::Repeat(Physical::kInt64, Value::Integer(0), given.rows);
      }
      return out.Run(SourceOfRows(given));
    };
    std::mutex mutex;
    std::vector<Batch> parts = {blanks(0)};
    bool is_whole = true;
    FunctionSink sink([&](size_t /*driver*/, const Batch& some) {
      const std::lock_guard lock(mutex);
      is_whole &= some.columns[keys].nulls() == nullptr;
      parts.push_back(some);
    });
    const bool has_all = Exchange(*filter.join, filter.keys, rows, produce, Pipeline(sink));
    if (!has_all || !is_whole || !IsSelfAmong(filter.keys.to)) return nullptr;
    return std::make_unique<JoinFilters>(Request{execution_, *filter.join, {}, nowhere_},
                                         std::move(parts), BuildSplit(), nullptr);
  }

  const QueryPlan& plan_;
  const TabletAssignment& assignment_;
  const PlanSites& sites_;
  QueryLinks& links_;
  Execution execution_;
  std::map<uint64_t, std::vector<uint32_t>> buckets_;  // By table.
  std::map<uint32_t, std::unique_ptr<JoinFilters>> merged_filters_;
  Inflow* innermost_ = nullptr;
  FunctionSink discarding_{[](size_t /*driver*/, const Batch& /*rows*/) {}};
  const Pipeline nowhere_{discarding_};
};

}  // namespace

void RunFragments(const QueryPlan& plan, const TabletAssignment& assignment, const PlanSites& sites,
                  QueryLinks& links, const BatchConsumer& consumer, Profile* profile) {
  Fragments(plan, assignment, sites, links, profile).Run(consumer);
}

}  // namespace stele
