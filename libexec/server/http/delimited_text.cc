#include "libexec/server/http/delimited_text.h"

#include <algorithm>
#include <array>
#include <utility>

#include "libexec/formats/csv/scan.h"
#include "libexec/server/http/rewritten_source.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

constexpr size_t kBlockBytes = 64 << 10;

class CsvRewriter final : public RewrittenSource {
 public:
  CsvRewriter(std::unique_ptr<ByteSource> source, DelimitedText dialect)
      : RewrittenSource(std::move(source)),
        dialect_(std::move(dialect)),
        csv_separator_(dialect_.csv_separator()),
        look_ahead_(std::max(dialect_.separator.size(), dialect_.line_end.size()) + 1) {
    for (const char c :
         {dialect_.separator[0], dialect_.line_end[0], dialect_.enclose.value_or('"'),
          dialect_.escape.value_or('\\'), csv_separator_, '"', '\r', '\n'}) {
      is_special_[static_cast<uint8_t>(c)] = true;
    }
  }

 private:
  bool Rewrite(ByteSource& source, std::string& out) override {
    const size_t kept = input_.size();
    input_.resize(kept + kBlockBytes);
    const size_t count = source.Read(std::span(input_).subspan(kept));
    input_.resize(kept + count);
    const bool is_last = count < kBlockBytes;
    std::string_view rest = input_;
    if (!std::exchange(has_begun_, true) && rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
    while (rest.size() > (is_last ? 0 : look_ahead_)) Step(rest, out);
    input_.erase(0, input_.size() - rest.size());
    if (field_.size() > kMaxCsvRowBytes) {
      Fail(ErrorCode::kLimitExceeded, "{}:{}: a field is longer than the limit of {} MiB", name(),
           rows_ + 1, kMaxCsvRowBytes >> 20);
    }
    if (!is_last) return true;
    if (is_enclosed_) {
      Fail(ErrorCode::kBadInput, "{}:{}: the field that starts {} is enclosed, but never closed",
           name(), rows_ + 1, QuoteForMessage(field_));
    }
    if (has_row()) EndRow(out);
    return false;
  }

  void Step(std::string_view& rest, std::string& out) {
    const auto special =
        std::ranges::find_if(rest, [&](char c) { return is_special_[static_cast<uint8_t>(c)]; });
    if (special != rest.begin()) return Take(rest, static_cast<size_t>(special - rest.begin()));
    if (is_enclosed_) return StepWithin(rest);
    if (Accept(rest, dialect_.line_end) || (dialect_.line_end == "\n" && Accept(rest, "\r\n"))) {
      EndRow(out);
    } else if (Accept(rest, dialect_.separator)) {
      EndField(out);
    } else if (rest[0] == dialect_.enclose && !was_enclosed_ && Trimmed(field_).empty()) {
      rest.remove_prefix(1);
      field_.clear();
      is_enclosed_ = was_enclosed_ = needs_quotes_ = true;
    } else {
      const size_t escaped = rest[0] == dialect_.escape ? EscapedBytes(rest.substr(1)) : 0;
      if (escaped != 0) rest.remove_prefix(1);
      needs_quotes_ |= escaped != 0 || rest[0] != '\\';  // \N is NULL.
      Take(rest, std::max<size_t>(escaped, 1));
    }
  }

  void StepWithin(std::string_view& rest) {
    const char enclose = *dialect_.enclose;
    const bool is_escaped = rest.size() > 1 && (rest[1] == enclose || rest[1] == rest[0]) &&
                            (rest[0] == enclose || rest[0] == dialect_.escape.value_or('\\'));
    if (is_escaped) {
      rest.remove_prefix(1);
    } else if (rest[0] == enclose) {
      rest.remove_prefix(1);
      is_enclosed_ = false;
      enclosed_bytes_ = field_.size();
      return;
    }
    Take(rest, 1);
  }

  // The size of what an escape before `text` makes ordinary, or 0.
  size_t EscapedBytes(std::string_view text) const {
    if (text.starts_with(dialect_.line_end)) return dialect_.line_end.size();
    if (text.starts_with(dialect_.separator)) return dialect_.separator.size();
    return !text.empty() && (text[0] == dialect_.escape || text[0] == dialect_.enclose) ? 1 : 0;
  }

  static bool Accept(std::string_view& rest, std::string_view mark) {
    const bool is_there = rest[0] == mark[0] && (mark.size() == 1 || rest.starts_with(mark));
    if (is_there) rest.remove_prefix(mark.size());
    return is_there;
  }

  void Take(std::string_view& rest, size_t bytes) {
    field_.append(rest.data(), bytes);
    rest.remove_prefix(bytes);
  }

  std::string_view Trimmed(std::string_view text) const {
    if (!dialect_.trims_spaces) return text;
    while (text.size() > enclosed_bytes_ && text.back() == ' ') text.remove_suffix(1);
    while (!was_enclosed_ && text.starts_with(' ')) text.remove_prefix(1);
    return text;
  }

  void EndField(std::string& out) {
    std::string_view text = Trimmed(field_);
    if (dialect_.trims_quotes && !was_enclosed_ && text.size() > 1 && text[0] == '"' &&
        text.back() == '"') {
      text = text.substr(1, text.size() - 2);
    }
    if (rows_ >= dialect_.skip_lines) Write(text, out);
    ++fields_;
    field_.clear();
    enclosed_bytes_ = 0;
    was_enclosed_ = needs_quotes_ = false;
  }

  // The reader would skip a row of empty fields, a space after each separator, and "sep=;".
  void Write(std::string_view text, std::string& out) const {
    if (fields_ != 0) out += csv_separator_;
    const bool starts_oddly =
        fields_ == 0 &&
        (text.empty() || (rows_ == dialect_.skip_lines && ToLower(text).starts_with("sep=")));
    if (!needs_quotes_ && !starts_oddly && !text.starts_with(' ')) {
      out += text;
      return;
    }
    out += '"';
    for (size_t quote = 0; (quote = text.find('"')) != text.npos; text.remove_prefix(quote + 1)) {
      out.append(text.substr(0, quote + 1)).push_back('"');
    }
    out.append(text).push_back('"');
  }

  bool has_row() const { return fields_ != 0 || was_enclosed_ || !field_.empty(); }

  // A line that is skipped stays as a blank one, so that messages count it.
  void EndRow(std::string& out) {
    if (has_row()) EndField(out);
    out += '\n';
    ++rows_;
    fields_ = 0;
  }

  const DelimitedText dialect_;
  const char csv_separator_;
  const size_t look_ahead_;
  std::array<bool, 256> is_special_{};

  std::string input_;
  bool has_begun_ = false;
  uint64_t rows_ = 0;
  size_t fields_ = 0;  // That have ended in this row.
  std::string field_;
  size_t enclosed_bytes_ = 0;
  bool is_enclosed_ = false;
  bool was_enclosed_ = false;
  bool needs_quotes_ = false;
};

}  // namespace

char DelimitedText::csv_separator() const { return separator == "\t" ? '\t' : ','; }

std::unique_ptr<ByteSource> AsCsv(std::unique_ptr<ByteSource> source, DelimitedText dialect) {
  return std::make_unique<CsvRewriter>(std::move(source), std::move(dialect));
}

}  // namespace stele
