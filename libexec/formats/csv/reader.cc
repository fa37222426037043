#include "libexec/formats/csv/reader.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <numeric>

#include "libexec/formats/csv/converter.h"
#include "libstore/base/cancellation.h"
#include "libstore/base/error.h"
#include "libstore/base/threads.h"

namespace stele {
namespace {

// Threads take turns to read a chunk, which each then parses while it is still in its cache.
class ParallelReader {
 public:
  ParallelReader(ByteSource& source, const InputTarget& target, const CsvOptions& options)
      : target_(target),
        options_(options),
        chunker_(source, options.chunk_bytes),
        layout_(ReadCsvLayout(chunker_, target, options)) {}

  void Read(const BatchSink& sink, InputSummary& summary) {
    const size_t small_input_bytes = options_.chunk_bytes / 4;
    const bool small = chunker_.PeekBytes(small_input_bytes).size() < small_input_bytes;
    ParallelFor(small ? 1 : ThreadCount(), [&](size_t) { Work(sink); });
    summary.batches = chunk_rows_.size();
    summary.warnings = layout_.warnings;
    for (const size_t column : layout_.field_columns) {
      if (column >= target_.columns.size() || !target_.columns[column].is_generated) continue;
      summary.warnings.push_back(
          fmt::format("{}: column {} is generated, so its values in the input are ignored",
                      chunker_.name(), target_.columns[column].name));
    }
    if (failure_) chunk_rows_.resize(failed_position_ + 1);
    summary.rows = std::accumulate(chunk_rows_.begin(), chunk_rows_.end(), uint64_t{0});
    if (failure_) std::rethrow_exception(failure_);
    if (empty_rows_.count != 0) {
      summary.warnings.push_back(fmt::format(
          "{}:{}: skipped {} with no values; pass --null '' to load such rows as NULLs",
          chunker_.name(), empty_rows_.first_line,
          empty_rows_.count == 1 ? "a row" : fmt::format("{} rows", empty_rows_.count)));
    }
  }

 private:
  void Work(const BatchSink& sink) {
    CsvConverter converter(chunker_.name(), target_, options_, layout_);
    uint64_t position = 0;
    try {
      while (const std::optional<CsvChunk> chunk = TakeChunk(position)) {
        InputBatch batch;
        const std::optional<Error> bad_row = converter.Convert(*chunk, batch);
        NoteRows(position, batch.rows + (bad_row ? 1 : 0));
        if (bad_row) throw Error(*bad_row);
        sink(position, batch);
      }
    } catch (...) {
      stopped_ = true;
      // Every earlier chunk is in some thread's hands, and will be finished.
      const std::lock_guard lock(outcome_mutex_);
      if (!failure_ || position < failed_position_) {
        failure_ = std::current_exception();
        failed_position_ = position;
      }
    }
    const std::lock_guard lock(outcome_mutex_);
    empty_rows_.count += converter.empty_rows().count;
    empty_rows_.first_line = std::min(empty_rows_.first_line, converter.empty_rows().first_line);
  }

  void NoteRows(uint64_t position, size_t rows) {
    const std::lock_guard lock(outcome_mutex_);
    if (position >= chunk_rows_.size()) chunk_rows_.resize(position + 1);
    chunk_rows_[position] = static_cast<uint32_t>(rows);
  }

  std::optional<CsvChunk> TakeChunk(uint64_t& position) {
    const std::lock_guard lock(input_mutex_);
    if (stopped_ || !input_open_) return std::nullopt;
    position = next_position_;
    ThrowIfCancelled();
    input_open_ = false;  // Stays so if reading throws.
    std::optional<CsvChunk> chunk = chunker_.Next(layout_.dialect);
    input_open_ = chunk.has_value();
    if (chunk) ++next_position_;
    return chunk;
  }

  const InputTarget& target_;
  const CsvOptions& options_;

  std::mutex input_mutex_;
  CsvChunker chunker_;
  uint64_t next_position_ = 0;
  bool input_open_ = true;

  const CsvLayout layout_;
  std::atomic<bool> stopped_{false};

  std::mutex outcome_mutex_;
  std::exception_ptr failure_;
  uint64_t failed_position_ = 0;
  std::vector<uint32_t> chunk_rows_;  // By position.
  EmptyRows empty_rows_;
};

}  // namespace

void ReadCsv(ByteSource& source, const InputTarget& target, const CsvOptions& options,
             const BatchSink& sink, InputSummary& summary) {
  ParallelReader(source, target, options).Read(sink, summary);
}

}  // namespace stele
