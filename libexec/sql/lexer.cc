#include "libexec/sql/lexer.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "libexec/sql/characters.h"
#include "libexec/sql/parser.h"
#include "libexec/sql/place.h"
#include "libexec/sql/placeholders.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

// Longest first.
constexpr auto kLongSymbols =
    std::to_array<std::string_view>({"<=>", "->>", "<=", ">=", "<>", "!=", "==", "<<", ">>", "||",
                                     "&&", "::", ":=", "->", "@@", "**", "//", "=>"});
constexpr std::string_view kShortSymbols = "(),.;+-*/%=<>!~^&|@?[]{}:";

// Where the first byte stands that is no part of a well-formed character; the size when none does.
size_t FindBadUtf8(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  size_t position = 0;
  while (position < text.size()) {
    utf8proc_int32_t character = 0;
    const auto left = static_cast<utf8proc_ssize_t>(text.size() - position);
    const auto size =
        bytes[position] < 0x80 ? 1 : utf8proc_iterate(bytes + position, left, &character);
    if (size < 0) break;
    position += static_cast<size_t>(size);
  }
  return position;
}

class Lexer {
 public:
  Lexer(const StatementText& text, std::vector<HintComment>* hints)
      : text_(text), sql_(text.sql), hints_(hints) {}

  std::vector<Token> Run() {
    std::vector<Token> tokens;
    uint32_t end = 0;
    while (SkipSpaceAndComments(tokens.empty() ? Token() : tokens.back())) {
      const auto begin = static_cast<uint32_t>(position_);
      const TokenKind kind = Scan();
      end = static_cast<uint32_t>(position_);
      if (const size_t bad = begin + FindBadUtf8(sql_.substr(begin, end - begin)); bad < end) {
        FailAt(text_, bad, ErrorCode::kSyntax, "this text is not UTF-8; convert it with iconv");
      }
      tokens.push_back({kind, begin, end - begin});
    }
    tokens.push_back({TokenKind::kEnd, end, 0});
    return tokens;
  }

 private:
  char Ahead(size_t count) const {
    return position_ + count < sql_.size() ? sql_[position_ + count] : '\0';
  }

  void SkipWhile(bool (*matches)(char)) {
    while (matches(Ahead(0))) ++position_;
  }

  // Returns whether any text is left.
  bool SkipSpaceAndComments(Token before) {
    while (true) {
      SkipWhile(IsSqlSpace);
      const std::string_view rest = sql_.substr(position_);
      if (rest.starts_with("--") || rest.starts_with('#')) {
        position_ += std::min(rest.find('\n'), rest.size());
      } else if (rest.starts_with("/*")) {
        if (Ahead(2) == '!') {
          FailAt(text_, position_, ErrorCode::kUnsupported,
                 "executable comments are not supported; remove the comment");
        }
        const size_t close = rest.find("*/", 2);
        if (close == std::string_view::npos) {
          FailAt(text_, position_, ErrorCode::kSyntax, "this comment is never closed; add */");
        }
        if (Ahead(2) == '+' && hints_ != nullptr) {
          hints_->push_back(
              {static_cast<uint32_t>(position_ + 3), static_cast<uint32_t>(close - 3), before});
        }
        position_ += close + 2;
      } else {
        return !rest.empty();
      }
    }
  }

  TokenKind Scan() {
    const char c = Ahead(0);
    if (IsSqlQuote(c)) return ScanQuoted(c);
    if (IsSqlDigit(c) || (c == '.' && IsSqlDigit(Ahead(1)))) return ScanNumber();
    if (IsWordByte(c) || (c == ':' && IsWordByte(Ahead(1)))) {
      if (Ahead(1) == '\'' && std::string_view("xXbB").find(c) != std::string_view::npos) {
        RefuseRadixLiteral(position_);
      }
      ++position_;
      SkipWhile(IsWordByte);
      return c == ':' ? TokenKind::kParameter : TokenKind::kWord;
    }
    if (kShortSymbols.find(c) == std::string_view::npos) {
      FailAt(text_, position_, ErrorCode::kSyntax,
             "unexpected character " + QuoteForMessage(sql_.substr(position_, 1)));
    }
    const auto* symbol = std::ranges::find_if(kLongSymbols, [&](std::string_view candidate) {
      return candidate[0] == c && sql_.substr(position_).starts_with(candidate) &&
             !sql_.substr(position_ + 1).starts_with("/*");
    });
    position_ += symbol == kLongSymbols.end() ? 1 : symbol->size();
    return TokenKind::kSymbol;
  }

  TokenKind ScanQuoted(char quote) {
    const size_t begin = position_++;
    while (position_ < sql_.size()) {
      const char c = Ahead(0);
      const bool escapes = c == quote ? Ahead(1) == quote : c == '\\' && quote != '`';
      position_ += escapes ? 2 : 1;
      if (c == quote && !escapes) return quote == '`' ? TokenKind::kQuotedName : TokenKind::kString;
    }
    FailAt(text_, begin, ErrorCode::kSyntax,
           fmt::format("this quote is never closed; add {}", quote));
  }

  TokenKind ScanNumber() {
    const size_t begin = position_;
    if (Ahead(0) == '0' && (Ahead(1) == 'x' || Ahead(1) == 'b')) RefuseRadixLiteral(begin);
    SkipWhile(IsSqlDigit);
    while (Ahead(0) == '_' && IsSqlDigit(Ahead(1))) {
      ++position_;
      SkipWhile(IsSqlDigit);
    }
    if (Ahead(0) == '.') {
      ++position_;
      SkipWhile(IsSqlDigit);
    }
    const size_t sign = Ahead(1) == '+' || Ahead(1) == '-' ? 1 : 0;
    if ((Ahead(0) == 'e' || Ahead(0) == 'E') && IsSqlDigit(Ahead(1 + sign))) {
      position_ += 1 + sign;
      SkipWhile(IsSqlDigit);
    }
    if (IsWordByte(Ahead(0))) {
      SkipWhile(IsWordByte);
      FailAt(text_, begin, ErrorCode::kSyntax,
             QuoteForMessage(sql_.substr(begin, position_ - begin)) +
                 " is not a number; put a name that begins with a digit in backticks");
    }
    return TokenKind::kNumber;
  }

  [[noreturn]] void RefuseRadixLiteral(size_t offset) const {
    FailAt(text_, offset, ErrorCode::kUnsupported,
           "hexadecimal and binary literals are not supported");
  }

  const StatementText& text_;
  std::string_view sql_;
  std::vector<HintComment>* hints_;
  size_t position_ = 0;
};

}  // namespace

std::vector<Token> Tokenize(const StatementText& text, std::vector<HintComment>* hints) {
  if (text.sql.size() > kMaxStatementBytes) {
    FailAt(text, 0, ErrorCode::kLimitExceeded,
           fmt::format("a statement is at most {} MiB long", kMaxStatementBytes >> 20));
  }
  return Lexer(text, hints).Run();
}

Placeholders Placeholders::In(const StatementText& statement) {
  Placeholders found;
  for (const Token& token : Tokenize(statement)) {
    if (statement.sql[token.offset] == '?' && token.kind == TokenKind::kSymbol) {
      found.offsets.push_back(token.offset);
    }
  }
  found.values.resize(found.offsets.size());
  return found;
}

const PlaceholderValue& Placeholders::At(size_t offset) const {
  return values.at(std::ranges::lower_bound(offsets, offset) - offsets.begin());
}

std::string Unquote(std::string_view token) {
  constexpr std::string_view kEscapeLetters = "0bnrtZ";
  constexpr std::string_view kEscapedBytes("\0\b\n\r\t\x1a", kEscapeLetters.size());
  const char quote = token[0];
  std::string text;
  for (size_t i = 1; i + 1 < token.size(); ++i) {
    char c = token[i];
    if (c == quote) {
      ++i;
    } else if (c == '\\' && quote != '`') {
      c = token[++i];
      if (c == '%' || c == '_') text += '\\';  // Left for LIKE to read.
      if (const size_t letter = kEscapeLetters.find(c); letter != std::string_view::npos) {
        c = kEscapedBytes[letter];
      }
    }
    text += c;
  }
  return text;
}

}  // namespace stele
