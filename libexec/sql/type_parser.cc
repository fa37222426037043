#include "libexec/sql/type_parser.h"

#include <algorithm>
#include <string>
#include <vector>

#include "libstore/base/names.h"

namespace stele {
namespace {

constexpr DataType kBareDecimal = DataType::Decimal(kMaxDecimalPrecision, 9);
constexpr DataType kBareVarchar = DataType::Varchar(65533);
constexpr uint64_t kMaxDisplayWidth = 255;
constexpr uint64_t kFloatMantissaBits = 24;
constexpr uint64_t kDoubleMantissaBits = 53;

struct TypeSpelling {
  std::string_view phrase;
  DataType bare;  // What it means without arguments.
};

// A longer phrase stands before its own beginning.
constexpr TypeSpelling kTypes[] = {
    {"BOOLEAN", DataType::Boolean()},
    {"BOOL", DataType::Boolean()},
    {"LOGICAL", DataType::Boolean()},
    {"INT1", DataType::TinyInt()},
    {"INT2", DataType::SmallInt()},
    {"SHORT", DataType::SmallInt()},
    {"INT4", DataType::Int()},
    {"INT8", DataType::BigInt()},
    {"LONG", DataType::BigInt()},
    {"HUGEINT", DataType::LargeInt()},
    {"INT128", DataType::LargeInt()},
    {"FLOAT4", DataType::Float()},
    {"FLOAT8", DataType::Double()},
    {"TINYINT", DataType::TinyInt()},
    {"SMALLINT", DataType::SmallInt()},
    {"INT", DataType::Int()},
    {"INTEGER", DataType::Int()},
    {"MEDIUMINT", DataType::Int()},
    {"BIGINT", DataType::BigInt()},
    {"LARGEINT", DataType::LargeInt()},
    {"FLOAT", DataType::Float()},
    {"DOUBLE PRECISION", DataType::Double()},
    {"DOUBLE", DataType::Double()},
    {"REAL", DataType::Double()},
    {"DECIMAL", kBareDecimal},
    {"DECIMALV2", kBareDecimal},
    {"DECIMALV3", kBareDecimal},
    {"DECIMAL32", DataType::Decimal(9, 0)},
    {"DECIMAL64", DataType::Decimal(kMaxInt64DecimalPrecision, 0)},
    {"DECIMAL128", DataType::Decimal(kMaxDecimalPrecision, 0)},
    {"NUMERIC", kBareDecimal},
    {"DATE", DataType::Date()},
    {"DATEV1", DataType::Date()},
    {"DATEV2", DataType::Date()},
    {"DATETIME", DataType::DateTime()},
    {"DATETIMEV1", DataType::DateTime()},
    {"TIMESTAMP_S", DataType::DateTime()},
    {"TIMESTAMP_MS", DataType::DateTime(3)},
    {"TIMESTAMP_US", DataType::DateTime(kMaxDateTimeScale)},
    {"DATETIMEV2", DataType::DateTime()},
    {"TIMESTAMP", DataType::DateTime()},
    {"CHARACTER VARYING", kBareVarchar},
    {"CHARACTER", DataType::Char(1)},
    {"CHAR", DataType::Char(1)},
    {"VARCHAR", kBareVarchar},
    {"NVARCHAR", kBareVarchar},
    {"BPCHAR", kBareVarchar},
    {"VARBINARY", kBareVarchar},
    {"STRING", DataType::String()},
    {"TEXT", DataType::String()},
    {"TINYTEXT", DataType::String()},
    {"MEDIUMTEXT", DataType::String()},
    {"LONGTEXT", DataType::String()},
    {"BITMAP", DataType::Bitmap()},
    {"HLL", DataType::Hll()},
    {"JSON", DataType::Json()},
    {"JSONB", DataType::Json()},
};

constexpr std::string_view kNestedTypes[] = {"ARRAY", "MAP", "STRUCT", "VARIANT"};

struct RefusedType {
  std::string_view name;
  std::string_view instead = {};
};

constexpr std::string_view kUseAutoIncrement = "use BIGINT AUTO_INCREMENT";
constexpr std::string_view kUseString = "use STRING";

constexpr RefusedType kRefusedTypes[] = {
    {"AGG_STATE"},
    {"BIGSERIAL", kUseAutoIncrement},
    {"BINARY"},
    {"BIT"},
    {"BLOB"},
    {"BYTEA"},
    {"DECIMAL256"},
    {"ENUM", kUseString},
    {"INTERVAL"},
    {"IPV4", kUseString},
    {"IPV6", kUseString},
    {"PERCENTILE"},
    {"QUANTILE_STATE"},
    {"SERIAL", kUseAutoIncrement},
    {"TIME"},
    {"TIMESTAMP_NS", "use DATETIME(6)"},
    {"TIMESTAMPTZ", "use DATETIME and store UTC"},
    {"UBIGINT", "use LARGEINT"},
    {"UHUGEINT"},
    {"UINTEGER", "use BIGINT"},
    {"UNSIGNED"},
    {"USMALLINT", "use INT"},
    {"UTINYINT", "use SMALLINT"},
    {"UUID", "use CHAR(36)"},
    {"YEAR", "use SMALLINT"},
};

uint32_t ExpectInRange(TokenStream& in, std::string_view what, uint64_t least, uint64_t most) {
  const size_t offset = in.offset();
  const uint64_t value = in.ExpectCount(what);
  if (value < least || value > most) {
    in.FailAt(offset, ErrorCode::kInvalid,
              fmt::format("{} is from {} to {}, not {}", what, least, most, value));
  }
  return static_cast<uint32_t>(value);
}

// What stands between the parentheses.
DataType ParseArguments(TokenStream& in, DataType bare) {
  if (bare.is_integer()) {
    ExpectInRange(in, "the display width", 0, kMaxDisplayWidth);
    return bare;
  }
  switch (bare.id) {
    case TypeId::kFloat: {
      const uint32_t bits = ExpectInRange(in, "the precision of a FLOAT", 1, kDoubleMantissaBits);
      return bits > kFloatMantissaBits ? DataType::Double() : bare;
    }
    case TypeId::kDecimal: {
      const uint32_t digits =
          ExpectInRange(in, "the precision of a DECIMAL", 1, kMaxDecimalPrecision);
      const uint32_t scale =
          in.Accept(",") ? ExpectInRange(in, "the scale of this DECIMAL", 0, digits) : 0;
      return DataType::Decimal(static_cast<int>(digits), static_cast<int>(scale));
    }
    case TypeId::kDateTime:
      return DataType::DateTime(
          static_cast<int>(ExpectInRange(in, "the precision of a DATETIME", 0, kMaxDateTimeScale)));
    case TypeId::kChar:
      return DataType::Char(ExpectInRange(in, "the length of a CHAR", 1, kMaxCharBytes));
    case TypeId::kVarchar:
      if (in.Accept("*")) return bare;
      return DataType::Varchar(ExpectInRange(in, "the length of a VARCHAR", 1, kMaxVarcharBytes));
    default:
      in.FailAt(in.offset(), ErrorCode::kInvalid, ToString(bare) + " takes no length or precision");
  }
}

// How far ahead the token lies that follows the type's name and its parentheses.
size_t AfterArguments(const TokenStream& in) {
  size_t ahead = in.At("DOUBLE PRECISION") ? 2 : 1;
  for (int depth = 0; (depth > 0 || in.spelling(ahead) == "(") && in.kind(ahead) != TokenKind::kEnd;
       ++ahead) {
    depth += int{in.spelling(ahead) == "("} - int{in.spelling(ahead) == ")"};
    if (depth == 0) return ahead + 1;
  }
  return ahead;
}

// The types of the parts are not kept, so any will do.
void SkipNestedType(TokenStream& in) {
  for (size_t left = AfterArguments(in); left > 0; --left) in.Take();
  while (in.Accept("[")) {
    if (in.kind() == TokenKind::kNumber) in.Take();
    in.Expect("]");
  }
  for (int depth = in.Accept("<") ? 1 : 0; depth > 0;) {
    if (in.kind() == TokenKind::kEnd || (depth == 1 && in.spelling() == ">>")) in.Expect(">");
    const std::string_view token = in.Take();
    depth += token == "<" ? 1 : token == ">" ? -1 : token == ">>" ? -2 : 0;
  }
}

DataType ParseType(TokenStream& in, bool unbounded_text) {
  if (AtNestedType(in)) {
    SkipNestedType(in);
    return DataType::Json();
  }
  for (const TypeSpelling& spelling : kTypes) {
    if (!in.Accept(spelling.phrase)) continue;
    DataType type = spelling.bare;
    if (in.Accept("(")) {
      type = ParseArguments(in, type);
      in.Expect(")");
    } else if (unbounded_text && type.is_text()) {
      type = DataType::String();
    }
    if (type.id == TypeId::kDateTime) in.Accept("WITHOUT TIME ZONE");
    if (type.is_integer()) in.Accept("SIGNED");
    return type;
  }
  if (std::ranges::any_of(kNestedTypes, [&](auto name) { return in.Accept(name); })) in.Expect("<");
  for (const auto& [name, instead] : kRefusedTypes) {
    if (in.At(name)) in.Refuse(in.offset(), fmt::format("the type {}", name), instead);
  }
  in.Unexpected("a type");
}

}  // namespace

bool IsTypeName(std::string_view word) {
  const auto is_word = [&](std::string_view name) { return EqualsIgnoreCase(name, word); };
  return std::ranges::any_of(kTypes, is_word, &TypeSpelling::phrase) ||
         std::ranges::any_of(kNestedTypes, is_word) ||
         std::ranges::any_of(kRefusedTypes, is_word, &RefusedType::name);
}

bool AtListType(const TokenStream& in) {
  // A name is asked about too, so a plain type's few arguments must bound the search.
  const bool is_bounded = in.spelling(1) != "(" || in.spelling(3) == ")" || in.spelling(5) == ")";
  return is_bounded && IsTypeName(in.spelling()) && in.spelling(AfterArguments(in)) == "[";
}

bool AtNestedType(const TokenStream& in) {
  return AtListType(in) || std::ranges::any_of(kNestedTypes, [&](std::string_view name) {
           return in.At(name) &&
                  (name == "VARIANT" || in.spelling(1) == "<" || in.spelling(1) == "(");
         });
}

DataType ParseColumnType(TokenStream& in) { return ParseType(in, /*unbounded_text=*/false); }

DataType ParseCastType(TokenStream& in) {
  if (AtNestedType(in) && !in.At("VARIANT")) {
    in.Refuse(in.offset(), "a cast to " + (AtListType(in) ? "ARRAY" : ToUpper(in.spelling())),
              "cast to JSON");
  }
  if (in.Accept("SIGNED INTEGER") || in.Accept("SIGNED INT") || in.Accept("SIGNED")) {
    return DataType::BigInt();
  }
  if (in.Accept("UNSIGNED INTEGER") || in.Accept("UNSIGNED INT") || in.Accept("UNSIGNED")) {
    return DataType::LargeInt();
  }
  return ParseType(in, /*unbounded_text=*/true);
}

}  // namespace stele
