#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdint>

#include "libexec/formats/buffered_result_writer.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

// Rows are measured and printed in groups. A later group that needs more room widens the table.
constexpr size_t kGroupCells = 32 << 10;
constexpr size_t kGroupBytes = 4 << 20;
// Longer text is printed whole, but other rows are not padded to match it.
constexpr size_t kMaxPaddedWidth = 160;

struct Cell {
  std::string text;
  size_t width = 0;  // In a terminal's columns.
};
using Row = std::vector<Cell>;

// Controls, and the marks that would reorder the rest of the line.
bool NeedsEscape(int32_t code_point) {
  return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0) ||
         (code_point >= 0x2028 && code_point <= 0x202e) ||
         (code_point >= 0x2066 && code_point <= 0x2069);
}

std::string Escape(int32_t code_point) {
  if (code_point == '\n') return "\\n";
  if (code_point == '\r') return "\\r";
  if (code_point == '\t') return "\\t";
  return code_point < 0x80 ? fmt::format("\\x{:02x}", code_point)
                           : fmt::format("\\u{:04x}", code_point);
}

Cell MakeCell(std::string_view text) {
  Cell cell;
  while (!text.empty()) {
    const auto* const bytes = reinterpret_cast<const uint8_t*>(text.data());
    int32_t code_point = 0;
    const ptrdiff_t size =
        utf8proc_iterate(bytes, static_cast<ptrdiff_t>(text.size()), &code_point);
    if (size < 0 || NeedsEscape(code_point)) {
      const std::string escape = size < 0 ? fmt::format("\\x{:02x}", *bytes) : Escape(code_point);
      cell.text += escape;
      cell.width += escape.size();
    } else {
      cell.text += text.substr(0, size);
      cell.width += utf8proc_charwidth(code_point);
    }
    text.remove_prefix(std::max<ptrdiff_t>(size, 1));
  }
  return cell;
}

class TableResultWriter final : public BufferedResultWriter {
 public:
  TableResultWriter(const ResultStyle& style, TextSink sink)
      : BufferedResultWriter(std::move(sink)),
        header_(style.header),
        null_(style.null_text.value_or("NULL")) {}

 private:
  void AppendHead() override {
    widths_.assign(columns_.size(), 0);
    group_.clear();
    group_bytes_ = 0;
    started_ = false;
  }

  void AppendRow(const Batch& rows, size_t row) override {
    if (group_.size() >= kGroupCells || group_bytes_ >= kGroupBytes) AppendGroup();
    for (size_t i = 0; i < columns_.size(); ++i) {
      std::string& text = group_.emplace_back();
      if (rows.columns[i].IsNull(row)) {
        text = null_;
      } else {
        AppendText(rows.columns[i], row, columns_[i].type, text);
      }
      group_bytes_ += text.size();
    }
  }

  void AppendTail() override {
    if (!started_ && group_.size() == columns_.size()) SplitLoneRowIntoLines();
    const bool has_rows = !group_.empty();
    if (has_rows || header_) AppendGroup();
    if (has_rows) AppendRule();
  }

  // With one row, such as SHOW CREATE TABLE's, line breaks cannot be taken for rows.
  void SplitLoneRowIntoLines() {
    const std::vector<std::string> texts = std::exchange(group_, {});
    std::vector<std::string_view> rests(texts.begin(), texts.end());
    for (bool more = true; std::exchange(more, false);) {
      const bool is_last = group_.size() >= kGroupCells;
      for (std::string_view& rest : rests) {
        const size_t end = is_last ? rest.npos : rest.find('\n');
        group_.emplace_back(rest.substr(0, end));
        more |= end != rest.npos;
        rest.remove_prefix(end == rest.npos ? rest.size() : end + 1);
      }
    }
  }

  void AppendGroup() {
    std::vector<Row> rows;
    const bool with_header = header_ && !started_;
    if (with_header) {
      rows.emplace_back();
      for (const ResultColumn& column : columns_) rows.back().push_back(MakeCell(column.name));
    }
    for (size_t i = 0; i < group_.size(); ++i) {
      if (i % columns_.size() == 0) rows.emplace_back();
      rows.back().push_back(MakeCell(group_[i]));
    }
    if (Widen(rows) || !started_) AppendRule();
    for (size_t i = 0; i < rows.size(); ++i) {
      const bool is_header = with_header && i == 0;
      AppendLine(rows[i], is_header);
      if (is_header) AppendRule();
    }
    group_.clear();
    group_bytes_ = 0;
    started_ = true;
  }

  bool Widen(const std::vector<Row>& rows) {
    const std::vector<size_t> before = widths_;
    for (const Row& row : rows) {
      for (size_t i = 0; i < row.size(); ++i) {
        widths_[i] = std::max(widths_[i], std::min(row[i].width, kMaxPaddedWidth));
      }
    }
    return widths_ != before;
  }

  void AppendRule() {
    for (const size_t width : widths_) {
      text_ += '+';
      text_.append(width + 2, '-');
    }
    text_ += "+\n";
  }

  void AppendLine(const Row& row, bool is_header) {
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t padding = widths_[i] - std::min(row[i].width, widths_[i]);
      const size_t before = columns_[i].type.is_numeric() && !is_header ? padding : 0;
      text_ += '|';
      text_.append(before + 1, ' ');
      text_ += row[i].text;
      text_.append(padding - before + 1, ' ');
    }
    text_ += "|\n";
  }

  const bool header_;
  const std::string null_;
  std::vector<size_t> widths_;
  std::vector<std::string> group_;  // Row after row, not yet printed.
  size_t group_bytes_ = 0;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<ResultWriter> MakeTableResultWriter(const ResultStyle& style, TextSink sink) {
  return std::make_unique<TableResultWriter>(style, std::move(sink));
}

}  // namespace stele
