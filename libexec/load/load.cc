#include "libexec/load/load.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <span>
#include <system_error>
#include <utility>

#include "libexec/expr/statement_clock.h"
#include "libexec/formats/parquet/input.h"
#include "libexec/load/changes/change_batch.h"
#include "libexec/load/changes/load_changes.h"
#include "libexec/load/fit_table.h"
#include "libexec/load/group_commit.h"
#include "libexec/load/load_inputs.h"
#include "libexec/load/new_table.h"
#include "libexec/load/overwrite_where.h"
#include "libexec/load/partition_check.h"
#include "libexec/load/reject_log.h"
#include "libexec/load/request_rules.h"
#include "libexec/load/row_mapping.h"
#include "libexec/load/staged_database.h"
#include "libexec/operators/computed_columns.h"
#include "libexec/views/synchronous.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/catalog/merge_condition.h"
#include "libstore/compaction/compactor.h"
#include "libstore/table/change_marks.h"
#include "libstore/table/plain_table.h"

namespace stele {
namespace {

// A creator may lose the directory, the database and the table, each to another.
constexpr int kCreateAttempts = 4;

// What the attempts at one load share.
struct LoadJob {
  const LoadRequest& request;
  LoadProgress& progress;
  const ColumnList list;
  LoadInputs inputs;
  bool found_no_table = false;
  bool has_changes = false;
};

// One attempt, in one transaction.
class Loader {
 public:
  Loader(Store& store, LoadJob& job)
      : store_(store),
        job_(job),
        request_(job.request),
        transaction_(BeginWrite(store)),
        rejected_(static_cast<bool>(request_.save_rejected)) {}

  LoadResult Run() {
    RequirePlainTable(*transaction_->snapshot(), request_.table);
    if (request_.label) {
      if (const auto earlier = transaction_->FindLabel(request_.table, *request_.label)) {
        return SettleLabel(request_, *earlier, job_.inputs.Fingerprint());
      }
    }
    PrepareTable();
    const TableSchema& schema = table_->schema();
    if (request_.partial) RequirePartialUpdates(schema, request_.table);
    if (request_.deletes) RequireDeletesByKey(schema, request_.table);
    mapping_.emplace(job_.list, Target(), now_micros_, [&](const std::vector<std::string>& names) {
      std::vector<DataType> types;
      for (const FoundColumn& field : job_.inputs.Fields(names))
        types.push_back(field.guess.type());
      return types;
    });
    if (request_.csv.decimal_comma == true) {
      for (const std::string& field : mapping_->numbers_from_text()) {
        result_.warnings.push_back(fmt::format(
            "--decimal-comma does not reach field {}, since it is also used as text; a cast of "
            "text takes a point for the decimal mark",
            field));
      }
    }
    StartWrite();
    try {
      for (size_t input = 0; input < job_.inputs.size(); ++input) ReadInput(input);
    } catch (const Error&) {
      SaveRejected();
      throw;
    }
    SaveRejected();
    computed_->Finish();
    return Finish();
  }

 private:
  void Note(DefinitionChange change) {
    result_.ddl = std::move(change.sql);
    Warn(change.warnings);
  }

  void Warn(const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) {
      if (std::ranges::count(result_.warnings, warning) == 0) result_.warnings.push_back(warning);
    }
  }

  void WarnOnce(const ValueWarning& warning) {
    const std::optional<StreamBatch>& batch = request_.batch;
    if (!(batch ? batch->memory->warned : warned_).insert(warning.subject).second) return;
    result_.warnings.push_back(batch ? batch->Placed(warning.message) : warning.message);
  }

  const TableSchema& StoredSchema() {
    table_ = transaction_->snapshot()->GetTable(request_.table);
    return table_->schema();
  }

  void PrepareTable() {
    if (request_.create && !transaction_->snapshot()->FindTable(request_.table)) {
      job_.found_no_table = result_.created = true;
      Note(CreateTableFor(*transaction_, request_.table,
                          ColumnsToCreate(request_, job_.list, job_.inputs, result_.warnings),
                          {request_.key, request_.sequence}));
    } else {
      RequireSameKeys(StoredSchema(), request_);
      // The input may be readable only once, so no other writer may make the commit conflict.
      const bool needs_lock = !FindNewColumns().empty() || request_.overwrite_where;
      if (needs_lock && !request_.dry_run) transaction_->LockTable(request_.table);
      const std::vector<FoundColumn> added = FindNewColumns();
      added_columns_ = added.size();
      if (!added.empty()) Note(AddColumnsFor(*transaction_, request_.table, added));
    }
    table_ = transaction_->ReadOwnWrites()->GetTable(request_.table);
  }

  std::vector<FoundColumn> FindNewColumns() {
    if (!request_.add_new_columns) return {};
    return ColumnsToAdd(request_, StoredSchema(), job_.list, job_.inputs);
  }

  // A column that the load makes is NULL in the files and rows that lack it.
  InputTarget Target() const {
    InputTarget target = TargetFor(table_->schema(), request_, now_micros_);
    target.default_missing_columns |=
        job_.found_no_table && !request_.partial && job_.list.fields.empty();
    for (InputColumn& column : std::span(target.columns).last(added_columns_)) {
      column.may_be_kept = true;
    }
    return target;
  }

  void StartWrite() {
    const TableSchema& schema = table_->schema();
    WriteOptions options{.partitions = request_.partitions,
                         .temporary_partitions = request_.temporary_partitions,
                         .merge_condition = FindMergeCondition(schema, request_.merge_condition),
                         .refuse_new_keys = request_.refuse_new_keys};
    if (request_.overwrite) options.replace = WriteOptions::Replace::kAll;
    if (request_.overwrite_where) {
      overwritten_.emplace(table_, *request_.overwrite_where);
      if (!result_.created) overwritten_->RemoveStored(*transaction_);
    }
    writer_ = &transaction_->Write(request_.table, options);
    if (IsSmall()) writer_ = &small_.emplace(table_, options);
    computed_.emplace(*transaction_, table_,
                      ComputedColumns::Options{now_micros_, request_.partial, request_.dry_run});
    if (schema.partitioning.kind != Partitioning::Kind::kNone) {
      partitions_.emplace(table_, now_micros_, options);
    }
  }

  bool IsSmall() {
    return request_.may_share_commit && !Overwrites(request_) && !request_.dry_run &&
           !request_.is_streamed && result_.ddl.empty() && job_.inputs.size() == 1 &&
           job_.inputs.Input(0).Head().size() < LocalInput::kHeadBytes &&
           !LooksLikeParquet(job_.inputs.Input(0).Head());
  }

  // If it returns false, the load's own transaction has the rows.
  bool CommitSmall() {
    if (request_.label) small_->SetLabel(*request_.label, job_.inputs.Fingerprint());
    result_.version = CommitWithOthers(store_, *small_);
    if (result_.version) return true;
    uint64_t position = 0;
    small_->CopyTo(transaction_->Write(request_.table, small_->options()), position);
    return false;
  }

  bool goes_on_after_bad_rows() const {
    return request_.max_filter_ratio > 0 || request_.save_rejected;
  }

  void ReadInput(size_t input) {
    InputTarget target = mapping_->input();
    if (request_.adjust_fields) request_.adjust_fields(target);
    if (goes_on_after_bad_rows()) {
      target.reject = [&](RejectedRow row) {
        if (request_.batch) row.line += request_.batch->line_shift;
        rejected_.Add(input, row);
      };
    }
    const BatchSink sink = [&](uint64_t position, const InputBatch& rows) {
      PendingRows pending(rows);
      Prepare(pending);
      pending.ReportRejected([&](RejectedRow row) {
        if (!target.reject) throw Error(ErrorCode::kBadInput, DescribeRejection(row));
        target.reject(std::move(row));
      });
      if (overwritten_ && pending.rows.rows != 0) overwritten_->RequireInside(pending.rows);
      writer_->Append(earlier_batches_ + position, pending.rows, pending.changes);
      unselected_ += pending.unselected();
      job_.progress.rows += rows.rows;
    };
    InputSummary summary;
    try {
      job_.inputs.Read(input, target, sink, summary);
    } catch (const Error& error) {
      job_.progress.rows = result_.rows_read + summary.rows;  // Other threads had run ahead.
      if (request_.batch) throw Error(error.code(), request_.batch->Placed(error.what()));
      throw;
    }
    job_.progress.rows = result_.rows_read += summary.rows;
    earlier_batches_ += summary.batches;
    result_.header_lines = summary.header_lines;
    Warn(summary.warnings);
    for (const ValueWarning& warning : summary.value_warnings) WarnOnce(warning);
    if (request_.batch) request_.batch->memory->clues = std::move(summary.clues);
  }

  // Leaves the rows that the table can take, in its columns.
  void Prepare(PendingRows& pending) {
    if (request_.deletes) {
      pending.changes.deletes =
          Column::Repeat(Physical::kInt64, Value::Integer(1), pending.rows.rows);
    }
    mapping_->Apply(pending);
    if (!request_.partial && !request_.deletes) pending.changes.omitted.clear();
    pending.Run([&](Batch& rows, RowChanges& changes) { computed_->Fill(rows, changes); });
    if (partitions_) partitions_->RejectUnplaced(pending);
  }

  void SaveRejected() {
    if (request_.save_rejected) request_.save_rejected(rejected_);
  }

  LoadResult Finish() {
    result_.rows_rejected = rejected_.count();
    result_.rows_unselected = unselected_;
    rejected_.RequireAtMost(request_.max_filter_ratio, result_.rows_loaded());
    if (rejected_.count() != 0) result_.warnings.push_back(rejected_.Summary());
    if (result_.rows_read != request_.expected_rows.value_or(result_.rows_read)) {
      result_.status = LoadStatus::kWrongRowCount;
      return result_;
    }
    if (result_.rows_loaded() == 0 && Overwrites(request_) && !request_.allow_empty) {
      Fail(ErrorCode::kBadInput,
           "the input has no rows{}, so the overwrite would only delete; nothing was changed. Give "
           "--allow-empty if that is meant",
           result_.rows_read == 0 ? "" : " to load");
    }
    if (request_.dry_run) {
      transaction_->ReadOwnWrites();  // Meets the stored rows, as a commit would.
      return result_;
    }
    if (small_ && CommitSmall()) return result_;
    if (request_.label) {
      transaction_->SetLabel(request_.table, *request_.label, job_.inputs.Fingerprint());
    }
    if (request_.is_streamed) SkipRestorePoint(*transaction_, request_.table);
    const CommitResult commit = transaction_->Commit();
    if (commit.label_taken)
      return SettleLabel(request_, *commit.label_taken, job_.inputs.Fingerprint());
    result_.version = commit.version;
    result_.rows_superseded = commit.rows_superseded;
    return result_;
  }

  Store& store_;
  LoadJob& job_;
  const LoadRequest& request_;
  const int64_t now_micros_ = StatementClock::Now();
  std::unique_ptr<Transaction> transaction_;
  std::shared_ptr<const TableSnapshot> table_;
  size_t added_columns_ = 0;

  std::optional<RowMapping> mapping_;
  std::optional<ComputedColumns> computed_;
  std::optional<PartitionCheck> partitions_;
  std::optional<OverwrittenRows> overwritten_;
  std::optional<SmallWrite> small_;
  TableWriter* writer_ = nullptr;

  uint64_t earlier_batches_ = 0;
  std::atomic<uint64_t> unselected_{0};
  std::set<std::string> warned_;  // The subjects of ValueWarnings.
  RejectLog rejected_;
  LoadResult result_;
};

LoadResult LoadAndCompact(Store& store, LoadJob& job) {
  LoadResult result = job.has_changes ? LoadChanges(store, job.request, job.inputs, job.progress)
                                      : Loader(store, job).Run();
  if (auto warning = CompactAfterWrites(store)) result.warnings.push_back(*warning);
  return result;
}

LoadResult LoadOnce(Store& store, LoadJob& job) {
  std::error_code ignored;
  if (store.directory().empty() ||
      std::filesystem::symlink_status(store.directory(), ignored).type() !=
          std::filesystem::file_type::not_found) {
    return LoadAndCompact(store, job);
  }
  StagedDatabase staged(store.directory());
  LoadResult result = LoadAndCompact(*Store::Open(staged.directory()), job);
  if (result.version.value_or(0) != 0) staged.Publish();
  return result;
}

}  // namespace

LoadResult Load(Store& store, const LoadRequest& request, LoadProgress& progress) {
  const std::optional<bool> asks_for_changes = AsksForChanges(request);
  if (asks_for_changes == false) FindInputFormat(*request.format);
  CheckRequest(request);
  LoadJob job{request, progress, ColumnList::Parse(request.columns, request.where),
              LoadInputs(request, progress)};
  if (request.add_new_columns && !job.list.fields.empty()) {
    Fail(ErrorCode::kUsage, "--columns names every field, so --new-columns add has none to add");
  }
  if (!request.create && !store.Exists()) {
    Fail(ErrorCode::kNotFound,
         "there is no database at {}; check --db, or pass --create to make it and {}",
         store.directory(), request.into ? "its tables" : "table " + request.table.ToString());
  }
  job.has_changes =
      asks_for_changes ? *asks_for_changes : LooksLikeChanges(job.inputs.Input(0).Head());
  if (job.has_changes) CheckChangeRequest(request);
  for (int attempt = 1;; ++attempt) {
    try {
      return LoadOnce(store, job);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kConflict || !job.found_no_table ||
          attempt == kCreateAttempts) {
        throw;
      }
      progress.rows = 0;
    }
  }
}

}  // namespace stele
