#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "libexec/formats/csv/options.h"
#include "libexec/load/changes/stream_batch.h"
#include "libstore/table/store.h"

namespace stele {

class ByteSource;
class RejectLog;
struct InputTarget;

struct LoadRequest {
  TableName table;
  std::vector<std::string> inputs;  // Paths; "-" is stdin.
  std::optional<std::string> format;
  std::optional<std::string> encoding;
  CsvOptions csv;
  bool ignore_new_columns = false;
  bool default_missing_columns = false;
  std::optional<std::string> label;
  std::optional<uint64_t> expected_rows;
  bool dry_run = false;
  // The input replaces the whole table, or the rows that meet a SQL condition.
  bool overwrite = false;
  std::optional<std::string> overwrite_where;
  bool allow_empty = false;  // Else either of those refuses an input of no rows.
  // Columns that the input lacks keep their stored values, as do fields that are csv.keep_text.
  bool partial = false;
  bool refuse_new_keys = false;
  bool deletes = false;                        // Every row deletes its key.
  std::optional<std::string> merge_condition;  // In place of the table's.
  // A missing table is made from the input, with this key and sequence column.
  bool create = false;
  std::vector<std::string> key = {};
  std::optional<std::string> sequence = {};
  bool add_new_columns = false;
  std::optional<std::string> columns = {};  // As in "a,tmp,b=tmp*2".
  std::optional<std::string> where = {};
  double max_filter_ratio = 0;
  // Called when reading ends, well or not, and before the commit. With it, no bad row stops
  // reading.
  std::function<void(RejectLog& rejected)> save_rejected = {};
  // For change events: the database whose tables they name, and the name of their position.
  std::optional<std::string> into = {};
  std::optional<std::string> source = {};
  bool is_streamed = false;  // One commit of very many, which makes no restore point.
  std::optional<StreamBatch> batch = {};
  // Stands in for the only input, whose path then only names it. Called once at most.
  std::function<std::unique_ptr<ByteSource>()> open_input = {};
  // Changes what the reader is asked for, once the fields are mapped to the columns.
  std::function<void(InputTarget& fields)> adjust_fields = {};
  // When not empty, a row outside these partitions is a bad row.
  std::vector<std::string> partitions = {};
  bool temporary_partitions = false;
  // Lets a small input share its commit with this process's other writes. Such a load cannot tell
  // its rows_superseded.
  bool may_share_commit = false;
};

// Any thread may read it while the load runs. After a bad row, `rows` ends with that row.
struct LoadProgress {
  std::atomic<uint64_t> bytes{0};  // After decompression.
  std::atomic<uint64_t> rows{0};
};

enum class LoadStatus : uint8_t {
  kLoaded,         // Or would have been, in a dry run.
  kDuplicate,      // The label was committed before, with the same input.
  kWrongRowCount,  // Not expected_rows.
};

struct LoadResult {
  LoadStatus status = LoadStatus::kLoaded;
  std::optional<uint64_t> version;  // That holds the rows.
  uint64_t rows_read = 0;           // None for a duplicate.
  uint64_t rows_superseded = 0;
  std::vector<std::string> warnings;
  uint64_t rows_rejected = 0;
  uint64_t rows_unselected = 0;
  bool created = false;
  std::string ddl = {};       // The statements for the table or columns that it made.
  uint64_t rows_skipped = 0;  // Before the source's position, and not among those read.
  uint64_t header_lines = 0;  // Above the first row of the last input.

  uint64_t rows_loaded() const { return rows_read - rows_rejected - rows_unselected; }
};

// Stores all the inputs' rows in one commit, or none. Throws Error(kBadInput) for the first bad
// row if there are too many, and Error(kAlreadyExists) when the label was committed with other
// input.
LoadResult Load(Store& store, const LoadRequest& request, LoadProgress& progress);

}  // namespace stele
