#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <random>

#include "libstore/base/error.h"
#include "libstore/compaction/compactor.h"
#include "tests/support/test_database.h"

namespace stele {
namespace {

enum class Model { kUnique, kSequence, kSum, kDuplicate };

struct Row {
  int value = 0;
  int sequence = 0;
  bool operator==(const Row&) const = default;
};

// What a statement did to one row. On a DUPLICATE table, `id` tells rows with one key apart.
struct Effect {
  std::pair<int, int> id;
  Row row;
  bool deletes = false;
  std::optional<Row> read = {};
};

class Table {
 public:
  explicit Table(Model model) : model_(model) {}

  // False if the row that the effect was made from has changed.
  bool Apply(const Effect& effect) {
    const auto found = rows_.find(effect.id);
    if (effect.read && (found == rows_.end() || found->second != *effect.read)) return false;
    if (model_ == Model::kSequence) {
      int& highest = highest_[effect.id.first];
      if (effect.row.sequence < highest) return true;
      highest = effect.row.sequence;
    }
    if (effect.deletes) {
      rows_.erase(found);
    } else if (model_ == Model::kSum && found != rows_.end()) {
      found->second = {found->second.value + effect.row.value, effect.row.sequence};
    } else {
      rows_[effect.id] = effect.row;
    }
    return true;
  }
  void Clear() { *this = Table(model_); }

  const std::map<std::pair<int, int>, Row>& rows() const { return rows_; }
  std::vector<std::string> Lines() const {
    std::vector<std::string> lines;
    for (const auto& [id, row] : rows_) {
      lines.push_back(fmt::format("{},{},{}", id.first, row.value, row.sequence));
    }
    return lines;
  }

 private:
  Model model_;
  std::map<std::pair<int, int>, Row> rows_;
  std::map<int, int> highest_;
};

class Trial {
 public:
  Trial(Model model, const std::string& definition, unsigned seed)
      : model_(model), random_(seed), committed_(model) {
    mine_.Run(definition);
  }

  // One transaction, with others' statements and compactions among its own. Returns whether it
  // committed.
  bool RunRound() {
    mine_.Run("BEGIN");
    Table draft = committed_;
    const bool truncates = Below(8) == 0;
    if (truncates) {
      mine_.Run("TRUNCATE t");
      draft.Clear();
    }
    std::vector<Effect> effects;
    for (int i = 0; i < 6; ++i) {
      if (Below(3) == 0) {
        RunStatement(theirs_, committed_);
        if (Below(3) == 0)
          CompactNow(*Store::Open(mine_.directory()), {.eagerness = Eagerness::kFull});
        continue;
      }
      for (const Effect& effect : RunStatement(mine_, draft)) effects.push_back(effect);
      if (Below(3) == 0) Compare(mine_, draft);
    }
    Table merged = committed_;
    if (truncates) merged.Clear();
    const bool fits =
        std::ranges::all_of(effects, [&](const Effect& e) { return merged.Apply(e); });
    try {
      mine_.Run("COMMIT");
      REQUIRE(fits);
      committed_ = merged;
    } catch (const Error& error) {
      REQUIRE_MESSAGE((error.code() == ErrorCode::kConflict && !fits), error.what());
    }
    Compare(theirs_, committed_);
    return fits;
  }

 private:
  static constexpr int kKeys = 12;

  int Below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }

  std::vector<Effect> RunStatement(TestDatabase& session, Table& table) {
    std::vector<Effect> effects;
    std::string sql;
    if (Below(2) == 0) {
      for (int i = 0; i < 3; ++i) {
        const int value = ++serial_;
        const Effect& effect =
            effects.emplace_back(Effect{{Below(kKeys), model_ == Model::kDuplicate ? value : 0},
                                        {value, value / 20 + Below(3)}});
        sql += fmt::format("{} ({}, {}, {})", i == 0 ? "INSERT INTO t VALUES" : ",",
                           effect.id.first, value, effect.row.sequence);
      }
    } else {
      const int low = Below(kKeys);
      const bool deletes = model_ == Model::kSum || model_ == Model::kDuplicate || Below(2) == 0;
      sql = fmt::format("{} WHERE k BETWEEN {} AND {}",
                        deletes ? "DELETE FROM t" : "UPDATE t SET v = v + 1000", low, low + 1);
      for (const auto& [id, row] : table.rows()) {
        if (id.first < low || id.first > low + 1) continue;
        effects.push_back({id, {row.value + 1000, row.sequence}, deletes, row});
      }
    }
    session.Run(sql);
    for (const Effect& effect : effects) table.Apply(effect);
    return effects;
  }

  static void Compare(TestDatabase& session, const Table& table) {
    REQUIRE(fmt::to_string(fmt::join(session.Run("SELECT * FROM t ORDER BY k, v"), " ")) ==
            fmt::to_string(fmt::join(table.Lines(), " ")));
    REQUIRE(session.Run("SELECT count(*) FROM t")[0] == std::to_string(table.rows().size()));
  }

  const Model model_;
  std::mt19937 random_;
  int serial_ = 0;
  Table committed_;
  TestDatabase mine_;
  TestDatabase theirs_{mine_.directory()};
};

TEST_CASE("a transaction commits as if it came last, unless rows that it changed have changed") {
  const std::string columns = "CREATE TABLE t (k INT NOT NULL, v INT, s INT) ";
  const std::pair<Model, std::string> shapes[] = {
      {Model::kUnique, columns + "UNIQUE KEY (k) {}"},
      {Model::kSequence,
       columns + "UNIQUE KEY (k) {} PROPERTIES ('function_column.sequence_col' = 's')"},
      {Model::kSum,
       "CREATE TABLE t (k INT NOT NULL, v INT SUM, s INT REPLACE) AGGREGATE KEY (k) {}"},
      {Model::kDuplicate, columns + "DUPLICATE KEY (k) {}"},
  };
  unsigned seed = 0;
  for (const auto& [model, shape] : shapes) {
    for (const char* layout : {"DISTRIBUTED BY HASH (k) BUCKETS 2",
                               "AUTO PARTITION BY LIST (k) () DISTRIBUTED BY HASH (k) BUCKETS 1"}) {
      const std::string definition = fmt::format(fmt::runtime(shape), layout);
      INFO(definition);
      Trial trial(model, definition, ++seed);
      int commits = 0;
      for (int round = 0; round < 15; ++round) commits += trial.RunRound() ? 1 : 0;
      CHECK(commits > 5);
    }
  }
}

}  // namespace
}  // namespace stele
