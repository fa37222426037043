#include "libexec/server/http/stream_load_headers.h"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <optional>
#include <utility>

#include "libexec/formats/input_rows.h"
#include "libexec/load/column_list.h"
#include "libexec/server/http/delimited_text.h"
#include "libexec/server/http/json_selection.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"
#include "libstore/catalog/sql_text.h"
#include "libstore/column/json_value.h"
#include "libstore/column/value_text.h"

namespace stele {
namespace {

using Names = std::initializer_list<std::string_view>;

constexpr size_t kMaxDelimiterBytes = 50;
constexpr uint64_t kMaxTimeoutSeconds = 259'200;
constexpr size_t kMaxLabelBytes = 128;

std::vector<std::string> SplitList(std::string_view list) {
  std::vector<std::string> items;
  for (size_t start = 0; start <= list.size();) {
    const size_t end = std::min(list.find(',', start), list.size());
    std::string_view item = TrimSpaces(list.substr(start, end - start));
    if (item.size() > 1 && item[0] == '`' && item.back() == '`') {
      item = item.substr(1, item.size() - 2);
    }
    items.emplace_back(item);
    start = end + 1;
  }
  return items;
}

// "\x01\x02", "\x0102", "\t" and "\r\n" stand for their bytes. Nothing if \x has no digits.
std::optional<std::string> Unescaped(std::string_view text) {
  std::string bytes;
  const auto take_hex = [&] {
    uint8_t byte = 0;
    if (text.size() < 2 || std::from_chars(&text[0], &text[0] + 2, byte, 16).ptr != &text[0] + 2) {
      return false;
    }
    bytes += static_cast<char>(byte);
    text.remove_prefix(2);
    return true;
  };
  while (!text.empty()) {
    const size_t kind = text.size() > 1 && text[0] == '\\'
                            ? std::string_view("tnr\\xX").find(text[1])
                            : std::string_view::npos;
    if (kind == std::string_view::npos) {
      bytes += text[0];
      text.remove_prefix(1);
      continue;
    }
    text.remove_prefix(2);
    if (kind < 4) {
      bytes += "\t\n\r\\"[kind];
      continue;
    }
    if (!take_hex()) return std::nullopt;
    while (take_hex()) {
    }
  }
  return bytes;
}

// A header with an empty value counts as absent. Where Doris and StarRocks have two names for one
// thing, either will do.
class HeaderValues {
 public:
  explicit HeaderValues(const HttpHeaders& headers) : headers_(headers) {}

  std::optional<std::string> Text(Names names) const {
    const auto found = Find(names);
    return found == headers_.end() ? std::nullopt : std::optional(found->second);
  }

  [[noreturn]] void Refuse(Names names, std::string_view reason,
                           ErrorCode code = ErrorCode::kInvalid) const {
    const auto found = Find(names);
    Fail(code, "header {}: {} {}", found->first, QuoteForMessage(found->second), reason);
  }

  // In lower case. The first choice is the default.
  std::string Choice(Names names, Names choices) const {
    const std::string value = ToLower(Text(names).value_or(std::string(*choices.begin())));
    if (std::ranges::count(choices, value) != 0) return value;
    std::string listed;
    for (const std::string_view choice : choices) {
      listed.append(listed.empty() ? "" : ", ").append(choice);
    }
    Refuse(names, "is not supported; it may be " + listed, ErrorCode::kUnsupported);
  }

  bool Flag(Names names) const { return Choice(names, {"false", "true"}) == "true"; }

  template <typename T>
  std::optional<T> Number(Names names, T least, T most) const {
    const std::optional<std::string> text = Text(names);
    if (!text) return std::nullopt;
    T number{};
    const char* const end = text->data() + text->size();
    const std::from_chars_result parsed = std::from_chars(text->data(), end, number);
    if (parsed.ptr == end && parsed.ec == std::errc() && number >= least && number <= most) {
      return number;
    }
    Refuse(names, fmt::format("is no number from {} to {}", least, most));
  }

  std::optional<std::string> Bytes(Names names, size_t most) const {
    const std::optional<std::string> text = Text(names);
    if (!text) return std::nullopt;
    std::optional<std::string> bytes = Unescaped(*text);
    if (bytes && bytes->size() <= most) return bytes;
    Refuse(names, most == 1 ? R"(is not one byte, as in " or \x01)"
                            : fmt::format(R"(is not 1 to {} bytes, as in || or \x01)", most));
  }

  JsonPath Path(Names names, std::string_view text) const {
    try {
      return JsonPath(text);
    } catch (const Error& error) {
      Refuse(names, fmt::format("is wrong: {}", error.what()));
    }
  }

 private:
  HttpHeaders::const_iterator Find(Names names) const {
    auto found = headers_.end();
    for (const std::string_view name : names) {
      const auto given = headers_.find(name);
      if (given == headers_.end() || given->second.empty()) continue;
      if (found != headers_.end() && !EqualsIgnoreCase(found->second, given->second)) {
        Fail(ErrorCode::kInvalid, "headers {} and {} disagree; give one", found->first, name);
      }
      found = given;
    }
    return found;
  }

  const HttpHeaders& headers_;
};

class HeaderReader {
 public:
  HeaderReader(const HttpHeaders& headers, const TableSnapshot& table)
      : headers_(headers), schema_(table.schema()) {
    request_.table = table.name();
    request_.inputs = {"body"};
    request_.may_share_commit = true;
  }

  StreamLoad Read() {
    RefuseUnsupported();
    format_ = headers_.Choice(
        {"format"}, {"csv", "csv_with_names", "csv_with_names_and_types", "json", "parquet"});
    request_.format = is_csv() ? "csv" : format_;
    ReadCommit();
    ReadColumns();
    ReadMerging();
    ChooseFieldRules();
    ChooseDecoding();
    return std::move(load_);
  }

 private:
  bool is_csv() const { return format_.starts_with("csv"); }

  void RefuseUnsupported() const {
    for (const std::string_view name : {"two_phase_commit", "negative", "empty_field_as_null"}) {
      headers_.Choice({name}, {"false"});
    }
    for (const std::string_view name :
         {"sql", "txn_id", "txn_operation", "txn_op", "channel_id", "envelope"}) {
      if (headers_.Text({name}))
        headers_.Refuse({name}, "is not supported", ErrorCode::kUnsupported);
    }
    headers_.Choice({"timezone", "time_zone"},
                    {"utc", "etc/utc", "gmt", "etc/gmt", "z", "+00:00", "-00:00"});
  }

  void ReadCommit() {
    request_.label = headers_.Text({"label"});
    if (request_.label && request_.label->size() > kMaxLabelBytes) {
      headers_.Refuse({"label"}, fmt::format("is longer than {} bytes", kMaxLabelBytes));
    }
    if (const auto seconds = headers_.Number<uint64_t>({"timeout"}, 1, kMaxTimeoutSeconds)) {
      load_.timeout = std::chrono::seconds(*seconds);
    }
    load_.wants_bad_values = headers_.Choice({"strict_mode"}, {"true", "false"}) == "false";
    const double ratio = headers_.Number<double>({"max_filter_ratio"}, 0, 1).value_or(0);
    request_.max_filter_ratio = load_.wants_bad_values ? 0 : ratio;

    const auto temporary = headers_.Text({"temporary_partitions"});
    const auto partitions = headers_.Text({"partitions"});
    if (temporary && partitions) headers_.Refuse({"temporary_partitions"}, "excludes partitions");
    request_.temporary_partitions = temporary.has_value();
    if (temporary || partitions)
      request_.partitions = SplitList(temporary ? *temporary : *partitions);
  }

  void AddToColumns(const std::string& item) {
    request_.columns = request_.columns ? *request_.columns + "\n, " + item : item;
  }

  void AddField(const std::string& name) {
    fields_.push_back(name);
    AddToColumns(QuoteName(name));
  }

  void ReadColumns() {
    request_.columns = headers_.Text({"columns"});
    request_.where = headers_.Text({"where"});
    const ColumnList list = ColumnList::Parse(request_.columns, request_.where);
    for (const ast::Identifier& field : list.fields) fields_.push_back(field.text);
    names_fields_ = !fields_.empty();

    const auto hidden = headers_.Text({"hidden_columns"});
    const bool is_by_position = is_csv() || (format_ == "json" && headers_.Text({"jsonpaths"}));
    if (names_fields_ || !is_by_position) return;
    for (const ColumnSchema& column : schema_.columns) {
      if (!column.hidden && column.generated_as.empty()) AddField(column.name);
    }
    if (!hidden) return;
    for (const std::string& name : SplitList(*hidden)) AddField(name);
  }

  void ReadMerging() {
    const std::string merge_type = headers_.Choice({"merge_type"}, {"append", "delete", "merge"});
    const auto condition = headers_.Text({"delete"});
    if (merge_type == "merge" && !condition) headers_.Refuse({"merge_type"}, "needs header delete");
    if (merge_type != "merge" && condition) headers_.Refuse({"delete"}, "needs merge_type: MERGE");
    if (merge_type != "append" && schema_.model != KeyModel::kUnique &&
        schema_.model != KeyModel::kPrimary) {
      headers_.Refuse({"merge_type"}, "needs a UNIQUE or PRIMARY KEY table");
    }
    request_.deletes = merge_type == "delete";
    if (condition) {
      AddToColumns(fmt::format("__DORIS_DELETE_SIGN__ = if(({}\n), 1, 0)", *condition));
    }
    if (!request_.deletes) request_.merge_condition = headers_.Text({"merge_condition"});
    ReadSequence();
    ReadPartialUpdate();
  }

  void ReadSequence() {
    const Names header = {"function_column.sequence_col"};
    const auto source = headers_.Text(header);
    if (!source) return;
    if (!schema_.sequence_column) headers_.Refuse(header, "needs a table with a sequence column");
    const ColumnSchema& sequence = schema_.columns[*schema_.sequence_column];
    if (EqualsIgnoreCase(sequence.name, *source)) return;
    if (!sequence.hidden) headers_.Refuse(header, "is not the table's sequence, " + sequence.name);
    AddToColumns(QuoteName(sequence.name) + " = " + QuoteName(*source));
  }

  void ReadPartialUpdate() {
    const Names mode_header = {"unique_key_update_mode"};
    const std::string mode =
        headers_.Choice(mode_header, {"upsert", "update_fixed_columns", "update_flexible_columns"});
    const Names flag_header = {"partial_columns", "partial_update"};
    const bool has_mode = headers_.Text(mode_header).has_value();
    is_flexible_ = mode == "update_flexible_columns";
    request_.partial =
        (has_mode ? mode != "upsert" : headers_.Flag(flag_header)) && !request_.deletes;
    if (is_flexible_ && format_ != "json") headers_.Refuse(mode_header, "needs format: json");
    if (request_.partial && !is_flexible_ && !names_fields_) {
      headers_.Refuse(has_mode ? mode_header : flag_header, "needs the fields in header columns");
    }
    const bool refuses =
        headers_.Choice({"partial_update_new_key_behavior"}, {"append", "error"}) == "error";
    request_.refuse_new_keys = request_.partial && refuses;
  }

  // A column that `columns` leaves out takes its default, and so does a key that a JSON row lacks;
  // a row of CSV has all the fields.
  void ChooseFieldRules() {
    request_.default_missing_columns = !request_.partial && !request_.deletes;
    request_.ignore_new_columns = !is_csv();
    request_.csv.header = false;
    request_.csv.decimal_comma = false;
    request_.adjust_fields = [is_csv = is_csv(), is_json = format_ == "json",
                              is_fixed = request_.partial && !is_flexible_](InputTarget& fields) {
      fields.by_position = is_csv;
      fields.default_missing_columns = is_json || (!is_csv && fields.default_missing_columns);
      if (!is_fixed) return;
      for (InputColumn& field : fields.columns) field.may_be_kept = false;
    };
  }

  DelimitedText ReadDialect() const {
    DelimitedText dialect;
    dialect.separator = headers_.Bytes({"column_separator"}, kMaxDelimiterBytes).value_or("\t");
    dialect.line_end =
        headers_.Bytes({"line_delimiter", "row_delimiter"}, kMaxDelimiterBytes).value_or("\n");
    if (dialect.separator.starts_with(dialect.line_end)) {
      Fail(ErrorCode::kInvalid, "header column_separator starts with the line delimiter");
    }
    if (const auto enclose = headers_.Bytes({"enclose"}, 1)) dialect.enclose = enclose->front();
    if (const auto escape = headers_.Bytes({"escape"}, 1)) dialect.escape = escape->front();
    dialect.trims_spaces = headers_.Flag({"trim_space"});
    dialect.trims_quotes = headers_.Flag({"trim_double_quotes"});
    const auto lines = headers_.Number<uint64_t>({"skip_lines", "skip_header"}, 0, UINT32_MAX);
    dialect.skip_lines = format_ == "csv" ? lines.value_or(0) : format_ == "csv_with_names" ? 1 : 2;
    return dialect;
  }

  JsonSelection ReadSelection() const {
    const Names delimiter = {"line_delimiter", "row_delimiter"};
    const std::string line_end = headers_.Bytes(delimiter, kMaxDelimiterBytes).value_or("\n");
    if (headers_.Flag({"read_json_by_line"}) && !std::ranges::all_of(line_end, IsJsonSpace)) {
      headers_.Refuse(delimiter, "is not supported for JSON", ErrorCode::kUnsupported);
    }
    JsonSelection selection;
    if (const auto root = headers_.Text({"json_root"})) {
      selection.root = headers_.Path({"json_root"}, *root);
    }
    const Names header = {"jsonpaths"};
    const auto paths = headers_.Text(header);
    if (!paths) return selection;
    constexpr std::string_view kNoList = R"(is no list of paths like ["$.id", "$.a.b[0]"])";
    if (!paths->starts_with('[') || !ScanJsonDocument(*paths).ok())
      headers_.Refuse(header, kNoList);
    std::string scratch;
    for (JsonItems items(*paths); items.Next();) {
      if (!items.value().starts_with('"')) headers_.Refuse(header, kNoList);
      if (selection.fields.size() == fields_.size()) {
        headers_.Refuse(header, fmt::format("has more paths than the {} fields", fields_.size()));
      }
      const std::string_view path = JsonStringContent(items.value(), scratch);
      selection.fields.push_back(
          {fields_[selection.fields.size()], headers_.Path(header, path == "$." ? "$" : path)});
    }
    return selection;
  }

  void ChooseDecoding() {
    std::vector<std::string> codecs;
    for (const std::string_view name : {"content-encoding", "compress_type", "compression"}) {
      codecs.push_back(headers_.Choice({name}, {"plain", "identity", "gz", "gzip", "zstd"}));
    }
    std::optional<DelimitedText> dialect;
    if (is_csv()) request_.csv.separator = dialect.emplace(ReadDialect()).csv_separator();
    const JsonSelection selection = format_ == "json" ? ReadSelection() : JsonSelection();
    load_.selects_json = selection.root || !selection.fields.empty();
    // Clients name one compression in several of the headers.
    const bool is_gzip = std::ranges::count(codecs, "gz") + std::ranges::count(codecs, "gzip") != 0;
    const bool is_zstd = std::ranges::count(codecs, "zstd") != 0;
    load_.decode = [=, selects = load_.selects_json](std::unique_ptr<ByteSource> body) {
      if (is_gzip) body = DecodeGzip(std::move(body));
      if (is_zstd) body = DecodeZstd(std::move(body));
      if (dialect) return AsCsv(std::move(body), *dialect);
      return selects ? SelectJson(std::move(body), selection) : std::move(body);
    };
  }

  const HeaderValues headers_;
  const TableSchema& schema_;
  StreamLoad load_;
  LoadRequest& request_ = load_.request;
  std::string format_;
  std::vector<std::string> fields_;  // The input's, if they have an order.
  bool names_fields_ = false;
  bool is_flexible_ = false;
};

}  // namespace

StreamLoad ReadStreamLoadHeaders(const HttpHeaders& headers, const TableSnapshot& table) {
  return HeaderReader(headers, table).Read();
}

}  // namespace stele
