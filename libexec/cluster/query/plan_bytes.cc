// One function, Fields, lists what is sent of each type, for both directions.

#include "libexec/cluster/query/plan_bytes.h"

#include <algorithm>
#include <concepts>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <variant>

#include "libexec/expr/function_keys.h"
#include "libstore/catalog/records.h"
#include "libstore/table/stored_table.h"

namespace stele {
namespace {

// Far past what the binder makes.
constexpr size_t kDeepestPlan = 8192;

constexpr TypeId LastOf(TypeId) { return TypeId::kJson; }
constexpr ExprKind LastOf(ExprKind) { return ExprKind::kCall; }
constexpr CompareOp LastOf(CompareOp) { return CompareOp::kNullSafeEqual; }
constexpr JoinType LastOf(JoinType) { return JoinType::kSingle; }
constexpr JoinStrategy LastOf(JoinStrategy) { return JoinStrategy::kReplicated; }
constexpr ExchangeOp::Kind LastOf(ExchangeOp::Kind) { return ExchangeOp::Kind::kBucketShuffle; }
constexpr AggregateOp::Phases LastOf(AggregateOp::Phases) { return AggregateOp::Phases::kByBucket; }
constexpr WindowFunction LastOf(WindowFunction) { return WindowFunction::kNthValue; }
constexpr FrameBound::Kind LastOf(FrameBound::Kind) { return FrameBound::Kind::kValue; }
constexpr bool LastOf(bool) { return true; }

template <typename T, typename U>
concept Is = std::same_as<std::remove_const_t<T>, U>;

// A ColumnId, or a list of them, which a reader checks.
template <typename T>
struct Ids {
  T& ids;
};
template <typename T>
Ids(T&) -> Ids<T>;

// clang-format off
void Fields(auto& io, Is<DataType> auto& x) { io(x.id, x.precision, x.scale, x.length); }
void Fields(auto& io, Is<TableName> auto& x) { io(x.database, x.table); }
void Fields(auto& io, Is<SortOrder> auto& x) { io(x.descending, x.nulls_first); }
void Fields(auto& io, Is<Cost> auto& x) { io(x.cpu, x.memory, x.network, x.io); }
void Fields(auto& io, Is<NamedExpr> auto& x) { io(Ids{x.id}, x.expr); }
void Fields(auto& io, Is<AggregateCall> auto& x) { io(x.function, x.args, x.distinct, x.type); }
void Fields(auto& io, Is<FrameBound> auto& x) { io(x.kind, x.offset, x.key, x.limit); }
void Fields(auto& io, Is<WindowCall> auto& x) {
  io(Ids{x.id}, x.function, x.call, x.number, x.ignore_nulls, x.start, x.end);
}
void Fields(auto& io, Is<ScanOp::ScanColumn> auto& x) { io(Ids{x.id}, x.position); }
void Fields(auto& io, Is<ScanOp::RuntimeFilter> auto& x) {
  io(x.filter_id, x.key, Ids{x.column}, Ids{x.other_columns});
}
void Fields(auto& io, Is<ScanOp> auto& x) {
  io(x.table, x.columns, x.filters, x.runtime_filters, x.use_bloom_filters, x.use_zone_maps,
     x.use_key_index);
}
void Fields(auto& io, Is<SourceScanOp> auto& x) { io(x.columns); }
void Fields(auto& io, Is<ValuesOp> auto& x) { io(Ids{x.columns}); }
void Fields(auto& io, Is<SharedScanOp> auto& x) { io(x.plan, Ids{x.columns}, Ids{x.sources}); }
void Fields(auto& io, Is<FilterOp> auto& x) { io(x.conditions); }
void Fields(auto& io, Is<ProjectOp> auto& x) { io(x.columns); }
void Fields(auto& io, Is<HashJoinOp::Key> auto& x) { io(x.left, x.right, x.null_safe); }
void Fields(auto& io, Is<HashJoinOp> auto& x) {
  io(x.type, x.keys, x.residual, x.mark, x.in_test, x.filter_id, x.strategy, x.spread_keys,
     x.buckets);
}
void Fields(auto& io, Is<ExchangeOp> auto& x) { io(x.kind, x.keys); }
void Fields(auto& io, Is<AggregateOp::NamedAggregate> auto& x) { io(Ids{x.id}, x.call); }
void Fields(auto& io, Is<AggregateOp> auto& x) { io(x.groups, x.aggregates, x.phases, x.buckets); }
void Fields(auto& io, Is<SortOp::Key> auto& x) { io(Ids{x.column}, x.order); }
void Fields(auto& io, Is<SortOp> auto& x) { io(x.keys, x.limit); }
void Fields(auto& io, Is<LimitOp> auto& x) { io(x.limit, x.offset, Ids{x.per}); }
void Fields(auto& io, Is<WindowOp::Key> auto& x) { io(x.expr, x.order); }
void Fields(auto& io, Is<WindowOp> auto& x) { io(x.partition, x.order, x.calls); }
void Fields(auto& io, Is<RecursiveOp> auto& x) {
  io(x.recursion, Ids{x.columns}, Ids{x.inputs}, x.distinct);
}
void Fields(auto& io, Is<RoundScanOp> auto& x) { io(x.recursion, Ids{x.columns}); }
void Fields(auto& io, Is<UnionAllOp> auto& x) { io(Ids{x.columns}, Ids{x.inputs}); }
void Fields(auto& /*io*/, Is<JoinOp> auto& /*x*/) { WireReader::Require(false); }
void Fields(auto& /*io*/, Is<ChoiceOp> auto& /*x*/) { WireReader::Require(false); }
void Fields(auto& io, Is<Expr> auto& x) {
  io(x.kind, x.type, x.args, x.column, x.value, x.compare, x.function);
}
void Fields(auto& io, Is<TabletAssignment::Table> auto& x) { io(x.readers, x.copies); }
// clang-format on

// What finds a table again, and tells that it is the same.
struct SentTable {
  uint64_t version = 0;
  TableName name;
  uint64_t id = 0;
  uint64_t changed_at = 0;
  std::optional<std::vector<uint64_t>> partitions;
};
void Fields(auto& io, Is<SentTable> auto& x) {
  io(x.version, x.name, x.id, x.changed_at, x.partitions);
}

uint64_t LastChangeOf(const StoredTable& table) {
  return GetRecord<TableStateRecord>(table.state(), TableStateRecord::Key(table.id())).version;
}

enum class ValueForm : uint8_t { kNull, kInteger, kReal, kText };
constexpr ValueForm LastOf(ValueForm) { return ValueForm::kText; }

// Expressions and shared plans are numbered from 1 as they end, and are sent once. These stand in
// place of a number.
constexpr uint32_t kNone = 0;
constexpr uint32_t kNew = ~uint32_t{0};

class PlanWriter {
 public:
  explicit PlanWriter(const Cluster& cluster) : cluster_(cluster) {}

  void operator()(const auto&... fields) { (Put(fields), ...); }

  ByteWriter out;
  bool is_portable = true;

 private:
  template <typename T>
  void Put(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      static_assert(!std::is_pointer_v<T>);
      out.Put(value);
    } else {
      Fields(*this, value);
    }
  }
  template <typename T>
  void Put(const Ids<T>& field) {
    Put(field.ids);
  }
  template <typename T>
  void Put(const std::vector<T>& items) {
    Put(static_cast<uint32_t>(items.size()));
    for (const T& item : items) Put(item);
  }
  template <typename T>
  void Put(const std::optional<T>& item) {
    Put(item.has_value());
    if (item) Put(*item);
  }
  void Put(const std::string& text) { out.PutText(text); }

  void Put(const Value& value) {
    if (value.is_integer())
      return (*this)(ValueForm::kInteger, static_cast<int64_t>(value.integer() >> 64),
                     value.int64());
    if (value.is_real()) return (*this)(ValueForm::kReal, value.real());
    if (value.is_text()) return (*this)(ValueForm::kText, value.text());
    Put(ValueForm::kNull);
  }

  void Put(const ScalarFunction* function) {
    const std::optional<std::string_view> key = function == nullptr ? "" : KeyOf(*function);
    is_portable &= key.has_value();
    out.PutText(key.value_or(""));
  }
  void Put(const AggregateFunction* function) {
    out.PutText(function == nullptr ? "" : FunctionName(AggregateCall{function, {}, false, {}}));
  }

  template <typename T, typename PutNew>
  void PutOnce(const T* item, std::unordered_map<const T*, uint32_t>& numbers, PutNew put_new) {
    if (item == nullptr) return Put(kNone);
    if (const auto known = numbers.find(item); known != numbers.end()) return Put(known->second);
    Put(kNew);
    put_new();
    numbers.emplace(item, static_cast<uint32_t>(numbers.size() + 1));
  }
  void Put(const ExprPtr& expr) {
    PutOnce(expr.get(), exprs_, [&] { Put(*expr); });
  }
  void Put(const std::shared_ptr<SharedPlan>& shared) {
    PutOnce<SharedPlan>(shared.get(), shared_, [&] { Put(shared->root); });
  }

  void Put(const PlanPtr& node) {
    Put(static_cast<uint8_t>(node->op.index()));
    std::visit([this](const auto& op) { Fields(*this, op); }, node->op);
    (*this)(node->estimated_rows, node->cost, node->children);
  }

  void Put(const std::shared_ptr<const TableSnapshot>& snapshot) {
    const StoredTable& table = StoredTable::From(*snapshot);
    SentTable sent{
        cluster_.VersionOf(table).value(), table.name(), table.id(), LastChangeOf(table), {}};
    if (table.is_restricted()) {
      sent.partitions.emplace();
      for (const PartitionRecord& partition : table.partitions())
        sent.partitions->push_back(partition.id);
    }
    Put(sent);
  }

  const Cluster& cluster_;
  std::unordered_map<const Expr*, uint32_t> exprs_;
  std::unordered_map<const SharedPlan*, uint32_t> shared_;
};

template <size_t kIndex = 0>
PlanNode::Op OperatorNumbered(size_t index) {
  if constexpr (kIndex + 1 < std::variant_size_v<PlanNode::Op>) {
    if (index != kIndex) return OperatorNumbered<kIndex + 1>(index);
  }
  WireReader::Require(index == kIndex);
  return PlanNode::Op(std::in_place_index<kIndex>);
}

size_t InputCountOf(const PlanNode& node) {
  if (const auto* union_all = node.As<UnionAllOp>()) return union_all->inputs.size();
  if (node.As<HashJoinOp>() || node.As<RecursiveOp>()) return 2;
  const bool is_leaf = node.As<ScanOp>() || node.As<SourceScanOp>() || node.As<ValuesOp>() ||
                       node.As<SharedScanOp>() || node.As<RoundScanOp>();
  return is_leaf ? 0 : 1;
}

// Checks sizes, and the numbers that index something. It trusts the planner for the rest.
class PlanReader {
 public:
  PlanReader(WireReader& in, Cluster& cluster, const ColumnRegistry& columns)
      : in_(in), cluster_(cluster), columns_(columns) {}

  void operator()(auto&&... fields) { (Get(fields), ...); }

 private:
  template <typename T>
  void Get(T& value) {
    if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>) {
      const auto number = in_.Get<uint8_t>();
      WireReader::Require(number <= static_cast<uint8_t>(LastOf(T{})));
      value = static_cast<T>(number);
    } else if constexpr (std::is_arithmetic_v<T>) {
      value = in_.Get<T>();
    } else {
      Fields(*this, value);
    }
  }
  template <typename T>
  T Next() {
    T value{};
    Get(value);
    return value;
  }
  template <typename T>
  void Get(Ids<T>& field) {
    Get(field.ids);
    CheckIds(field.ids);
  }
  void CheckIds(ColumnId id) const { WireReader::Require(id < columns_.size()); }
  template <typename T>
  void CheckIds(const std::vector<T>& ids) const {
    for (const T& id : ids) CheckIds(id);
  }
  template <typename T>
  void Get(std::vector<T>& items) {
    for (size_t left = in_.GetCount(); left > 0; --left) Get(items.emplace_back());
  }
  template <typename T>
  void Get(std::optional<T>& item) {
    if (Next<bool>()) item = Next<T>();
  }
  void Get(std::string& text) { text.assign(in_.GetText()); }

  void Get(Value& value) {
    const auto form = Next<ValueForm>();
    if (form == ValueForm::kInteger) {
      const UInt128 high = Next<uint64_t>();
      value = Value::Integer(static_cast<Int128>(high << 64 | Next<uint64_t>()));
    } else if (form == ValueForm::kReal) {
      value = Value::Real(Next<double>());
    } else if (form == ValueForm::kText) {
      value = Value::Text(Next<std::string>());
    }
  }

  void Get(const ScalarFunction*& function) {
    const std::string_view key = in_.GetText();
    function = ScalarFunctionByKey(key);
    WireReader::Require(key.empty() || function != nullptr);
  }
  void Get(const AggregateFunction*& function) {
    const std::string_view key = in_.GetText();
    function = AggregateFunctionByKey(key);
    WireReader::Require(key.empty() || function != nullptr);
  }

  template <typename T, typename GetNew>
  void GetOnce(T& item, std::vector<T>& known, GetNew get_new) {
    const auto number = Next<uint32_t>();
    if (number == kNone) return;
    if (number != kNew) {
      WireReader::Require(number <= known.size());
      item = known[number - 1];
      return;
    }
    WireReader::Require(++depth_ <= kDeepestPlan);
    item = get_new();
    known.push_back(item);
    --depth_;
  }
  void Get(ExprPtr& expr) {
    GetOnce(expr, exprs_, [&] {
      const auto made = std::make_shared<Expr>();
      Get(*made);
      if (made->kind == ExprKind::kColumn) CheckIds(made->column);
      WireReader::Require((made->kind != ExprKind::kCall || made->function != nullptr) &&
                          std::ranges::count(made->args, nullptr) == 0);
      return made;
    });
  }
  void Get(std::shared_ptr<SharedPlan>& shared) {
    GetOnce(shared, shared_,
            [&] { return std::make_shared<SharedPlan>(SharedPlan{Next<PlanPtr>()}); });
    WireReader::Require(shared != nullptr);
  }

  void Get(PlanPtr& node) {
    WireReader::Require(++depth_ <= kDeepestPlan);
    node = MakePlan(OperatorNumbered(Next<uint8_t>()));
    std::visit([this](auto& op) { Fields(*this, op); }, node->op);
    (*this)(node->estimated_rows, node->cost, node->children);
    WireReader::Require(node->children.size() == InputCountOf(*node));
    if (const auto* scan = node->As<ScanOp>()) {
      for (const ScanOp::ScanColumn& column : scan->columns) {
        WireReader::Require(column.position < scan->table->schema().columns.size());
      }
    } else if (const auto* join = node->As<HashJoinOp>()) {
      for (const size_t key : join->spread_keys) WireReader::Require(key < join->keys.size());
    }
    --depth_;
  }

  void Get(std::shared_ptr<const TableSnapshot>& table) {
    const auto sent = Next<SentTable>();
    std::shared_ptr<const Snapshot>& snapshot = snapshots_[sent.version];
    if (snapshot == nullptr) snapshot = cluster_.ReadAt(sent.version);
    table = snapshot->FindTable(sent.name);
    if (table == nullptr || table->id() != sent.id ||
        LastChangeOf(StoredTable::From(*table)) != sent.changed_at) {
      Fail(ErrorCode::kIo, "version {} does not hold {} as the query read it", sent.version,
           sent.name.ToString());
    }
    if (!sent.partitions) return;
    std::vector<PartitionRecord> partitions;
    for (const uint64_t id : *sent.partitions) {
      partitions.push_back(GetRecord<PartitionRecord>(StoredTable::From(*table).state(),
                                                      PartitionRecord::Key(sent.id, id)));
    }
    table = std::make_shared<StoredTable>(table, std::move(partitions));
  }

  WireReader& in_;
  Cluster& cluster_;
  const ColumnRegistry& columns_;
  size_t depth_ = 0;
  std::vector<ExprPtr> exprs_;
  std::vector<std::shared_ptr<SharedPlan>> shared_;
  std::map<uint64_t, std::shared_ptr<const Snapshot>> snapshots_;
};

}  // namespace

std::optional<std::string> WritePlan(const QueryPlan& plan, const TabletAssignment& assignment,
                                     const Cluster& cluster) {
  PlanWriter write(cluster);
  write(static_cast<uint32_t>(plan.columns.size()));
  for (ColumnId id = 0; id < plan.columns.size(); ++id) write(plan.columns[id].type);
  write(plan.root, plan.output, assignment.nodes, assignment.takes_shortcuts,
        static_cast<uint32_t>(assignment.tables.size()));
  for (const auto& [id, table] : assignment.tables) write(id, table);
  if (!write.is_portable) return std::nullopt;
  return std::string(TextOf(write.out));
}

ReceivedPlan ReadPlan(WireReader& in, Cluster& cluster) {
  ReceivedPlan received;
  auto& [plan, assignment] = received;
  PlanReader read(in, cluster, plan.columns);
  for (size_t left = in.GetCount(); left > 0; --left) {
    DataType type;
    read(type);
    plan.columns.Add("", type);
  }
  read(plan.root, Ids{plan.output}, assignment.nodes, assignment.takes_shortcuts);
  for (size_t left = in.GetCount(); left > 0; --left) {
    TabletAssignment::Table& table = assignment.tables[in.Get<uint64_t>()];
    read(table);
    WireReader::Require(!table.readers.empty() &&
                        std::ranges::max(table.readers) < assignment.nodes.size());
  }
  return received;
}

}  // namespace stele
