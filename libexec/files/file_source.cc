#include "libexec/files/file_source.h"

#include <algorithm>
#include <exception>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "libexec/files/file_confinement.h"
#include "libexec/formats/local_input.h"
#include "libexec/plan/binder/caller.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

constexpr double kBytesPerValue = 8;

// The columns of large files, so that a session surveys each only once.
class SurveyCache {
 public:
  static SurveyCache& Instance() {
    static SurveyCache cache;
    return cache;
  }

  template <typename Find>
  FoundInput Get(const std::string& call, const FileIdentity& file, const Find& find) {
    // A small file can be written again within one tick of its clock.
    if (file.size < kSmallestBytes) return find();
    const std::pair key(call, file);
    std::unique_lock lock(mutex_);
    if (const auto known = columns_.find(key); known != columns_.end()) return known->second;
    lock.unlock();
    FoundInput found = find();
    lock.lock();
    if (columns_.size() == kMostFiles) columns_.clear();
    return columns_[key] = std::move(found);
  }

 private:
  static constexpr uint64_t kSmallestBytes = 4 << 20;
  static constexpr size_t kMostFiles = 1024;

  std::mutex mutex_;
  std::map<std::pair<std::string, FileIdentity>, FoundInput> columns_;
};

std::string DirectoryOfNewCall() {
  if (const Caller* const caller = Caller::Current()) caller->CheckFiles();
  return FilesDirectory();
}

// Ends a reader that has no other way to stop.
struct NoMoreRowsWanted {};

template <typename Work>
auto InTermsOfSql(const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.code() == ErrorCode::kUsage ? ErrorCode::kInvalid : error.code(),
                WithArgumentNames(error.what()));
  }
}

}  // namespace

FileRowSource::FileRowSource(FileCall call)
    : call_(std::move(call)),
      directory_(DirectoryOfNewCall()),
      files_(MatchFiles(call_.patterns, directory_, unmatched_)),
      columns_(call_.columns) {
  RequireFiles();
  if (!columns_.empty()) return;
  found_ = InTermsOfSql([&] { return Survey(); });
  found_->RefuseOnlyBadRows();
  for (FoundColumn found : found_->columns()) {
    found.guess.LeaveRoom();
    ColumnSchema& column = columns_.emplace_back();
    column.name = found.name;
    column.type = found.guess.stated_type();
  }
  if (columns_.empty()) {
    Fail(ErrorCode::kBadInput,
         "{} has no columns; give them, as in columns = 'id INT, name STRING'", files_[0].path);
  }
}

FileRowSource::FileRowSource(FileCall call, const ViewSourceRecord& pinned)
    : call_(std::move(call)),
      directory_(pinned.directory),
      files_(MatchFiles(call_.patterns, directory_, unmatched_)),
      columns_(ParseFileColumns(pinned.columns)) {}

void FileRowSource::RequireFiles() const {
  if (unmatched_.empty()) return;
  Fail(ErrorCode::kNotFound, "no regular file matches {}{}", QuoteForMessage(unmatched_),
       unmatched_.starts_with('/') ? "" : " in " + directory_);
}

std::string FileRowSource::Describe() const {
  return fmt::format("{}, {} file{}", call_.text, files_.size(), files_.size() == 1 ? "" : "s");
}

double FileRowSource::estimated_rows() const {
  double bytes = 0;
  for (const FileIdentity& file : files_) bytes += static_cast<double>(file.size);
  return std::max(1.0, bytes / kBytesPerValue / static_cast<double>(columns_.size()));
}

std::vector<std::string> FileRowSource::Doubts() const {
  if (!found_) return {};
  std::vector<std::string> doubts = found_->Doubts();
  for (std::string& doubt : doubts) doubt = WithArgumentNames(std::move(doubt));
  return doubts;
}

FoundInput FileRowSource::FindColumnsOf(const FileIdentity& file) const {
  return SurveyCache::Instance().Get(call_.text, file, [&] {
    LocalInput input(file.path, {.encoding = call_.encoding});
    return FindInputFormat(call_.format).find_columns(input, call_.options);
  });
}

std::shared_ptr<const FoundColumns> FileRowSource::Survey() const {
  const auto found = std::make_shared<FoundColumns>(FoundColumns::Purpose::kQuery);
  for (const FileIdentity& file : files_) found->Add(file.path, FindColumnsOf(file));
  return found;
}

void FileRowSource::RequireFit(const FoundColumns& found, const ScanSpec& spec) const {
  if (found.columns().empty()) return;
  for (const size_t c : spec.columns) {
    const ColumnSchema& column = columns_[c];
    const std::optional<size_t> position = found.Find(column.name);
    if (!position) {
      Fail(ErrorCode::kBadInput,
           "{} no longer has a column {}; mend the files, or create the view again", call_.text,
           QuoteForMessage(column.name));
    }
    // Only a number or a time can be read without an error and yet lose something.
    const TypeGuess& now = found.columns()[*position].guess;
    const bool is_exact = column.type.is_integer() || column.type.is_decimal();
    const bool is_lossy = is_exact && !now.type().is_integer() && !now.type().is_decimal();
    const bool has_scale = is_exact || column.type.is_temporal();
    if (now.is_empty() || !(is_lossy || (has_scale && now.type().scale > column.type.scale))) {
      continue;
    }
    Fail(ErrorCode::kBadInput,
         "column {} of {} was {} when the view was created, and now needs {}; mend the files, or "
         "create the view again",
         QuoteForMessage(column.name), call_.text, ToString(column.type), ToString(now.type()));
  }
}

InputTarget FileRowSource::TargetOf(const ScanSpec& spec) const {
  InputTarget target;
  target.ignore_new_columns = true;
  target.default_missing_columns = call_.columns.empty() || call_.format == "json";
  target.filters = &spec;
  for (const ColumnSchema& column : columns_) {
    target.columns.push_back(
        {.name = column.name, .type = column.type, .fallback = Value(), .is_unused = true});
  }
  for (const size_t c : spec.columns) target.columns[c].is_unused = false;
  return target;
}

void FileRowSource::Stream(const ScanSpec& spec, const Push& push) const {
  RequireFiles();
  std::shared_ptr<const FoundColumns> found = found_;
  if (!found && call_.columns.empty()) RequireFit(*(found = Survey()), spec);
  const InputFormat& format = FindInputFormat(call_.format);
  const InputTarget target = TargetOf(spec);
  uint64_t earlier_batches = 0;
  const BatchSink sink = [&](uint64_t position, const InputBatch& rows) {
    Batch wanted{{}, rows.rows};
    for (size_t i = 0; rows.rows != 0 && i < spec.columns.size(); ++i) {
      wanted.columns.push_back(rows.columns[spec.columns[i]]);
    }
    if (!push(earlier_batches + position, std::move(wanted))) throw NoMoreRowsWanted();
  };
  for (size_t number = 0; number < files_.size(); ++number) {
    LocalInput input(files_[number].path, {.encoding = call_.encoding});
    InputSummary summary;
    if (found) {
      found->Read(number, format, input, target, call_.options, sink, summary);
    } else {
      format.read(input, target, call_.options, sink, summary);
    }
    earlier_batches += summary.batches;
  }
}

bool FileRowSource::Read(const ScanSpec& spec,
                         const std::function<bool(const Morsels&)>& run) const {
  Morsels morsels;
  morsels.stream = [&](const Push& push) {
    // A thread that is merely told to stop must not hide the error of the one that stopped it.
    std::mutex mutex;
    std::exception_ptr failure;
    const Push watched = [&](uint64_t position, Batch rows) {
      try {
        return push(position, std::move(rows));
      } catch (...) {
        const std::lock_guard lock(mutex);
        if (!failure) failure = std::current_exception();
        return false;
      }
    };
    try {
      InTermsOfSql([&] { Stream(spec, watched); });
    } catch (const NoMoreRowsWanted&) {
      if (failure) std::rethrow_exception(failure);
    }
  };
  return run(morsels);
}

std::shared_ptr<const RowSource> OpenFiles(const SourceCall& call) {
  return std::make_shared<FileRowSource>(FileCall(call));
}

}  // namespace stele
