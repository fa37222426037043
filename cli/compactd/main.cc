#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>

#include "cli/common/output.h"
#include "cli/common/progress.h"
#include "cli/common/quantities.h"
#include "cli/common/tool.h"
#include "libstore/base/cancellation.h"
#include "libstore/base/names.h"
#include "libstore/compaction/compaction_rounds.h"

namespace stele {
namespace {

using Clock = std::chrono::steady_clock;
using Outcome = CompactionTask::Outcome;

constinit std::atomic<bool> asked_to_stop{false};

struct Request {
  std::vector<TableName> tables;
  CompactionOptions options;
  bool once = false;
  bool dry_run = false;
  bool purge_history = false;
  std::chrono::milliseconds interval{1000};
  std::optional<std::string> metrics_file;
};

JsonObject TaskJson(const CompactionTask& task) {
  JsonObject json;
  json.Add("table", task.table.ToString())
      .Add("tablet_id", task.tablet_id)
      .Add("status", task.outcome == Outcome::kDone ? "done" : "planned")
      .Add("kind", CompactionKindName(task.kind))
      .Add("reason", task.reason)
      .Add("score", task.score)
      .Add("rowsets", task.rowsets)
      .Add("first_version", task.first_version)
      .Add("last_version", task.last_version)
      .Add("bytes", task.bytes);
  if (task.outcome == Outcome::kDone) {
    json.Add("bytes_written", task.bytes_written).Add("rows_dropped", task.rows_dropped);
  }
  return json;
}

std::string TaskText(const CompactionTask& task) {
  const std::string result =
      task.outcome == Outcome::kDone ? " into " + FormatSize(task.bytes_written) : "";
  return fmt::format("{} tablet {}, score {}: {} merge of versions {}-{} ({}){}; {}",
                     QuoteForMessage(task.table.ToString()), task.tablet_id, task.score,
                     CompactionKindName(task.kind), task.first_version, task.last_version,
                     FormatSize(task.bytes), result, task.reason);
}

class Service {
 public:
  Service(const Tool& tool, const Request& request)
      : tool_(tool),
        request_(request),
        store_(tool.OpenStore()),
        rounds_(*store_, request.tables, request.options, Hooks()) {}

  void Explain() {
    for (const CompactionTask& task : rounds_.compactor().Plan(request_.tables)) Report(task);
    Conclude();
  }

  // A merge may make another due, but writers must not keep this going for ever.
  void RunOnce() {
    const int most_rounds = request_.options.eagerness == Eagerness::kFull ? 1 : 4;
    for (int round = 0; round < most_rounds && RunRound(); ++round) {
    }
    Tidy();
    Conclude();
  }

  void RunUntilStopped() {
    std::signal(SIGTERM, [](int) { asked_to_stop = true; });
    Compactor& compactor = rounds_.compactor();
    compactor.Plan(request_.tables);  // A missing database or table is an error at the start.
    const Hold announced = request_.tables.empty() ? compactor.Announce() : nullptr;
    while (!asked_to_stop) {
      bool merged = false;
      rounds_.Attempt([&] {
        merged = RunRound();
        Tidy();
      });
      const Clock::time_point wake = Clock::now() + request_.interval;
      while (!merged && !asked_to_stop && Clock::now() < wake) {
        ThrowIfCancelled();
        std::this_thread::sleep_until(std::min(wake, Clock::now() + std::chrono::milliseconds(50)));
      }
    }
  }

 private:
  RoundHooks Hooks() {
    RoundHooks hooks;
    hooks.on_progress = [this](size_t done, size_t tasks) {
      tasks_done_ = done;
      tasks_ = tasks;
      WriteMetrics();
    };
    hooks.on_merged = [this](const CompactionTask& task) { Report(task); };
    if (request_.once) return hooks;
    // One damaged tablet or a full disk must not stop a compactor that is meant to keep running.
    hooks.on_failure = [this](const Error& error) {
      tool_.PrintWarning(error.what());
      if (tool_.json()) WriteStdout(JsonObject().Add("error", ErrorJson(error)).Text() + "\n");
    };
    return hooks;
  }

  // Returns whether it merged anything.
  bool RunRound() {
    rounds_.KeepPartitions();
    const Progress shown(tool_, [this] {
      return fmt::format("{} of {} tablets", tasks_done_.load(), tasks_.load());
    });
    return rounds_.Merge(asked_to_stop);
  }

  void Tidy() {
    rounds_.Expire(request_.purge_history);
    store_->Collect();
    WriteMetrics();
  }

  void WriteMetrics() const {
    if (!request_.metrics_file) return;
    OutputFile file(*request_.metrics_file);
    file.Write(rounds_.metrics().Text());
    file.Commit();
  }

  void Report(const CompactionTask& task) {
    ++reported_;
    if (tool_.json() && (request_.once || request_.dry_run)) {
      json_tasks_ += (json_tasks_.empty() ? "" : ",") + TaskJson(task).Text();
    } else if (tool_.json()) {
      WriteStdout(TaskJson(task).Text() + "\n");
    } else if (request_.dry_run) {
      WriteStdout(TaskText(task) + "\n");
    } else {
      tool_.PrintSummary(TaskText(task));
    }
  }

  void Conclude() const {
    if (tool_.json()) {
      WriteStdout("[" + json_tasks_ + "]\n");
    } else if (reported_ == 0) {
      tool_.PrintSummary("No tablet needs a merge.");
    }
  }

  const Tool& tool_;
  const Request& request_;
  const std::shared_ptr<Store> store_;
  CompactionRounds rounds_;
  std::atomic<size_t> tasks_done_{0};
  std::atomic<size_t> tasks_{0};
  size_t reported_ = 0;
  std::string json_tasks_;
};

void DeclareOptions(Tool& tool, Request& request) {
  const auto set_full = [&request] {
    request.options.eagerness = Eagerness::kFull;
    request.once = true;
  };
  tool.AddOperand(
      "TABLE", [&](const std::string& name) { request.tables.push_back(TableName::Parse(name)); },
      Command::Count::kAny);
  tool.AddFlag("--once", request.once, "do what the policy wants, remove retired files, and exit");
  tool.AddFlag("--full", set_full, "leave one rowset per tablet and no dead rows; implies --once");
  tool.AddFlag(
      "--purge-tombstones",
      [&request, set_full] {
        set_full();
        request.options.purge_tombstones = true;
      },
      "also forget deleted keys, so that a late event can revive one; implies --full");
  tool.AddFlag(
      "--purge-history", [&request] { request.purge_history = request.once = true; },
      "also drop the restore points, and dropped tables if no table is named; implies --once");
  tool.AddFlag("--dry-run", request.dry_run, "say what would be merged and why, and exit");
  tool.AddOption(
      "--max-rate", "SIZE_PER_S",
      [&](const std::string& size) { request.options.max_bytes_per_second = ParseSize(size); },
      "read at most this many stored bytes a second");
  tool.AddOption(
      "--interval", "T", [&](const std::string& time) { request.interval = ParseDuration(time); },
      "wait this long when nothing is due (default: 1s)");
  tool.AddOption("--metrics-file", "F", request.metrics_file,
                 "keep Prometheus metrics in this file");
}

}  // namespace
}  // namespace stele

int main(int argc, char** argv) {
  using namespace stele;
  Tool tool("compactd", "merge rowsets and reclaim space",
            "  compactd --max-rate 50M --metrics-file compactd.prom\n"
            "  compactd --dry-run orders\n"
            "  compactd --full\n");
  Request request;
  DeclareOptions(tool, request);
  tool.Main(argc, argv, [&] {
    Service service(tool, request);
    if (request.dry_run) {
      service.Explain();
    } else if (request.once) {
      service.RunOnce();
    } else {
      service.RunUntilStopped();
    }
    return ExitStatus::kDone;
  });
}
