#include "libexec/sql/script.h"

#include <utility>

#include "libexec/sql/characters.h"
#include "libexec/sql/parser.h"
#include "libstore/base/error.h"

namespace stele {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace

ScriptSplitter::ScriptSplitter(std::string source) : source_(std::move(source)) {}

void ScriptSplitter::Feed(std::string_view text) {
  if (begin_ > buffer_.size() / 2) {
    buffer_.erase(0, begin_);
    scanned_ -= begin_;
    begin_ = 0;
  }
  buffer_ += text;
}

void ScriptSplitter::Close() { closed_ = true; }

bool ScriptSplitter::in_statement() const { return has_code_ || state_ == State::kBlockComment; }

void ScriptSplitter::Skip(size_t position) {
  for (; begin_ < position; ++begin_) {
    if (buffer_[begin_] == '\n') {
      ++line_;
      column_ = 1;
    } else if (StartsCharacter(buffer_[begin_])) {
      ++column_;
    }
  }
}

bool ScriptSplitter::ScanToSemicolon() {
  while (scanned_ < buffer_.size()) {
    const std::string_view rest = std::string_view(buffer_).substr(scanned_);
    // Whether the text so far ends inside what may turn out to be `mark`.
    const auto awaits = [&](std::string_view mark) { return !closed_ && mark.starts_with(rest); };
    const char c = rest[0];
    size_t width = 1;
    switch (state_) {
      case State::kQuoted:
        if (c == '\\' && quote_ != '`') {
          if (awaits("\\")) return false;
          if (rest.size() > 1) width = 2;
        } else if (c == quote_) {
          state_ = State::kCode;
        }
        break;
      case State::kLineComment:
        if (c == '\n') state_ = State::kCode;
        break;
      case State::kBlockComment:
        if (rest.starts_with("*/")) {
          state_ = State::kCode;
          width = 2;
        } else if (awaits("*/")) {
          return false;
        }
        break;
      case State::kCode: {
        if (c == ';') return true;
        if (awaits("--") || awaits("/*")) return false;
        if (!has_code_) Skip(scanned_);
        if (c == '#' || rest.starts_with("--")) {
          state_ = State::kLineComment;
        } else if (rest.starts_with("/*")) {
          state_ = State::kBlockComment;
          width = 2;
          // These comments carry meaning, so the parser must see them.
          if (rest.starts_with("/*+") || rest.starts_with("/*!")) has_code_ = true;
        } else if (!IsSqlSpace(c)) {
          has_code_ = true;
          quote_ = c;
          if (IsSqlQuote(c)) state_ = State::kQuoted;
        }
        break;
      }
    }
    scanned_ += width;
  }
  return false;
}

std::optional<StatementText> ScriptSplitter::Next() {
  if (at_start_) {
    if (!closed_ && kByteOrderMark.starts_with(buffer_)) return std::nullopt;
    if (buffer_.starts_with(kByteOrderMark)) begin_ = scanned_ = kByteOrderMark.size();
    at_start_ = false;
  }
  while (true) {
    const bool at_semicolon = ScanToSemicolon();
    if (!at_semicolon && !closed_) {
      if (scanned_ - begin_ > kMaxStatementBytes) {
        Fail(ErrorCode::kLimitExceeded,
             "{}:{}:{}: a statement is at most {} MiB long; look for a quote that is not closed",
             source_, line_, column_, kMaxStatementBytes >> 20);
      }
      return std::nullopt;
    }
    std::optional<StatementText> statement;
    // A comment that never ends is handed on too, since it may have swallowed statements.
    if (in_statement()) {
      size_t end = scanned_;
      while (IsSqlSpace(buffer_[end - 1])) --end;
      statement = {buffer_.substr(begin_, end - begin_), source_, line_, column_};
    }
    if (at_semicolon) ++scanned_;
    Skip(scanned_);
    has_code_ = false;
    state_ = State::kCode;
    if (statement || !at_semicolon) return statement;
  }
}

}  // namespace stele
