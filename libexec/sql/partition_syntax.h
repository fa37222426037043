#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libexec/sql/statement_syntax.h"

// The syntax tree of PARTITION BY, and of ALTER TABLE's clauses for partitions.
namespace stele::ast {

struct PartitionValue {
  enum class Kind : uint8_t { kLiteral, kNull, kMaxValue };
  Kind kind = Kind::kLiteral;
  std::string text;
  size_t offset = 0;
};
using PartitionTuple = std::vector<PartitionValue>;  // Never empty.

// One partition, or a batch of them.
struct PartitionItem {
  enum class Form : uint8_t { kLessThan, kFixedRange, kList, kFromTo, kStartEnd };
  Form form = Form::kLessThan;
  Identifier name;  // A batch has only the offset.
  bool if_not_exists = false;
  std::vector<PartitionTuple> tuples;  // The bounds in order, or the list.
  uint64_t step = 0;                   // Of a batch.
  std::optional<Identifier> unit;
  std::optional<Distribution> distribution;
  std::optional<uint64_t> buckets;
  std::vector<Property> properties;
};

struct PartitionBy {
  bool is_list = false;
  bool automatic = false;
  bool is_doris = false;  // RANGE or LIST is spelled out.
  std::vector<Identifier> columns;
  std::optional<Identifier> unit;  // Of date_trunc or time_slice.
  uint64_t step = 1;
  std::vector<PartitionItem> items;
  size_t offset = 0;
};

struct PartitionChange {
  enum class Kind : uint8_t { kAdd, kDrop, kRename, kModify, kReplace };
  Kind kind = Kind::kAdd;
  size_t offset = 0;
  bool temporary = false;
  bool if_exists = false;
  PartitionItem item;                 // To add, or the buckets to change to.
  std::vector<Identifier> names;      // None for MODIFY PARTITION (*).
  std::vector<Identifier> new_names;  // The new name, or the temporary partitions.
  bool force = false;                 // Nothing is kept for recovery.
};

}  // namespace stele::ast
