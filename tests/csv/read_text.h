#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "libexec/formats/csv/reader.h"
#include "libstore/base/error.h"
#include "libstore/column/value_text.h"

namespace stele {

class StringSource : public ByteSource {
 public:
  explicit StringSource(std::string_view text) : ByteSource("in.csv"), rest_(text) {}

  size_t Read(std::span<char> target) override {
    const size_t count = rest_.copy(target.data(), target.size());
    rest_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view rest_;
};

// Each row as "[1|NULL|'text']".
inline std::string ShowRows(const Batch& batch, const InputTarget& target) {
  std::string shown;
  for (size_t row = 0; row < batch.rows; ++row) {
    for (size_t i = 0; i < batch.columns.size(); ++i) {
      const Value value = batch.columns[i].ValueAt(row);
      if (value.is_text()) {
        Ensure(batch.columns[i].TextAt(row) == StringRef(value.text()), "text views are canonical");
      }
      shown += i == 0 ? "[" : "|";
      shown += value.is_text() ? "'" + value.text() + "'" : ToText(value, target.columns[i].type);
    }
    shown += "]";
  }
  return shown;
}

// The rows and then any warnings, or else the error.
inline std::string ReadText(std::string_view text, const InputTarget& target,
                            const CsvOptions& options = {}) {
  StringSource source(text);
  std::mutex mutex;
  std::map<uint64_t, Batch> batches;
  try {
    const auto keep = [&](uint64_t position, const Batch& rows) {
      const std::lock_guard lock(mutex);
      batches[position] = rows;
    };
    InputSummary summary;
    ReadCsv(source, target, options, keep, summary);
    std::string shown;
    for (uint64_t i = 0; i < summary.batches; ++i) shown += ShowRows(batches.at(i), target);
    for (const std::string& warning : summary.warnings) shown += " warning: " + warning;
    return shown;
  } catch (const Error& error) {
    return std::string("error: ") + error.what();
  }
}

inline InputColumn Nullable(std::string name, DataType type) {
  return {std::move(name), type, true, Value()};
}

}  // namespace stele
