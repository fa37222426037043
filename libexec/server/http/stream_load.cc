#include "libexec/server/http/stream_load.h"

#include <chrono>
#include <utility>

#include "libexec/formats/json_array.h"
#include "libexec/formats/json_text.h"
#include "libexec/load/reject_log.h"
#include "libexec/server/http/header_terms.h"
#include "libexec/server/http/stream_load_headers.h"
#include "libstore/base/error.h"
#include "libstore/catalog/catalog.h"

namespace stele {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kSuccess = "Success";
constexpr std::string_view kLabelTaken = "Label Already Exists";
constexpr std::string_view kFail = "Fail";

// Counts the bytes as the client sent them, and the time that they took to come.
class MeteredBody final : public ByteSource {
 public:
  MeteredBody(std::unique_ptr<ByteSource> body, uint64_t& bytes, Clock::duration& time)
      : ByteSource(body->name()), body_(std::move(body)), bytes_(bytes), time_(time) {}

  size_t Read(std::span<char> target) override {
    const Clock::time_point start = Clock::now();
    const size_t count = body_->Read(target);
    bytes_ += count;
    time_ += Clock::now() - start;
    return count;
  }

 private:
  const std::unique_ptr<ByteSource> body_;
  uint64_t& bytes_;
  Clock::duration& time_;
};

class StreamLoader {
 public:
  StreamLoader(Store& store, const HttpRequest& request) : store_(store), request_(request) {}

  void Run(const TableName& table, StreamLoadMetrics& metrics, ErrorLogs& logs) {
    try {
      LoadBody(table);
    } catch (const Error& error) {
      NoteFailure(error);
    }
    ++(status_ == kSuccess      ? metrics.succeeded
       : status_ == kLabelTaken ? metrics.repeated
                                : metrics.failed);
    metrics.rows += rows_loaded();
    if (bad_rows_.empty()) return;
    error_url_ = fmt::format("{}{}?file={}", request_.origin, ErrorLogs::kPath,
                             logs.Add(std::move(bad_rows_)));
  }

  std::string Report() const {
    const auto milliseconds = [](Clock::duration time) {
      return std::chrono::floor<std::chrono::milliseconds>(time).count();
    };
    const Clock::time_point end = Clock::now();
    const Clock::time_point planned = planned_.value_or(end);
    JsonObject json;
    json.Add("TxnId", result_.version ? static_cast<int64_t>(*result_.version) : -1)
        .Add("Label", HeaderOr("label", fmt::format("{:016x}", RandomId())))
        .Add("Comment", HeaderOr("comment", ""))
        .Add("TwoPhaseCommit", "false")
        .Add("Status", status_);
    if (status_ == kLabelTaken) json.Add("ExistingJobStatus", "FINISHED");
    json.Add("Message", message_)
        .Add("NumberTotalRows", result_.rows_read)
        .Add("NumberLoadedRows", rows_loaded())
        .Add("NumberFilteredRows", result_.rows_rejected)
        .Add("NumberUnselectedRows", result_.rows_unselected)
        .Add("LoadBytes", bytes_)
        .Add("LoadTimeMs", milliseconds(end - start_))
        .Add("BeginTxnTimeMs", 0)
        .Add("StreamLoadPutTimeMs", milliseconds(planned - start_))
        .Add("StreamLoadPlanTimeMs", milliseconds(planned - start_))
        .Add("ReadDataTimeMs", milliseconds(reading_))
        .Add("WriteDataTimeMs", milliseconds(end - planned))
        .Add("CommitAndPublishTimeMs", 0);
    if (!error_url_.empty()) json.Add("ErrorURL", error_url_);
    if (error_code_) json.Add("ErrorCode", ErrorCodeName(*error_code_));
    if (!result_.warnings.empty()) json.AddJson("Warnings", JsonArrayOfStrings(result_.warnings));
    return json.Text() + "\n";
  }

 private:
  uint64_t rows_loaded() const { return status_ == kSuccess ? result_.rows_loaded() : 0; }

  std::string HeaderOr(std::string_view name, const std::string& fallback) const {
    const auto found = request_.headers.find(name);
    return found != request_.headers.end() && !found->second.empty() ? found->second : fallback;
  }

  void LoadBody(const TableName& table) {
    load_ = ReadStreamLoadHeaders(request_.headers, *store_.Read()->GetTable(table));
    request_.set_timeout(load_.timeout);
    load_.request.open_input = [this] {
      return load_.decode(std::make_unique<MeteredBody>(request_.open_body(), bytes_, reading_));
    };
    // Otherwise the first bad row ends the load.
    if (load_.request.max_filter_ratio > 0) {
      load_.request.save_rejected = [this](RejectLog& rejected) { KeepBadRows(rejected); };
    }
    planned_ = Clock::now();
    result_ = Load(store_, load_.request, progress_);
    for (std::string& warning : result_.warnings) warning = Explained(warning);
    if (result_.status != LoadStatus::kDuplicate) return;
    status_ = kLabelTaken;
    message_ = fmt::format("the label was committed as version {}, with this same input",
                           result_.version.value());
  }

  void KeepBadRows(RejectLog& rejected) {
    result_.rows_rejected = rejected.count();
    rejected.Write([&](std::string_view lines) {
      bad_rows_ += lines.substr(0, ErrorLogs::kMostBytesEach - bad_rows_.size());
    });
    bad_rows_.resize(bad_rows_.rfind('\n') + 1);
  }

  void NoteFailure(const Error& error) {
    const bool is_label_taken = error.code() == ErrorCode::kAlreadyExists && load_.request.label;
    status_ = is_label_taken ? kLabelTaken : kFail;
    message_ = Explained(error.what());
    error_code_ = error.code();
    if (is_label_taken) return;
    result_.rows_read = progress_.rows;
    if (error.code() != ErrorCode::kBadInput || result_.rows_read == 0) return;
    if (result_.rows_rejected == 0) {
      result_.rows_rejected = 1;
      bad_rows_ = JsonObject().Add("reason", message_).Text() + "\n";
    }
    if (load_.wants_bad_values) {
      message_ += ". Header strict_mode: false is not supported for input with bad rows";
    }
  }

  std::string Explained(std::string message) const {
    constexpr std::string_view kNoKey = "none of the row's keys names a column";
    if (const size_t at = message.find(kNoKey); load_.selects_json && at != message.npos) {
      message.replace(at, kNoKey.size(),
                      "the row is broken, or json_root and jsonpaths match nothing in it");
    }
    return InHeaderTerms(std::move(message));
  }

  Store& store_;
  const HttpRequest& request_;
  const Clock::time_point start_ = Clock::now();
  std::optional<Clock::time_point> planned_;
  StreamLoad load_;
  LoadProgress progress_;
  uint64_t bytes_ = 0;
  Clock::duration reading_{};

  std::string_view status_ = kSuccess;
  std::string message_ = "OK";
  std::optional<ErrorCode> error_code_;
  LoadResult result_;
  std::string bad_rows_;
  std::string error_url_;
};

}  // namespace

HttpResponse RunStreamLoad(Store& store, const TableName& table, const HttpRequest& request,
                           StreamLoadMetrics& metrics, ErrorLogs& logs) {
  StreamLoader loader(store, request);
  loader.Run(table, metrics, logs);
  return {200, "application/json", loader.Report()};
}

HttpResponse RefuseStreamLoad(int status, const std::string& reason) {
  return {status, "application/json",
          JsonObject().Add("Status", kFail).Add("Message", reason).Text() + "\n"};
}

}  // namespace stele
