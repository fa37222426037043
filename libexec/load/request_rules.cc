#include "libexec/load/request_rules.h"

#include <algorithm>

#include "libexec/formats/byte_source.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

constexpr size_t kMaxLabelBytes = 128;

void CheckChanges(const LoadRequest& request) {
  const auto require = [](bool holds, std::string_view rule) {
    if (!holds) Fail(ErrorCode::kUsage, "{}", rule);
  };
  require(int{request.partial} + int{request.deletes} + int{Overwrites(request)} <= 1,
          "give only one of --partial, --delete, --overwrite and --overwrite-where");
  require(request.partial || !request.csv.keep_text, "--keep goes only with --partial");
  require(request.partial || !request.refuse_new_keys, "--new-keys goes only with --partial");
  require(request.csv.keep_text != request.csv.null_text,
          "--keep and --null have the same text; change one");
  require(!request.default_missing_columns || !(request.partial || request.deletes),
          "--missing-columns default goes with neither --partial nor --delete");
  require(!request.deletes || !request.merge_condition,
          "deletes ignore a merge condition; remove --merge-condition");
  require(request.create || request.key.empty(), "--key goes only with --create");
  require(!request.sequence || !request.key.empty(), "--sequence goes only with --create --key");
  require(!request.deletes || !(request.create || request.add_new_columns),
          "--delete goes with neither --create nor --new-columns add");
}

}  // namespace

bool Overwrites(const LoadRequest& request) { return request.overwrite || request.overwrite_where; }

void CheckRequest(const LoadRequest& request) {
  CheckChanges(request);
  if (request.label && (request.label->empty() || request.label->size() > kMaxLabelBytes)) {
    Fail(ErrorCode::kUsage, "--label: a label has 1 to {} bytes, and this one has {}",
         kMaxLabelBytes, request.label->size());
  }
  if (request.overwrite && request.overwrite_where) {
    Fail(ErrorCode::kUsage, "give --overwrite or --overwrite-where, not both");
  }
  if (request.allow_empty && !Overwrites(request)) {
    Fail(ErrorCode::kUsage, "--allow-empty goes only with --overwrite or --overwrite-where");
  }
  if (std::ranges::count(request.inputs, "-") > 1) {
    Fail(ErrorCode::kUsage, "'-' is given twice, but stdin can be read only once");
  }
  if (request.open_input) return;
  for (const std::string& path : request.inputs) CheckReadable(path);
}

void RequireSameKeys(const TableSchema& schema, const LoadRequest& request) {
  const auto is_in_key = [&](const std::string& name) {
    return std::ranges::count(schema.key, schema.FindColumn(name)) != 0;
  };
  const bool is_same_key = schema.is_keyed() && schema.key.size() == request.key.size() &&
                           std::ranges::all_of(request.key, is_in_key);
  const bool is_same_sequence =
      !request.sequence ||
      (schema.sequence_column && schema.sequence_column == schema.FindColumn(*request.sequence));
  if (request.key.empty() || (is_same_key && is_same_sequence)) return;
  Fail(ErrorCode::kInvalid,
       "table {} exists, but not with this {}; remove the option, or drop the table",
       request.table.ToString(), is_same_key ? "--sequence" : "--key");
}

LoadResult SettleLabel(const LoadRequest& request, const LabelRecord& earlier,
                       const std::string& fingerprint) {
  if (earlier.fingerprint != fingerprint) {
    Fail(ErrorCode::kAlreadyExists,
         "label {} was committed to table {} as version {} with different input; nothing was "
         "loaded. Give new input a new label",
         QuoteForMessage(*request.label), request.table.ToString(), earlier.version);
  }
  LoadResult result;
  result.status = LoadStatus::kDuplicate;
  result.version = earlier.version;
  return result;
}

InputTarget TargetFor(const TableSchema& schema, const LoadRequest& request, int64_t now_micros) {
  InputTarget target;
  target.ignore_new_columns = request.ignore_new_columns;
  target.default_missing_columns = request.default_missing_columns;
  for (size_t i = 0; i < schema.columns.size(); ++i) {
    const ColumnSchema& column = schema.columns[i];
    // One constant in these would make rows replace, or lose to, rows that they should not.
    const bool must_be_given =
        (schema.is_keyed() && std::ranges::count(schema.key, i) != 0 &&
         column.default_kind == DefaultKind::kNone) ||
        (schema.sequence_column == i && column.default_kind != DefaultKind::kCurrentTimestamp);
    InputColumn& input = target.columns.emplace_back();
    input.name = column.name;
    input.type = column.type;
    input.nullable = column.nullable;
    if (!must_be_given) input.fallback = column.DefaultAt(now_micros);
    input.is_key = schema.is_keyed() && std::ranges::count(schema.key, i) != 0;
    input.is_sequence = schema.sequence_column == i;
    input.may_be_kept =
        !input.is_key && (request.partial || (request.deletes && schema.sequence_column == i));
    input.is_unused = request.deletes && !input.is_key && !input.may_be_kept;
    input.is_generated = !column.generated_as.empty();
    input.is_unused |= input.is_generated;
    // A number that is a key cannot be left to the write where it must name a stored row.
    input.is_numbered =
        column.auto_increment_start && !(input.is_key && (request.partial || request.deletes));
    input.nullable |= input.is_generated || input.is_numbered;
    if (input.is_optional() && !input.fallback) input.fallback.emplace();
  }
  target.takes_delete_marker = !request.deletes;
  return target;
}

}  // namespace stele
