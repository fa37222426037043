#include "libexec/server/mysql/replies.h"

#include <algorithm>
#include <bit>

#include "libexec/server/error_numbers.h"
#include "libexec/server/leading_characters.h"
#include "libstore/column/calendar.h"
#include "libstore/column/value_text.h"

namespace stele::mysql {
namespace {

constexpr uint8_t kOkHeader = 0x00;
constexpr uint8_t kNullValue = 0xFB;
constexpr uint8_t kEofHeader = 0xFE;
constexpr uint8_t kErrorHeader = 0xFF;

constexpr uint16_t kBinaryFlag = 1 << 7;
constexpr uint8_t kAnyDecimals = 31;
constexpr uint32_t kMaxCharacterBytes = 4;  // Clients divide a text's length by it.
constexpr size_t kMaxNameBytes = 1024;

struct FieldFormat {
  FieldType type;
  uint32_t length;  // Of the longest value, as text.
  uint8_t decimals = 0;
};

FieldFormat FormatOf(DataType type) {
  const uint32_t point = type.scale > 0 ? 1 : 0;
  switch (type.id) {
    case TypeId::kNull:
      return {FieldType::kNull, 0};
    case TypeId::kBoolean:
      return {FieldType::kTiny, 1};
    case TypeId::kTinyInt:
      return {FieldType::kTiny, 4};
    case TypeId::kSmallInt:
      return {FieldType::kShort, 6};
    case TypeId::kInt:
      return {FieldType::kLong, 11};
    case TypeId::kBigInt:
      return {FieldType::kLongLong, 20};
    case TypeId::kLargeInt:
      return {FieldType::kDecimal, 40};
    case TypeId::kFloat:
      return {FieldType::kFloat, 12, kAnyDecimals};
    case TypeId::kDouble:
      return {FieldType::kDouble, 22, kAnyDecimals};
    case TypeId::kDecimal:
      return {FieldType::kDecimal, 1 + type.precision + point, type.scale};
    case TypeId::kDate:
      return {FieldType::kDate, 10};
    case TypeId::kDateTime:
      return {FieldType::kDateTime, 19 + point + type.scale, type.scale};
    case TypeId::kChar:
      return {FieldType::kString, type.length * kMaxCharacterBytes};
    case TypeId::kVarchar:
      return {FieldType::kVarString, type.length * kMaxCharacterBytes};
    case TypeId::kJson:
      return {FieldType::kJson, kMaxStringBytes * kMaxCharacterBytes};
    case TypeId::kString:
    case TypeId::kBitmap:
    case TypeId::kHll:
      break;
  }
  return {FieldType::kVarString, kMaxStringBytes * kMaxCharacterBytes};
}

void AppendDefinition(const ResultColumn& column, std::string_view table, std::string& out) {
  const std::string_view name = LeadingCharacters(column.name, kMaxNameBytes);
  for (const std::string_view text :
       {std::string_view("def"), std::string_view(), table, table, name, name}) {
    AppendCountedText(text, out);
  }
  const FieldFormat format = FormatOf(column.type);
  const bool is_text = column.type.physical() == Physical::kString;
  AppendCount(12, out);  // The bytes that follow.
  AppendInteger(is_text ? kUtf8mb4Bin : kBinaryCollation, 2, out);
  AppendInteger(format.length, 4, out);
  AppendInteger(static_cast<uint8_t>(format.type), 1, out);
  AppendInteger(is_text ? 0 : kBinaryFlag, 2, out);
  AppendInteger(format.decimals, 3, out);
}

void AppendBinaryTime(int64_t micros, std::string& out) {
  const int64_t days = DaysFromMicros(micros);
  const int64_t in_day = micros - days * kMicrosPerDay;
  const int64_t seconds = in_day / kMicrosPerSecond;
  const int64_t fraction = in_day % kMicrosPerSecond;
  const CivilDate date = CivilFromDays(days);
  AppendCount(fraction != 0 ? 11 : seconds != 0 ? 7 : 4, out);
  AppendInteger(date.year | date.month << 16 | date.day << 24, 4, out);
  if (in_day == 0) return;
  AppendInteger(seconds / 3600 | seconds / 60 % 60 << 8 | seconds % 60 << 16, 3, out);
  if (fraction != 0) AppendInteger(fraction, 4, out);
}

void AppendWarningCount(size_t warnings, std::string& out) {
  AppendInteger(std::min<size_t>(warnings, UINT16_MAX), 2, out);
}

}  // namespace

void Replies::WriteOk(uint8_t header, uint64_t affected_rows, size_t warnings) {
  std::string& out = channel_.BeginPacket();
  AppendInteger(header, 1, out);
  AppendCount(affected_rows, out);
  AppendCount(0, out);  // The last AUTO_INCREMENT number.
  AppendInteger(status_, 2, out);
  AppendWarningCount(warnings, out);
  channel_.EndPacket();
}

void Replies::Ok(uint64_t affected_rows, size_t warnings) {
  WriteOk(kOkHeader, affected_rows, warnings);
}

void Replies::Failure(const Error& error) {
  const ErrorNumber number = NumberOf(error);
  std::string& out = channel_.BeginPacket();
  AppendInteger(kErrorHeader, 1, out);
  AppendInteger(number.number, 2, out);
  out.append(1, '#').append(number.sql_state).append(error.what());
  channel_.EndPacket();
}

void Replies::End(size_t warnings) {
  if (!sends_eof_) return WriteOk(kEofHeader, 0, warnings);
  std::string& out = channel_.BeginPacket();
  AppendInteger(kEofHeader, 1, out);
  AppendWarningCount(warnings, out);
  AppendInteger(status_, 2, out);
  channel_.EndPacket();
}

void Replies::Columns(const std::vector<ResultColumn>& columns) {
  for (const ResultColumn& column : columns) {
    AppendDefinition(column, "", channel_.BeginPacket());
    channel_.EndPacket();
  }
  if (sends_eof_ && !columns.empty()) End();
}

void Replies::Fields(const std::vector<ResultColumn>& columns, std::string_view table) {
  for (const ResultColumn& column : columns) {
    std::string& out = channel_.BeginPacket();
    AppendDefinition(column, table, out);
    AppendInteger(kNullValue, 1, out);  // Its default.
    channel_.EndPacket();
  }
  End();
}

template <typename Sending>
void RowSender::Guard(Sending send) {
  try {
    if (!is_disconnected_) return send();
  } catch (const Disconnected&) {
    is_disconnected_ = true;
  }
  Fail(ErrorCode::kCancelled, "the client has gone, or does not read");
}

void RowSender::Begin(const std::vector<ResultColumn>& columns) {
  types_.reserve(columns.size());
  for (const ResultColumn& column : columns) types_.push_back(column.type);
  Guard([&] {
    AppendCount(columns.size(), replies_.channel().BeginPacket());
    replies_.channel().EndPacket();
    replies_.Columns(columns);
  });
}

void RowSender::Write(const Batch& rows) {
  PacketChannel& channel = replies_.channel();
  const auto append =
      encoding_ == Encoding::kText ? &RowSender::AppendTextRow : &RowSender::AppendBinaryRow;
  Guard([&] {
    for (size_t row = 0; row < rows.rows; ++row) {
      (this->*append)(rows, row, channel.BeginPacket());
      channel.EndPacket();
    }
  });
}

void RowSender::AppendTextValue(const Column& column, size_t row, DataType type, std::string& out) {
  if (type.is_text() || type.is_json()) return AppendCountedText(column.TextAt(row).view(), out);
  text_.clear();
  AppendText(column, row, type.id == TypeId::kBoolean ? DataType::TinyInt() : type, text_);
  AppendCountedText(text_, out);
}

void RowSender::AppendBinaryValue(const Column& column, size_t row, DataType type,
                                  std::string& out) {
  if (const size_t bytes = IntegerBytes(FormatOf(type).type)) {
    AppendInteger(column.values<int64_t>()[row], bytes, out);
  } else if (type.id == TypeId::kFloat) {
    const auto value = static_cast<float>(column.values<double>()[row]);
    AppendInteger(std::bit_cast<uint32_t>(value), 4, out);
  } else if (type.id == TypeId::kDouble) {
    AppendInteger(std::bit_cast<uint64_t>(column.values<double>()[row]), 8, out);
  } else if (type.is_temporal()) {
    const int64_t unit = type.id == TypeId::kDate ? kMicrosPerDay : 1;
    AppendBinaryTime(column.values<int64_t>()[row] * unit, out);
  } else {
    AppendTextValue(column, row, type, out);
  }
}

void RowSender::AppendTextRow(const Batch& rows, size_t row, std::string& out) {
  for (size_t c = 0; c < types_.size(); ++c) {
    if (rows.columns[c].IsNull(row)) {
      AppendInteger(kNullValue, 1, out);
    } else {
      AppendTextValue(rows.columns[c], row, types_[c], out);
    }
  }
}

void RowSender::AppendBinaryRow(const Batch& rows, size_t row, std::string& out) {
  constexpr size_t kUnusedBits = 2;  // In front of the marks for NULL.
  AppendInteger(kOkHeader, 1, out);
  const size_t marks = out.size();
  out.append((kUnusedBits + types_.size() + 7) / 8, '\0');
  for (size_t c = 0; c < types_.size(); ++c) {
    if (rows.columns[c].IsNull(row)) {
      out[marks + (kUnusedBits + c) / 8] |= static_cast<char>(1 << (kUnusedBits + c) % 8);
    } else {
      AppendBinaryValue(rows.columns[c], row, types_[c], out);
    }
  }
}

}  // namespace stele::mysql
