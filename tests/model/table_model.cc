#include "tests/model/table_model.h"

#include <algorithm>

namespace stele::model {
namespace {

Cell Fold(const std::string& aggregation, Cell stored, Cell written) {
  if (aggregation == "REPLACE" || !stored) return written;
  if (!written) return stored;
  if (aggregation == "SUM") return *stored + *written;
  if (aggregation == "MIN") return std::min(stored, written);
  if (aggregation == "MAX") return std::max(stored, written);
  return written;
}

}  // namespace

std::string Text(Cell cell) { return cell ? std::to_string(*cell) : "NULL"; }

std::string ValueColumn::Definition() const {
  const std::string text = name + " " + type + " " + aggregation;
  return default_value ? text + " DEFAULT '" + Text(default_value) + "'" : text;
}

void TableModel::Apply(const Change& change, WriteMode mode) {
  const auto stored = kind == Kind::kDuplicate ? rows.end() : rows.find(change.key);
  const bool live = stored != rows.end();
  Row row;
  for (size_t i = 0; i < columns.size(); ++i) {
    const Cell omitted = live && mode.partial ? stored->second[i] : columns[i].default_value;
    row.push_back(change.given.contains(i) ? change.given.at(i) : omitted);
    if (live && kind == Kind::kAggregate) {
      row[i] = Fold(columns[i].aggregation, stored->second[i], row[i]);
    }
  }

  if (kind == Kind::kSequenced) {
    const Cell sequence = live ? stored->second[kS] : tombstones[change.key];
    if (!change.given.contains(kS)) row[kS] = sequence;
    if (row[kS] < sequence) return;
    tombstones[change.key] = change.erases ? row[kS] : std::nullopt;
  }
  if (mode.conditional && live && !change.erases && row[kA] < stored->second[kA]) return;

  if (live) rows.erase(stored);
  if (!change.erases) rows.emplace(change.key, std::move(row));
}

void TableModel::Update(const Filter& filter, size_t column,
                        const std::function<Cell(const Row&)>& value) {
  std::vector<Change> changes;
  for (const auto& [key, row] : rows) {
    if (filter(key, row)) changes.push_back({key, {{column, value(row)}}});
  }
  for (const Change& change : changes) Apply(change, {.partial = true});
}

size_t TableModel::Delete(const Filter& filter) {
  return std::erase_if(rows, [&](const auto& entry) {
    if (!filter(entry.first, entry.second)) return false;
    if (kind == Kind::kSequenced) tombstones[entry.first] = entry.second[kS];
    return true;
  });
}

void TableModel::Truncate(int partition) {
  const auto inside = [&](const auto& entry) { return entry.first.first == partition; };
  std::erase_if(rows, inside);
  std::erase_if(tombstones, inside);
}

void TableModel::AddColumn(const ValueColumn& column) {
  columns.push_back(column);
  for (auto& [key, row] : rows) row.push_back(column.default_value);
}

void TableModel::DropColumn(size_t column) {
  const auto offset = static_cast<ptrdiff_t>(column);
  columns.erase(columns.begin() + offset);
  for (auto& [key, row] : rows) row.erase(row.begin() + offset);
}

std::vector<std::string> TableModel::Lines(const Filter& filter) const {
  std::vector<std::string> lines;
  for (const auto& [key, row] : rows) {
    if (!filter(key, row)) continue;
    std::string& line = lines.emplace_back(Text(key.first) + "," + Text(key.second));
    for (const Cell cell : row) line += "," + Text(cell);
  }
  std::ranges::sort(lines);
  return lines;
}

}  // namespace stele::model
