#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iterator>
#include <random>

#include "libstore/base/error.h"
#include "libstore/compaction/compactor.h"
#include "libstore/table/check.h"
#include "libstore/table/history.h"
#include "tests/model/table_model.h"
#include "tests/support/test_database.h"

// Random writes of every kind go to a database and to a model, which must then agree.
// STELE_MODEL_SEED=N runs another seed. A failure prints the steps that led to it.
namespace stele::model {
namespace {

constexpr int kPartitions = 3;
constexpr int kKeysEach = 12;
constexpr int kSteps = 250;

struct Condition {
  std::string sql = "TRUE";
  TableModel::Filter matches = [](const Key&, const Row&) { return true; };
};

// The column list and VALUES of an INSERT.
struct Values {
  std::string sql;
  std::vector<Change> changes;
};

std::string Bounds(const TableModel& table, int p) {
  return table.listed ? fmt::format("VALUES IN ({})", p)
                      : fmt::format("VALUES [({}), ({}))", p, p + 1);
}

class Trial {
 public:
  explicit Trial(unsigned seed) : random_(seed) {
    Reopen();
    Create("plain", Kind::kUnique, "UNIQUE KEY (p, k)");
    Create("sorted", Kind::kUnique, "PRIMARY KEY (p, k) ORDER BY (a)");
    Create("sequenced", Kind::kSequenced, "UNIQUE KEY (p, k)");
    Create("sorted_sequenced", Kind::kSequenced, "UNIQUE KEY (p, k) ORDER BY (a, k)");
    Create("sums", Kind::kAggregate, "AGGREGATE KEY (p, k)");
    Create("events", Kind::kDuplicate, "DUPLICATE KEY (p, k)");
  }

  void Run() {
    using Step = void (Trial::*)(TableModel&);
    static constexpr std::array<Step, 16> kChoices = {
        &Trial::Write,           &Trial::Write,        &Trial::Write,        &Trial::Write,
        &Trial::Write,           &Trial::Write,        &Trial::Insert,       &Trial::Insert,
        &Trial::Transact,        &Trial::BreakARule,   &Trial::ChangeColumn, &Trial::ChangeColumn,
        &Trial::ChangePartition, &Trial::ChangeLayout, &Trial::RevertTable,  &Trial::Maintain};
    for (int step = 0; step < kSteps; ++step) {
      TableModel& table = AnyOf(tables_);
      (this->*AnyOf(kChoices))(table);
      Compare(table, *session_);
      CompareRestorePoints(table, 1);
    }
    Reopen();
    for (const TableModel& table : tables_) {
      Compare(table, *session_);
      CompareRestorePoints(table, kSteps);
    }
    CHECK(points_compared_ > kSteps / 2);
    for (const Finding& finding : CheckStore(*store_, {}, {})) FAIL(finding.message);
  }

  const std::string& log() const { return log_; }

 private:
  int Below(size_t limit) { return static_cast<int>(random_() % limit); }
  bool OneIn(size_t odds) { return Below(odds) == 0; }
  template <class Range>
  auto AnyOf(Range& range) -> decltype(*range.begin()) {
    return *std::next(range.begin(), Below(range.size()));
  }
  Cell AnyCell() { return OneIn(8) ? Cell() : Cell(Below(20)); }

  // The model has already been changed.
  void Execute(const std::string& sql) {
    log_ += sql + ";\n";
    const uint64_t before = Version();
    session_->Run(sql);
    if (!in_transaction_) RecordAfter(before);
  }
  uint64_t Version() const { return store_->Exists() ? store_->Read()->version() : 0; }
  // A write is the first commit after `before`; an inline compaction may follow it.
  void RecordAfter(uint64_t before) {
    if (Version() != before) past_.emplace(before + 1, tables_);
  }
  const TableModel& ModelAsOf(const TableModel& table, uint64_t version) const {
    return std::prev(past_.upper_bound(version))->second[&table - tables_.data()];
  }
  std::vector<TableVersion> RestorePoints(const TableModel& table) {
    std::vector<TableVersion> versions =
        ListVersions(*store_->Read()->GetTable(TableName::Parse(table.name)));
    versions.pop_back();
    return versions;
  }

  void Compare(const TableModel& table, TestDatabase& session, const std::string& clause = "") {
    for (const Condition& condition : {Condition(), AnyCondition(true)}) {
      const std::string sql =
          fmt::format("SELECT * FROM {} {} WHERE {}", table.name, clause, condition.sql);
      INFO(sql);
      std::vector<std::string> lines = session.Run(sql);
      std::ranges::sort(lines);
      REQUIRE(fmt::to_string(fmt::join(lines, " ")) ==
              fmt::to_string(fmt::join(table.Lines(condition.matches), " ")));
    }
    const auto count = session.Run(fmt::format("SELECT count(*) FROM {} {}", table.name, clause));
    REQUIRE(count.at(0) == std::to_string(table.rows.size()));
  }

  void CompareAsOf(const TableModel& table, uint64_t version) {
    Compare(ModelAsOf(table, version), *session_, fmt::format("FOR VERSION AS OF {}", version));
    ++points_compared_;
  }

  void CompareRestorePoints(const TableModel& table, size_t most) {
    std::vector<TableVersion> points = RestorePoints(table);
    std::ranges::shuffle(points, random_);
    points.resize(std::min(most, points.size()));
    for (const TableVersion& point : points) {
      REQUIRE(point.rows_live == ModelAsOf(table, point.version).rows.size());
      CompareAsOf(table, point.version);
    }
  }

  void Reopen() {
    log_ += "-- reopen\n";
    session_.reset();
    store_.reset();
    // A tiny buffer makes one write several segments.
    store_ = Store::Open(directory_ / "db", {.write_buffer_bytes = OneIn(3) ? 1U : 0U});
    session_.emplace(store_);
  }

  ValueColumn NewColumn(const TableModel& table) {
    static constexpr std::array kFolds = {"SUM", "MIN", "MAX", "REPLACE", "REPLACE_IF_NOT_NULL"};
    // Names come back, and must not bring a dropped column's values with them.
    int number = 0;
    const auto name = [&] { return fmt::format("c{}", number); };
    while (std::ranges::count(table.columns, name(), &ValueColumn::name) != 0) ++number;
    const std::string fold = table.kind == Kind::kAggregate ? AnyOf(kFolds) : "";
    return {name(), "INT", fold, fold == "SUM" || OneIn(2) ? Cell() : AnyCell()};
  }

  void Create(const std::string& name, Kind kind, const std::string& key) {
    TableModel& table = tables_.emplace_back(TableModel{name, kind, OneIn(2)});
    const bool folds = kind == Kind::kAggregate;
    table.columns = {{"s", "INT", folds ? "MAX" : "", {}}, {"a", "INT", folds ? "SUM" : "", {}}};
    table.AddColumn(NewColumn(table));
    std::vector<std::string> columns;
    for (const ValueColumn& column : table.columns) columns.push_back(column.Definition());
    std::vector<std::string> partitions;
    for (int p = 0; p < kPartitions; ++p) {
      table.partitions.insert(p);
      partitions.push_back(fmt::format("PARTITION p{} {}", p, Bounds(table, p)));
    }
    Execute(fmt::format(
        "CREATE TABLE {} (p INT NOT NULL, k INT NOT NULL, {}) {} PARTITION BY {} (p) ({}) "
        "DISTRIBUTED BY HASH (k) BUCKETS 2 PROPERTIES ('disable_auto_compaction' = '{}'{})",
        name, fmt::join(columns, ", "), key, table.listed ? "LIST" : "RANGE",
        fmt::join(partitions, ", "), OneIn(2),
        kind == Kind::kSequenced ? ", 'function_column.sequence_col' = 's'" : ""));
  }

  Condition AnyCondition(bool on_values) {
    const int p = Below(kPartitions);
    const int n = Below(kKeysEach);
    switch (Below(on_values ? 5 : 3)) {
      case 0:
        return {fmt::format("p = {} AND k = {}", p, n),
                [=](const Key& key, const Row&) { return key == Key(p, n); }};
      case 1:
        return {fmt::format("p >= {} AND k < {}", p, n),
                [=](const Key& key, const Row&) { return key.first >= p && key.second < n; }};
      case 2:
        return {fmt::format("k % 3 = {}", p),
                [=](const Key& key, const Row&) { return key.second % 3 == p; }};
      case 3:
        return {fmt::format("a > {}", n), [=](const Key&, const Row& row) { return row[kA] > n; }};
      default:
        return {fmt::format("(s IS NULL OR s < {})", n),
                [=](const Key&, const Row& row) { return row[kS] < n; }};
    }
  }

  // Keys repeat, and columns are left out.
  Values AnyValues(const TableModel& table, const std::set<int>& partitions, WriteMode mode = {},
                   bool with_markers = false) {
    std::vector<size_t> given;
    std::string names = "p, k";
    for (size_t i = 0; i < table.columns.size(); ++i) {
      if (mode.partial ? OneIn(2) : i >= kFixedColumns && OneIn(4)) continue;
      given.push_back(i);
      names += ", " + table.columns[i].name;
    }
    if (with_markers) names += OneIn(2) ? ", __op" : ", __DORIS_DELETE_SIGN__";

    Values values{"(" + names + ") VALUES ", {}};
    for (int left = OneIn(3) ? 30 : 1 + Below(8); left > 0; --left) {
      Change change{{AnyOf(partitions), Below(kKeysEach)}, {}, with_markers && OneIn(3)};
      values.sql += fmt::format("({}, {}", change.key.first, change.key.second);
      for (const size_t i : given) values.sql += ", " + Text(change.given[i] = AnyCell());
      if (with_markers) values.sql += change.erases ? ", 1" : ", 0";
      values.sql += left > 1 ? "), " : ")";
      values.changes.push_back(std::move(change));
    }
    return values;
  }

  // Any statement that a transaction may hold.
  void Write(TableModel& table) {
    switch (Below(12)) {
      case 0:
        return Truncate(table);
      case 1:
        return Overwrite(table);
      case 2:
        return InsertFromItself(table);
      case 3:
      case 4:
        return Delete(table);
      case 5:
      case 6:
      case 7:
        return table.updatable() ? Update(table) : Insert(table);
      default:
        return Insert(table);
    }
  }

  void Insert(TableModel& table) {
    const WriteMode mode{table.updatable() && OneIn(2), table.kind == Kind::kUnique && OneIn(3)};
    const Values values =
        AnyValues(table, table.partitions, mode, table.kind != Kind::kDuplicate && OneIn(2));
    Execute(fmt::format("SET enable_unique_key_partial_update = {}", mode.partial));
    for (const Change& change : values.changes) table.Apply(change, mode);
    Execute(fmt::format("INSERT INTO {} {}{}", table.name,
                        mode.conditional ? "PROPERTIES ('merge_condition' = 'a') " : "",
                        values.sql));
    Execute("SET enable_unique_key_partial_update = false");
  }

  void InsertFromItself(TableModel& table) {
    const Condition condition = AnyCondition(true);
    std::vector<Change> changes;
    for (const auto& [key, row] : table.rows) {
      if (!condition.matches(key, row)) continue;
      changes.push_back({{key.first, (key.second + 1) % kKeysEach}, {{kS, row[kS]}, {kA, 1}}});
    }
    for (const Change& change : changes) table.Apply(change);
    Execute(
        fmt::format("INSERT INTO {0} (p, k, s, a) SELECT p, (k + 1) % {1}, s, 1 FROM {0} WHERE {2}",
                    table.name, kKeysEach, condition.sql));
  }

  void Update(TableModel& table) {
    const Condition condition = AnyCondition(true);
    const size_t column = Below(table.columns.size());
    const int n = Below(5) - 2;
    table.Update(condition.matches, column,
                 [&](const Row& row) { return row[kA] ? Cell(*row[kA] + n) : Cell(); });
    Execute(fmt::format("UPDATE {} SET {} = a + {} WHERE {}", table.name,
                        table.columns[column].name, n, condition.sql));
  }

  void Delete(TableModel& table) {
    const Condition condition = AnyCondition(table.kind != Kind::kAggregate);
    const uint64_t before = Version();
    const size_t deleted = table.Delete(condition.matches);
    Execute(fmt::format("DELETE FROM {} WHERE {}", table.name, condition.sql));
    if (deleted != 0 && !in_transaction_) CompareAsOf(table, before);
  }

  // Empties the model's table or one partition, and returns the clause that says so.
  std::string EmptySome(TableModel& table, std::set<int>& emptied) {
    const bool whole = OneIn(3);
    emptied = whole ? table.partitions : std::set{AnyOf(table.partitions)};
    for (const int p : emptied) table.Truncate(p);
    return whole ? "" : fmt::format("PARTITION (p{})", *emptied.begin());
  }

  void Truncate(TableModel& table) {
    std::set<int> emptied;
    Execute(fmt::format("TRUNCATE TABLE {} {}", table.name, EmptySome(table, emptied)));
  }

  void Overwrite(TableModel& table) {
    std::set<int> partitions = table.partitions;
    const std::string clause = OneIn(3) ? "PARTITION (*)" : EmptySome(table, partitions);
    const Values values = AnyValues(table, partitions);
    for (const Change& change : values.changes) table.Truncate(change.key.first);
    for (const Change& change : values.changes) table.Apply(change);
    Execute(fmt::format("INSERT OVERWRITE TABLE {} {} {}", table.name, clause, values.sql));
  }

  // It reads its own writes, which nobody else does, and a compaction does not get in its way.
  void Transact(TableModel& first) {
    const std::vector<TableModel> before = tables_;
    in_transaction_ = true;
    Execute("BEGIN");
    for (int left = 1 + Below(6); left > 0; --left) {
      TableModel& table = OneIn(3) ? AnyOf(tables_) : first;
      Write(table);
      if (OneIn(2)) Compare(table, *session_);
      if (OneIn(5)) Compact(false);
    }
    TestDatabase other(store_);
    Compare(before[&first - tables_.data()], other);
    in_transaction_ = false;
    const bool commits = !OneIn(3);
    if (!commits) std::ranges::copy(before, tables_.begin());
    Execute(commits ? "COMMIT" : "ROLLBACK");
    for (const TableModel& table : tables_) Compare(table, *session_);
  }

  // The last row has no partition, so the others must not be stored either.
  void BreakARule(TableModel& table) {
    const std::string sql = fmt::format("INSERT {} {} (p, k, s) VALUES ({}, 1, 99), ({}, 1, 99)",
                                        OneIn(2) ? "INTO" : "OVERWRITE TABLE", table.name,
                                        AnyOf(table.partitions), kPartitions);
    REQUIRE_THROWS_AS(Execute(sql), Error);
  }

  void Alter(const TableModel& table, const std::string& clause) {
    Execute(fmt::format("ALTER TABLE {} {}", table.name, clause));
  }

  void ChangeColumn(TableModel& table) {
    const size_t index = Below(table.columns.size());
    ValueColumn& column = table.columns[index];
    const std::string name = column.name;
    const bool added = index >= kFixedColumns;
    if (added && OneIn(3)) {
      table.DropColumn(index);
      Alter(table, "DROP COLUMN " + name);
    } else if (added && OneIn(4)) {
      column.name = NewColumn(table).name;
      Alter(table, fmt::format("RENAME COLUMN {} {}", name, column.name));
    } else if (column.type == "INT" && OneIn(2)) {
      const bool converts = added && table.kind != Kind::kAggregate && OneIn(2);
      column.type = converts ? "VARCHAR(20)" : index != kS && OneIn(2) ? "LARGEINT" : "BIGINT";
      // The rows that took the old default keep it.
      if (column.default_value) column.default_value = AnyCell();
      Alter(table, "MODIFY COLUMN " + column.Definition());
    } else {
      table.AddColumn(NewColumn(table));
      Alter(table, "ADD COLUMN " + table.columns.back().Definition());
    }
  }

  void ChangeLayout(TableModel& table) {
    if (table.kind != Kind::kAggregate && OneIn(2)) {
      static constexpr std::array kOrders = {"a", "k, p", "p, k", "s, a"};
      Alter(table, fmt::format("ORDER BY ({})", AnyOf(kOrders)));
    } else {
      Alter(table, fmt::format("DISTRIBUTED BY HASH (k) BUCKETS {}", 1 + Below(3)));
    }
  }

  void ChangePartition(TableModel& table) {
    const int p = Below(kPartitions);
    if (table.partitions.insert(p).second) {
      return Alter(table, fmt::format("ADD PARTITION p{} {}", p, Bounds(table, p)));
    }
    if (table.partitions.size() > 1 && OneIn(2)) return DropPartition(table, p);

    Alter(table, "ADD TEMPORARY PARTITION staged " + Bounds(table, p));
    const Values values = AnyValues(table, {p});
    Execute(fmt::format("INSERT INTO {} TEMPORARY PARTITION (staged) {}", table.name, values.sql));
    Compare(table, *session_);
    table.Truncate(p);
    for (const Change& change : values.changes) table.Apply(change);
    Alter(table, fmt::format("REPLACE PARTITION (p{}) WITH TEMPORARY PARTITION (staged)", p));
  }

  void DropPartition(TableModel& table, int p) {
    const TableModel before = table;
    table.Truncate(p);
    table.partitions.erase(p);
    Alter(table, fmt::format("DROP PARTITION p{}", p));
    if (OneIn(2)) return;
    Compare(table, *session_);
    table = before;
    Execute(fmt::format("RECOVER PARTITION p{} FROM {}", p, table.name));
  }

  void RevertTable(TableModel& table) {
    const std::vector<TableVersion> points = RestorePoints(table);
    if (points.empty()) return;
    const TableVersion& point = AnyOf(points);
    log_ += fmt::format("-- revert {} to {}\n", table.name, point.version);
    // The same rows as at point.version, but tombstones may have been purged in between.
    table = ModelAsOf(table, point.replaced_by - 1);
    RecordAfter(Revert(*store_, TableName::Parse(table.name), point.version) - 1);
    Alter(table, "DROP TEMPORARY PARTITION IF EXISTS staged");
  }

  void Compact(bool purge_tombstones) {
    const bool full = purge_tombstones || OneIn(2);
    log_ += fmt::format("-- compact: full {}, purge tombstones {}\n", full, purge_tombstones);
    const uint64_t before = Version();
    CompactNow(*store_, {full ? Eagerness::kFull : Eagerness::kCompactor, purge_tombstones});
    if (!purge_tombstones) return;
    for (TableModel& table : tables_) table.tombstones.clear();
    RecordAfter(before);
  }

  void Maintain(TableModel& table) {
    if (OneIn(2)) Reopen();
    if (OneIn(6)) {
      log_ += "-- purge the history of " + table.name + "\n";
      ExpireHistory(*store_, {TableName::Parse(table.name)}, true);
      REQUIRE(RestorePoints(table).empty());
    }
    Compact(OneIn(8));
    store_->Collect();
  }

  std::mt19937 random_;
  TempDirectory directory_;
  std::shared_ptr<Store> store_;
  std::optional<TestDatabase> session_;
  bool in_transaction_ = false;
  std::vector<TableModel> tables_;
  std::map<uint64_t, std::vector<TableModel>> past_;  // By version.
  int points_compared_ = 0;
  std::string log_;
};

TEST_CASE("every version of every kind of table is what a plain map says") {
  const char* chosen = std::getenv("STELE_MODEL_SEED");
  const unsigned seed = chosen != nullptr ? std::stoul(chosen) : 1;
  Trial trial(seed);
  INFO("seed ", seed, ", after:\n", trial.log());
  trial.Run();
}

}  // namespace
}  // namespace stele::model
