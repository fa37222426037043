#pragma once

#include <string>
#include <utility>

#include "libexec/formats/result_formats.h"

namespace stele {

// What the text formats share: the result's columns, and text on its way to the sink.
class BufferedResultWriter : public ResultWriter {
 public:
  explicit BufferedResultWriter(TextSink sink) : sink_(std::move(sink)) {}

  void Begin(const std::vector<ResultColumn>& columns) final {
    columns_ = columns;
    text_.clear();
    AppendHead();
  }
  void Write(const Batch& rows) final {
    for (size_t row = 0; row < rows.rows; ++row) {
      AppendRow(rows, row);
      if (text_.size() >= kFlushBytes) Flush();
    }
  }
  void End() final {
    AppendTail();
    Flush();
  }

 protected:
  // Each appends to text_.
  virtual void AppendHead() = 0;
  virtual void AppendRow(const Batch& rows, size_t row) = 0;
  virtual void AppendTail() {}

  std::vector<ResultColumn> columns_;
  std::string text_;

 private:
  static constexpr size_t kFlushBytes = 64 << 10;

  void Flush() {
    if (!text_.empty()) sink_(text_);
    text_.clear();
  }

  TextSink sink_;
};

}  // namespace stele
