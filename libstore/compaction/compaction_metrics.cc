#include "libstore/compaction/compaction_metrics.h"

#include <fmt/core.h>

#include <algorithm>

namespace stele {
namespace {

std::string LabelValue(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '\\' || c == '"' || c == '\n') escaped += '\\';
    escaped += c == '\n' ? 'n' : c;
  }
  return escaped;
}

}  // namespace

std::string MetricHeading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP stele_{0} {2}\n# TYPE stele_{0} {1}\n", name, type, help);
}

void CompactionMetrics::NoteBacklog(std::span<const CompactionTask> tasks) {
  const std::lock_guard lock(mutex_);
  backlog_.clear();
  for (const CompactionTask& task : tasks) {
    Backlog& table = backlog_[task.table.ToString()];
    ++table.tablets;
    table.bytes += task.bytes;
    table.max_score = std::max(table.max_score, task.score);
  }
}

void CompactionMetrics::NoteOutcome(const CompactionTask& task) {
  const std::lock_guard lock(mutex_);
  if (task.outcome != CompactionTask::Outcome::kDone) {
    ++skipped_;
    return;
  }
  ++done_[task.kind];
  bytes_read_ += task.bytes;
  bytes_written_ += task.bytes_written;
  rows_dropped_ += task.rows_dropped;
}

void CompactionMetrics::NoteFailure() {
  const std::lock_guard lock(mutex_);
  ++failures_;
}

std::string CompactionMetrics::Text(bool names_tables) const {
  const std::lock_guard lock(mutex_);
  std::string text = MetricHeading("compactions_total", "counter", "Merges committed.");
  for (const auto kind :
       {CompactionKind::kCumulative, CompactionKind::kBase, CompactionKind::kFull}) {
    text += fmt::format("stele_compactions_total{{kind=\"{}\"}} {}\n", CompactionKindName(kind),
                        done_.contains(kind) ? done_.at(kind) : 0);
  }
  const auto counter = [&](std::string_view name, std::string_view help, uint64_t value) {
    text += MetricHeading(name, "counter", help) + fmt::format("stele_{} {}\n", name, value);
  };
  counter("compactions_skipped_total", "Merges left to another compactor or overtaken.", skipped_);
  counter("compaction_failures_total", "Steps that failed.", failures_);
  counter("compaction_read_bytes_total", "Bytes of the rowsets merged.", bytes_read_);
  counter("compaction_written_bytes_total", "Bytes of the rowsets made.", bytes_written_);
  counter("compaction_dropped_rows_total", "Dead rows removed.", rows_dropped_);
  Backlog total;
  for (const auto& [table, backlog] : backlog_) {
    total = {total.tablets + backlog.tablets, total.bytes + backlog.bytes,
             std::max(total.max_score, backlog.max_score)};
  }
  const auto gauge = [&](std::string_view name, std::string_view help, uint64_t Backlog::*field) {
    text += MetricHeading(name, "gauge", help);
    if (!names_tables) {
      text += fmt::format("stele_{} {}\n", name, total.*field);
      return;
    }
    for (const auto& [table, backlog] : backlog_) {
      text += fmt::format("stele_{}{{table=\"{}\"}} {}\n", name, LabelValue(table), backlog.*field);
    }
  };
  gauge("compaction_backlog_tablets", "Tablets that wait for a merge.", &Backlog::tablets);
  gauge("compaction_backlog_bytes", "Bytes that wait for a merge.", &Backlog::bytes);
  gauge("compaction_max_score", "The highest score among them.", &Backlog::max_score);
  return text;
}

}  // namespace stele
