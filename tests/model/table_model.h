#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

// What the manual says that a table holds, as a plain map. Every table has the key columns p and k,
// one partition for each value of p, and then the value columns s, a and any that ALTER adds.
namespace stele::model {

using Cell = std::optional<int64_t>;  // NULL is the lowest. Text columns hold digits.
using Key = std::pair<int, int>;
using Row = std::vector<Cell>;  // The value columns.

constexpr size_t kS = 0;  // The sequence, where there is one.
constexpr size_t kA = 1;  // The merge condition, where there is one.
constexpr size_t kFixedColumns = 2;

enum class Kind : uint8_t { kUnique, kSequenced, kAggregate, kDuplicate };

std::string Text(Cell cell);

struct ValueColumn {
  std::string Definition() const;

  std::string name;
  std::string type;
  std::string aggregation;  // Empty unless the table is AGGREGATE.
  Cell default_value;
};

struct Change {
  Key key;
  std::map<size_t, Cell> given;  // By value column.
  bool erases = false;
};

struct WriteMode {
  bool partial = false;
  bool conditional = false;
};

struct TableModel {
  using Filter = std::function<bool(const Key&, const Row&)>;

  void Apply(const Change& change, WriteMode mode = {});
  void Update(const Filter& filter, size_t column, const std::function<Cell(const Row&)>& value);
  size_t Delete(const Filter& filter);  // Returns how many.
  void Truncate(int partition);
  void AddColumn(const ValueColumn& column);
  void DropColumn(size_t column);

  // As `SELECT *` prints the rows that match, sorted.
  std::vector<std::string> Lines(const Filter& filter) const;

  bool updatable() const { return kind == Kind::kUnique || kind == Kind::kSequenced; }

  std::string name;
  Kind kind = Kind::kUnique;
  bool listed = false;  // LIST partitions, not RANGE.
  std::vector<ValueColumn> columns = {};
  std::set<int> partitions = {};
  std::multimap<Key, Row> rows = {};
  std::map<Key, Cell> tombstones = {};
};

}  // namespace stele::model
