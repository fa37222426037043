#include "libexec/formats/csv/layout.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "libexec/formats/csv/field.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/column/delete_marker.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

using namespace std::string_view_literals;

constexpr size_t kRowsExamined = 32;
constexpr size_t kNamesShown = 8;
constexpr size_t kLongestExamined = 4096;  // Bytes of a field; past any column's name.

struct Signature {
  std::string_view start;
  std::string_view problem;
};

constexpr std::string_view kUtf16 = "is UTF-16, not UTF-8; pass --encoding UTF-16";
constexpr std::string_view kJson =
    "looks like JSON, which is not supported; if it is CSV, pass --format csv";

constexpr std::array kOtherContent = {
    Signature{"\xFF\xFE\0\0"sv, "is UTF-32, not UTF-8; pass --encoding UTF-32"},
    Signature{"\xFF\xFE", kUtf16},
    Signature{"\xFE\xFF", kUtf16},
    Signature{"PAR1\x15", "is Parquet, which is not supported; convert it to CSV"},
    Signature{"PK\x03\x04", "is a ZIP archive or a workbook; unpack it, or save the sheet as CSV"},
    Signature{"\xD0\xCF\x11\xE0", "is an Excel workbook; save the sheet as CSV"},
    Signature{"\xFD"
              "7zXZ",
              "is compressed with xz; pipe it through xzcat"},
    Signature{"BZh91AY&SY", "is compressed with bzip2; pipe it through bzcat"},
    Signature{"{\"", kJson},
    Signature{"[{\"", kJson},
    Signature{"[\n  {", kJson},
    Signature{"[\n{", kJson},
};

void RefuseOtherContent(CsvChunker& chunker) {
  const std::string_view start = chunker.PeekBytes(16);
  for (const Signature& signature : kOtherContent) {
    if (!start.starts_with(signature.start)) continue;
    Fail(ErrorCode::kBadInput, "{}: the input {}", chunker.name(), signature.problem);
  }
  for (const size_t high_byte : {0, 1}) {
    const auto is_narrow = [&](size_t i) {
      return start[i + high_byte] == 0 && start[i + 1 - high_byte] != 0;
    };
    if (start.size() < 6 || !is_narrow(0) || !is_narrow(2) || !is_narrow(4)) continue;
    Fail(ErrorCode::kBadInput,
         "{}: the input looks like UTF-16, not UTF-8; pass --encoding UTF-16{}", chunker.name(),
         high_byte == 0 ? "BE" : "LE");
  }
}

// Passes what comes before the table, and returns the separators that it may have, likeliest first.
std::string ReadPreamble(CsvChunker& chunker, const CsvOptions& options) {
  if (!options.known_to_be_csv) RefuseOtherContent(chunker);
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (chunker.PeekBytes(3).starts_with(kByteOrderMark)) chunker.Skip(kByteOrderMark.size());
  for (uint64_t line = 0; line < options.skip_lines && chunker.SkipLine(); ++line) {
  }
  // Excel's way to name the separator: a line such as "sep=;".
  const std::string_view line = chunker.PeekBytes(6);
  if (line.size() >= 6 && EqualsIgnoreCase(line.substr(0, 4), "sep=") &&
      ",;|:\t"sv.find(line[4]) != std::string_view::npos && (line[5] == '\n' || line[5] == '\r')) {
    const char named = line[4];
    chunker.SkipLine();
    return {options.separator.value_or(named)};
  }
  if (options.separator) return {*options.separator};
  return FormatExtension(chunker.name()) == "tsv" ? "\t,;|" : ",\t;|";
}

// The first rows that are not empty, as one dialect splits them.
class Sample {
 public:
  Sample(CsvChunker& chunker, CsvDialect dialect)
      : dialect_(dialect), chunk_(chunker.PeekRows(dialect)) {
    TokenizeCsv(chunk_.text, dialect, tokens_);
    const std::string blanks = {dialect.separator, ' ', '\r', '\n'};
    for (size_t row = 0; row < tokens_.rows() && rows_.size() < kRowsExamined; ++row) {
      const size_t start = tokens_.RowStart(row);
      const std::string_view line = chunk_.text.substr(start, tokens_.RowStart(row + 1) - start);
      if (line.find_first_not_of(blanks) != std::string_view::npos) rows_.push_back(row);
    }
  }

  CsvDialect dialect() const { return dialect_; }
  size_t rows() const { return rows_.size(); }
  size_t FieldCount(size_t row) const { return tokens_.FieldCount(rows_[row]); }
  uint64_t Line(size_t row) const { return chunk_.LineAt(tokens_.RowStart(rows_[row])); }
  size_t BytesThrough(size_t row) const { return tokens_.RowStart(rows_[row] + 1); }

  std::string_view Raw(size_t row, size_t index) const {
    return RawField(chunk_.text, tokens_, dialect_, rows_[row], index);
  }
  std::string Name(size_t row, size_t index) const {
    std::string scratch;
    std::string_view content;
    const std::string_view raw = TrimSpaces(Raw(row, index)).substr(0, kLongestExamined);
    return std::string(Unquote(raw, scratch, content) ? TrimSpaces(content) : raw);
  }
  bool HasSpaceAfterEachSeparator(size_t row) const {
    for (size_t index = 1; index < FieldCount(row); ++index) {
      if (!RawField(chunk_.text, tokens_, {}, rows_[row], index).starts_with(' ')) return false;
    }
    return FieldCount(row) > 1;
  }

 private:
  CsvDialect dialect_;
  CsvChunk chunk_;
  CsvTokens tokens_;
  std::vector<size_t> rows_;
};

// "Order ID" and "order_id" have the same letters.
std::string Letters(std::string_view name) {
  std::string letters = ToLower(name);
  std::erase_if(letters, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; });
  return letters;
}

std::string Join(const std::vector<std::string>& items) {
  std::string text;
  for (size_t i = 0; i < std::min(items.size(), kNamesShown); ++i) {
    text += (i == 0 ? "" : ", ") + items[i];
  }
  if (items.size() > kNamesShown) text += fmt::format(" and {} more", items.size() - kNamesShown);
  return text;
}

class LayoutFinder {
 public:
  LayoutFinder(CsvChunker& chunker, const InputTarget& target, const CsvOptions& options)
      : chunker_(chunker), target_(target), columns_(target.columns), options_(options) {
    for (size_t column = 0; column < columns_.size(); ++column) {
      names_.push_back(columns_[column].name);
      column_named_.emplace(ToLower(TrimSpaces(names_.back())), column);
      letters_.insert(Letters(names_.back()));
    }
    letters_.erase("");
    for (const std::string_view name : kDeleteMarkerNames) {
      column_named_.emplace(name, CsvLayout::kDeleteMarker);
    }
  }

  CsvLayout Find(std::string_view separators) {
    for (const char separator : separators) {
      Sample padded(chunker_, {.separator = separator, .padded = true});
      samples_.push_back(IsPadded(padded) ? std::move(padded) : Sample(chunker_, {separator}));
      if (samples_.back().rows() == 0) samples_.pop_back();
      // No other separator can do better.
      if (options_.header != false && !samples_.empty() && columns_.size() > 1 &&
          CountNames(samples_.back(), 0).exact == columns_.size()) {
        break;
      }
    }
    if (samples_.empty()) return ByPosition({separators.front()}, columns_.size());
    if (options_.header != false) {
      const Sample& best = *std::ranges::max_element(samples_, {}, [&](const Sample& sample) {
        const NameCount count = CountNames(sample, 0);
        return std::tuple(count.exact, count.similar, sample.FieldCount(0));
      });
      const NameCount count = CountNames(best, 0);
      if (count.exact == count.written && count.exact != 0) return FromHeader(best);
      RefuseTitle(count.exact);
      if (options_.header || (count.similar != 0 && !HasTypedValues(best))) return FromHeader(best);
    }
    return FromColumnCount();
  }

 private:
  struct NameCount {
    size_t written = 0;  // Fields that are not blank.
    size_t exact = 0;
    size_t similar = 0;  // The exact ones included.
  };

  NameCount CountNames(const Sample& sample, size_t row) const {
    NameCount count;
    for (size_t index = 0; index < sample.FieldCount(row); ++index) {
      const std::string name = sample.Name(row, index);
      const bool exact = column_named_.contains(ToLower(name));
      count.written += name.empty() ? 0 : 1;
      count.exact += exact ? 1 : 0;
      count.similar += exact || letters_.contains(Letters(name)) ? 1 : 0;
    }
    return count;
  }

  // Spaces in front of text alone prove nothing: they may be part of it.
  bool IsPadded(const Sample& sample) const {
    if (sample.rows() == 0 || !sample.HasSpaceAfterEachSeparator(0)) return false;
    if (options_.header != false && CountNames(sample, 0).exact > 1) return true;
    for (size_t row = 1; row < sample.rows(); ++row) {
      if (!sample.HasSpaceAfterEachSeparator(row)) return false;
    }
    return std::any_of(columns_.begin() + 1, columns_.end(),
                       [](const InputColumn& column) { return !column.type.is_text(); });
  }

  // Whether the first row, taken by position, holds only values that its columns accept.
  bool IsValidData(const Sample& sample) const {
    Value value;
    for (size_t index = 0; index < std::min(sample.FieldCount(0), columns_.size()); ++index) {
      const std::string_view raw = sample.Raw(0, index);
      if (raw.size() > kLongestExamined && columns_[index].type.is_text()) continue;
      if (ParseField(raw, columns_[index], options_.null_text, value) != FieldFault::kNone)
        return false;
    }
    return true;
  }

  // A number or a date in its column shows a row to be data, even if a text in it is a column's
  // name.
  bool HasTypedValues(const Sample& sample) const {
    Value value;
    for (size_t index = 0; index < std::min(sample.FieldCount(0), columns_.size()); ++index) {
      const InputColumn& column = columns_[index];
      if (!column.type.is_text() && !sample.Name(0, index).empty() &&
          ParseField(sample.Raw(0, index), column, options_.null_text, value) ==
              FieldFault::kNone) {
        return true;
      }
    }
    return false;
  }

  // Lines above a header could be rows, so they are never dropped unasked.
  void RefuseTitle(size_t names_in_first_row) const {
    for (const Sample& sample : samples_) {
      if (IsValidData(sample) && (HasTypedValues(sample) || columns_.size() == 1) &&
          sample.FieldCount(0) == columns_.size()) {
        return;
      }
    }
    for (const Sample& sample : samples_) {
      for (size_t row = 1; row < sample.rows(); ++row) {
        const size_t names = CountNames(sample, row).exact;
        if (names <= names_in_first_row || names * 2 <= columns_.size()) continue;
        Fail(ErrorCode::kBadInput,
             "{}:{}: the header is on line {}, below other text that starts {}; pass --skip-lines "
             "{}, "
             "or --no-header if all these lines are rows",
             chunker_.name(), sample.Line(0), sample.Line(row), QuoteForMessage(sample.Raw(0, 0)),
             sample.Line(row) - 1);
      }
    }
  }

  CsvLayout FromHeader(const Sample& sample) {
    CsvLayout layout;
    layout.dialect = sample.dialect();
    layout.has_header = true;
    layout.first_row_line = sample.Line(0);
    const std::string place = fmt::format("{}:{}", chunker_.name(), layout.first_row_line);
    std::vector<bool> present(columns_.size());
    std::vector<std::string> unknown;
    for (size_t index = 0; index < sample.FieldCount(0); ++index) {
      const std::string name = sample.Name(0, index);
      const auto named = column_named_.find(ToLower(name));
      if (named == column_named_.end()) {
        const bool ignored = target_.ignore_new_columns;
        layout.field_columns.push_back(ignored ? CsvLayout::kIgnored : CsvLayout::kMustBeEmpty);
        if (!name.empty()) unknown.push_back(name);
        continue;
      }
      if (named->second == CsvLayout::kDeleteMarker) {
        AddDeleteMarker(place, name, layout);
        continue;
      }
      if (present[named->second]) {
        Fail(ErrorCode::kBadInput, "{}: the header names column {} twice; remove or rename one",
             place, QuoteForMessage(name));
      }
      present[named->second] = true;
      layout.field_columns.push_back(named->second);
    }
    CheckHeader(sample, present, unknown);
    if (layout.field_columns.size() == 1 && !options_.separator) {
      layout.dialect.separator = CsvDialect::kNoSeparator;
    }
    chunker_.Skip(sample.BytesThrough(0));
    return layout;
  }

  void AddDeleteMarker(const std::string& place, const std::string& name, CsvLayout& layout) const {
    if (!target_.takes_delete_marker) {
      Fail(ErrorCode::kBadInput,
           "{}: column {} says which rows delete, but --delete deletes them all; remove either",
           place, QuoteForMessage(name));
    }
    if (std::ranges::count(layout.field_columns, CsvLayout::kDeleteMarker) != 0) {
      Fail(ErrorCode::kBadInput, "{}: the header has two delete markers; remove one", place);
    }
    layout.field_columns.push_back(CsvLayout::kDeleteMarker);
  }

  void CheckHeader(const Sample& sample, const std::vector<bool>& present,
                   const std::vector<std::string>& unknown) const {
    std::vector<std::string> missing;
    std::vector<std::string> absent;
    for (size_t column = 0; column < columns_.size(); ++column) {
      if (present[column]) continue;
      absent.push_back(names_[column]);
      if (!columns_[column].is_optional()) missing.push_back(names_[column]);
    }
    const bool none_match = absent.size() == columns_.size();
    const bool refuse_unknown = !unknown.empty() && (!target_.ignore_new_columns || none_match);
    const bool refuse_missing =
        !missing.empty() && (!target_.default_missing_columns || none_match);
    if (!refuse_unknown && !refuse_missing) return CheckFallbacks(sample, present);

    std::string message = fmt::format("{}:{}: the header does not match the table's columns",
                                      chunker_.name(), sample.Line(0));
    if (!unknown.empty()) {
      std::vector<std::string> shown = unknown;
      for (size_t i = 0; i < std::min(shown.size(), kNamesShown); ++i) {
        const std::string hint = DidYouMean(unknown[i], absent);
        shown[i] = QuoteForMessage(unknown[i]) + (hint.empty() ? "" : " (" + hint.substr(2) + ")");
      }
      message += "\n  not in the table:  " + Join(shown);
    }
    if (!missing.empty()) message += "\n  not in the header: " + Join(missing);
    message += "\n  Correct the header, or pass";
    if (refuse_unknown && !none_match) message += " --new-columns ignore to leave columns out,";
    if (refuse_missing && !none_match && !HasOptionalColumns()) {
      if (std::ranges::any_of(columns_, &InputColumn::is_key)) {
        message += " --partial to keep the stored values,";
      }
      message += " --missing-columns default to store defaults,";
    }
    Fail(ErrorCode::kBadInput,
         "{} --skip-lines {} to load by position, or --no-header if this line is a row", message,
         sample.Line(0));
  }

  void CheckFallbacks(const Sample& sample, const std::vector<bool>& present) const {
    for (size_t column = 0; column < columns_.size(); ++column) {
      if (present[column] || columns_[column].fallback) continue;
      Fail(ErrorCode::kBadInput,
           "{}:{}: column {} is missing, and has no default that can stand in; add it to the input",
           chunker_.name(), sample.Line(0), names_[column]);
    }
  }

  bool HasOptionalColumns() const {
    return std::ranges::any_of(columns_, &InputColumn::is_optional);
  }

  // Rows may hold just the columns that are used, with or without a numbered one. Those that
  // delete may hold just the key's.
  std::vector<size_t> ShortListOf(size_t fields) const {
    if (fields >= columns_.size() || target_.default_missing_columns) return {};
    const bool deletes = !target_.takes_delete_marker;
    for (const bool shortest : {true, false}) {
      std::vector<size_t> list;
      for (size_t c = 0; c < columns_.size(); ++c) {
        const InputColumn& column = columns_[c];
        const bool is_needed = deletes ? column.is_key : !column.is_numbered;
        if (!column.is_unused && (is_needed || !shortest)) list.push_back(c);
      }
      if (list.size() == fields) return list;
    }
    return {};
  }

  // A layout for rows of `fields` fields.
  CsvLayout ByPosition(CsvDialect dialect, size_t fields) const {
    CsvLayout layout;
    layout.dialect = dialect;
    layout.field_columns.resize(std::min(fields, columns_.size()));
    std::iota(layout.field_columns.begin(), layout.field_columns.end(), 0);
    layout.field_columns.resize(
        fields, target_.ignore_new_columns ? CsvLayout::kIgnored : CsvLayout::kMustBeEmpty);
    return layout;
  }

  bool HasTrailingSeparator(const Sample& sample) const {
    for (size_t row = 0; row < sample.rows(); ++row) {
      if (sample.FieldCount(row) != columns_.size() + 1) return false;
      if (!TrimSpaces(sample.Raw(row, columns_.size())).empty()) return false;
    }
    return true;
  }

  // How many fields the rows must have, if the sample's separator is the right one.
  size_t ExpectedFields(const Sample& sample) const {
    const size_t fields = sample.FieldCount(0);
    const bool allowed = fields < columns_.size()
                             ? target_.default_missing_columns || !ShortListOf(fields).empty()
                             : target_.ignore_new_columns || HasTrailingSeparator(sample);
    return allowed ? fields : columns_.size();
  }

  auto Plausibility(const Sample& sample) const {
    const size_t fields = sample.FieldCount(0);
    bool even = true;
    for (size_t row = 1; row < sample.rows(); ++row) even &= sample.FieldCount(row) == fields;
    const bool splits = fields > 1;
    const bool fits = fields == columns_.size() || HasTrailingSeparator(sample);
    return std::tuple(splits && fits, splits && IsValidData(sample), splits && even, fields);
  }

  CsvLayout FromColumnCount() const {
    // In a lone column of text, any of the rarer separators is likelier to be part of the text.
    const bool lone_text = columns_.size() == 1 && columns_[0].type.is_text();
    const auto candidates = std::span(samples_).first(lone_text ? 1 : samples_.size());
    const Sample& best = *std::ranges::max_element(
        candidates, {}, [&](const Sample& sample) { return Plausibility(sample); });
    const size_t fields = ExpectedFields(best);
    CsvLayout layout = ByPosition(best.dialect(), fields);
    layout.first_row_line = best.Line(0);
    layout.first_row_may_be_header = !options_.header && !HasTypedValues(best);
    if (const std::vector<size_t> list = ShortListOf(fields); !list.empty()) {
      layout.field_columns = list;
    }
    std::vector<bool> present(columns_.size());
    for (const size_t column : layout.field_columns) {
      if (column < present.size()) present[column] = true;
    }
    CheckFallbacks(best, present);
    for (const Sample& other : candidates) {
      if (&other == &best || fields == 1 || Plausibility(other) != Plausibility(best)) continue;
      const auto shown = [](const Sample& sample) {
        return QuoteForMessage(std::string(1, sample.dialect().separator));
      };
      layout.warnings.push_back(fmt::format(
          "{}: took {} as the separator, but {} fits as well; pass --separator to be sure",
          chunker_.name(), shown(best), shown(other)));
    }
    return layout;
  }

  CsvChunker& chunker_;
  const InputTarget& target_;
  const std::vector<InputColumn>& columns_;
  const CsvOptions& options_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t> column_named_;
  std::unordered_set<std::string> letters_;
  std::vector<Sample> samples_;  // One per possible separator; each has a row.
};

}  // namespace

CsvLayout ReadCsvLayout(CsvChunker& chunker, const InputTarget& target, const CsvOptions& options) {
  const std::string separators = ReadPreamble(chunker, options);
  return LayoutFinder(chunker, target, options).Find(separators);
}

}  // namespace stele
