#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "libstore/catalog/table_schema.h"
#include "libstore/column/batch.h"
#include "libstore/table/snapshot.h"

namespace stele {

struct WriteOptions {
  enum class Replace : uint8_t {
    kNothing,
    kAll,                // Every row of the table, or of `partitions`.
    kWrittenPartitions,  // Every row of the partitions that receive rows.
  };

  // What the rows were computed from. If another writer changes that first, the commit throws
  // Error(kConflict). A compaction is no such change.
  enum class Basis : uint8_t {
    kNothing,
    kSameKeys,  // The stored rows with the same keys.
    kWholeTable,
  };

  Replace replace = Replace::kNothing;
  // When not empty, a row outside these partitions is an error.
  std::vector<std::string> partitions = {};
  bool temporary_partitions = false;
  // A row applies only if this column is at least the stored row's. Deletes ignore it.
  std::optional<size_t> merge_condition = {};
  // A partial update of a key that the table lacks is an error, rather than a row of defaults.
  bool refuse_new_keys = false;
  Basis basis = Basis::kNothing;

  bool operator==(const WriteOptions&) const = default;
};

// What the rows of a batch do on a keyed table, other than replace the whole row with their key.
// The marks are Physical::kInt64 columns of 0 and 1 with no NULLs; one with no rows is all 0.
struct RowChanges {
  Column deletes = {};
  // None, or for each of the schema's columns the rows that leave it as it is. The batch holds any
  // value there, and in the value columns of a delete. A new key takes the column's default, or for
  // an AUTO_INCREMENT or generated column the batch's value. A row or delete that omits the
  // sequence column always applies, and keeps the stored sequence.
  std::vector<Column> omitted = {};
};

// Takes rows for one table, and spills them to segment files as memory fills.
class TableWriter {
 public:
  virtual ~TableWriter() = default;

  // `rows` holds all the schema's columns, in either form, with values that fit their types; a NULL
  // in a NOT NULL column throws Error(kBadInput). Text is copied, and `rows` may be empty.
  // `position` is the batch's place in the input, which decides among equal keys: each of 0,
  // 1, 2... is given once, from any thread and roughly in order. A call never waits for an earlier
  // position.
  virtual void Append(uint64_t position, const Batch& rows, const RowChanges& changes) = 0;
  void Append(uint64_t position, const Batch& rows) { Append(position, rows, RowChanges()); }
};

// Deletes rows by where they are stored, on any model, and leaves no tombstones. The commit throws
// Error(kConflict) if another writer deleted one of them first. A compaction is no such change.
class RowRemover {
 public:
  virtual ~RowRemover() = default;

  // The table with one more column, the last: a hidden BIGINT that tells where each row is.
  // A scan may return that column, but not filter on it.
  virtual std::shared_ptr<const TableSnapshot> table() const = 0;
  // Takes values of that column, from any thread. A row may be given more than once.
  virtual void Remove(const Column& positions) = 0;
  virtual uint64_t rows_removed() const = 0;
};

// What a committed load left under its label.
struct LabelRecord {
  std::string fingerprint;  // Of the load's input.
  uint64_t version = 0;
};

struct CommitResult {
  uint64_t version = 0;
  uint64_t rows_written = 0;
  uint64_t rows_superseded = 0;  // Written, but lost to a later row or a higher sequence.
  // Set when another writer committed this transaction's label first. Nothing was stored.
  std::optional<LabelRecord> label_taken;
};

// Changes that become visible together, as one version, or not at all. Destroying it uncommitted
// removes its files. Names are checked against snapshot() at once (kNotFound, kAlreadyExists) and
// again by the commit (kConflict). One thread drives it; only TableWriter::Append is concurrent.
class Transaction {
 public:
  virtual ~Transaction() = default;

  // The version that it began on, without its own changes.
  virtual std::shared_ptr<const Snapshot> snapshot() const = 0;
  // That version with its changes so far. Ends the statement, and stores the rows that it holds.
  // The result must not be read after the commit.
  virtual std::shared_ptr<const Snapshot> ReadOwnWrites() = 0;
  // Keeps other writers from the table until the transaction ends, and moves snapshot() to the
  // latest version. REQUIRES: nothing was changed yet.
  virtual void LockTable(const TableName& name) = 0;

  virtual void CreateDatabase(const std::string& name) = 0;
  virtual void DropDatabase(const std::string& name) = 0;  // With its tables and views.
  virtual void CreateTable(const TableName& name, TableSchema schema) = 0;
  virtual void DropTable(const TableName& name) = 0;
  virtual void CreateView(const TableName& name, ViewDefinition view, bool replace) = 0;
  virtual void DropView(const TableName& name) = 0;

  // Appends, or upserts on a keyed table. The table may be one that this transaction created.
  // Asking again with equal options gives the same writer. It takes rows until the statement ends,
  // or the table is changed in another way. Changes to one table apply in the order of these calls.
  virtual TableWriter& Write(const TableName& name, const WriteOptions& options = {}) = 0;
  // REQUIRES: `table`, which may be some of its partitions, is as ReadOwnWrites() now gives it.
  virtual RowRemover& Remove(std::shared_ptr<const TableSnapshot> table) = 0;
  // The next Write counts positions from 0 again, and its rows come after all earlier ones.
  virtual void EndStatement() = 0;

  // Labels belong to a table and last 400 days.
  virtual std::optional<LabelRecord> FindLabel(const TableName& name,
                                               const std::string& label) const = 0;
  virtual void SetLabel(const TableName& name, const std::string& label,
                        std::string fingerprint) = 0;

  // Returns once the changes are durable. After any Error but kUnknownOutcome, nothing changed.
  virtual CommitResult Commit() = 0;
};

}  // namespace stele
