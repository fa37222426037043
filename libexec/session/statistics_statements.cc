// ANALYZE, SET STATS, DROP STATS and their SHOW statements.
#include <algorithm>
#include <cmath>
#include <limits>

#include "libexec/plan/binder/caller.h"
#include "libexec/plan/binder/schema_names.h"
#include "libexec/session/statements.h"
#include "libexec/session/statistics_listings.h"
#include "libexec/session/statistics_text.h"
#include "libexec/sql/statistics_syntax.h"
#include "libstore/base/names.h"
#include "libstore/column/value_text.h"
#include "libstore/table/all_tables.h"
#include "libstore/table/analyze.h"

namespace stele {
namespace {

class StatisticsRunner {
 public:
  StatisticsRunner(const ast::StatisticsStatement& statement, const StatementContext& context)
      : statement_(statement), context_(context), snapshot_(context.scope.snapshot()) {
    if (statement.table.name.empty()) return;
    table_ = WithPlace(context.text, statement.table.offset, [&] {
      return snapshot_->GetTable(ResolveName(statement.table, context.scope));
    });
    columns_ = FindColumns(context.text, table_->schema(), statement.columns);
  }

  StatementResult Run() const {
    switch (statement_.kind) {
      case Kind::kAnalyzeTable:
        Analyze(*table_);
        break;
      case Kind::kAnalyzeDatabase:
        AnalyzeDatabase();
        break;
      case Kind::kDropHistogram:
        DropDistributions(context_.store, *table_, columns_);
        break;
      case Kind::kDropStats:
        DropStatistics(context_.store, *table_, columns_);
        break;
      case Kind::kSetColumnStats:
        SetColumnStatistics(context_.store, *table_, columns_[0],
                            BindColumnStats(context_.text, statement_.properties,
                                            table_->schema().columns[columns_[0]].type));
        break;
      case Kind::kSetTableStats: {
        const RowCounts counts = BindTableStats(context_.text, statement_.properties);
        SetRowCounts(context_.store, *table_, counts.rows, counts.partition_rows);
        break;
      }
      default:
        return {.returned_rows = true, .rows = Listing().WriteTo(context_.results)};
    }
    return {};
  }

 private:
  using Kind = ast::StatisticsStatement::Kind;

  ResultTable Listing() const {
    switch (statement_.kind) {
      case Kind::kShowTableStats:
        return ShowTableStats(*table_);
      case Kind::kShowColumnStats:
        return ShowColumnStats(*table_, columns_);
      case Kind::kShowAnalyze:
        return ShowAnalyze(table_ ? TableSnapshots{table_} : VisibleTables(), statement_.job_id);
      case Kind::kShowAnalyzeStatus:
        return ShowAnalyzeStatus(VisibleTables());
      case Kind::kShowStatsMeta:
        return ShowStatsMeta(VisibleTables());
      case Kind::kShowHistogramMeta:
        return ShowHistogramMeta(VisibleTables());
      default:
        return ShowAnalyzeJobs();
    }
  }

  TableSnapshots VisibleTables() const {
    TableSnapshots tables = AllTables(*snapshot_);
    std::erase_if(tables, [](const auto& table) { return !CallerMaySee(table->name().database); });
    return tables;
  }

  void AnalyzeDatabase() const {
    const std::string& database = statement_.table.database;
    const std::vector<TableListing> tables = WithPlace(
        context_.text, statement_.table.offset, [&] { return snapshot_->ListTables(database); });
    for (const TableListing& listed : tables) {
      if (!listed.is_view) Analyze(*snapshot_->GetTable({database, listed.name}));
    }
  }

  void Analyze(const TableSnapshot& table) const {
    for (size_t i = 0; i < columns_.size(); ++i) {
      const DataType type = table.schema().columns[columns_[i]].type;
      if (!type.is_opaque()) continue;
      FailAt(context_.text, statement_.columns[i].offset, ErrorCode::kInvalid,
             fmt::format("a {} column cannot be analyzed", ToString(type)));
    }
    AnalyzeTable(context_.store, table, OptionsFor(table.live_rows()));
  }

  AnalyzeOptions OptionsFor(uint64_t rows) const {
    AnalyzeOptions options{.columns = columns_, .full = !statement_.sampled};
    const auto sample_part = [&](double part) {
      options.sample_rows = static_cast<uint64_t>(std::ceil(static_cast<double>(rows) * part));
    };
    const auto apply = [&](const std::string& name, const ast::Property& property) {
      if (name == "histogram_mcv_size") {
        options.common_values = static_cast<uint32_t>(PropertyCount(property, 0, kMaxCommonValues));
      } else if (name == "histogram_sample_ratio") {
        sample_part(RatioOf(property));
      } else {
        options.sample_rows = PropertyCount(property, 1, std::numeric_limits<int64_t>::max());
      }
    };
    ForEachProperty(
        context_.text, statement_.properties,
        {"statistic_sample_collect_rows", "histogram_mcv_size", "histogram_sample_ratio"}, apply);
    if (statement_.sample_percent)
      sample_part(static_cast<double>(*statement_.sample_percent) / 100);
    if (statement_.sample_rows) options.sample_rows = *statement_.sample_rows;
    if (statement_.buckets > kMaxHistogramBuckets) {
      Fail(ErrorCode::kLimitExceeded, "a histogram has at most {} buckets, not {}",
           kMaxHistogramBuckets, *statement_.buckets);
    }
    if (statement_.buckets) options.buckets = static_cast<uint32_t>(*statement_.buckets);
    return options;
  }

  static double RatioOf(const ast::Property& property) {
    const std::optional<Value> ratio = ParseValue(property.value, DataType::Double());
    if (!ratio || !(ratio->real() > 0 && ratio->real() <= 1)) {
      Fail(ErrorCode::kInvalid, "{} is above 0 and at most 1, not {}", property.name.text,
           QuoteForMessage(property.value));
    }
    return ratio->real();
  }

  const ast::StatisticsStatement& statement_;
  const StatementContext& context_;
  const std::shared_ptr<const Snapshot> snapshot_;
  std::shared_ptr<const TableSnapshot> table_;  // Null when the statement names none.
  std::vector<size_t> columns_;
};

}  // namespace

StatementResult Execute(const std::shared_ptr<const ast::StatisticsStatement>& statement,
                        const StatementContext& context) {
  return StatisticsRunner(*statement, context).Run();
}

}  // namespace stele
