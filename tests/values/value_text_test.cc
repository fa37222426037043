#include "libstore/column/value_text.h"

#include <doctest/doctest.h>

#include <bit>
#include <random>

#include "libstore/column/calendar.h"

namespace stele {
namespace {

// The value as it prints, or why it does not parse.
std::string Reprint(std::string_view text, DataType type) {
  Value value;
  const ParseStatus status = ParseValue(text, type, value);
  if (status == ParseStatus::kOk) return ToText(value, type);
  return status == ParseStatus::kMalformed ? "malformed" : "out of range";
}

void CheckSpellings(DataType type,
                    std::initializer_list<std::pair<std::string_view, std::string_view>> cases) {
  for (const auto& [written, expected] : cases) {
    const std::string text(written);
    CAPTURE(text);
    CHECK(Reprint(text, type) == std::string(expected));
  }
}

TEST_CASE("the calendar agrees with counting every day from year 0 to 9999") {
  int64_t days = kMinDays;
  int disagreements = 0;
  for (int year = 0; year <= 9999; ++year) {
    for (int month = 1; month <= 12; ++month) {
      for (int day = 1, last = DaysInMonth(year, month); day <= last; ++day, ++days) {
        const CivilDate date = CivilFromDays(days);
        disagreements += date.year != year || date.month != month || date.day != day ||
                         DaysFromCivil(date) != days;
      }
    }
  }
  CHECK(disagreements == 0);
  CHECK(days == kMaxDays + 1);
  CHECK(DaysFromCivil({1970, 1, 1}) == 0);
}

TEST_CASE("integers are exact and stay within their type") {
  CheckSpellings(DataType::TinyInt(), {{"127", "127"},
                                       {"-128", "-128"},
                                       {"128", "out of range"},
                                       {"-129", "out of range"},
                                       {" +007 ", "7"},
                                       {"12.0", "12"},
                                       {"12.5", "malformed"},
                                       {"1e2", "100"},
                                       {"-0", "0"},
                                       {"", "malformed"},
                                       {"-", "malformed"},
                                       {"1 2", "malformed"},
                                       {"+-1", "malformed"},
                                       {"0x10", "malformed"}});
  CheckSpellings(DataType::BigInt(), {{"-9223372036854775808", "-9223372036854775808"},
                                      {"9223372036854775808", "out of range"}});
  CheckSpellings(
      DataType::LargeInt(),
      {{"-170141183460469231731687303715884105728", "-170141183460469231731687303715884105728"},
       {"170141183460469231731687303715884105728", "out of range"},
       {"340282366920938463463374607431768211457", "out of range"}});
}

TEST_CASE("decimals round half away from zero and take exponents exactly") {
  CheckSpellings(DataType::Decimal(5, 2), {{"1.005", "1.01"},
                                           {"-1.005", "-1.01"},
                                           {"1.0049999", "1.00"},
                                           {".5", "0.50"},
                                           {"5.", "5.00"},
                                           {"999.994", "999.99"},
                                           {"999.995", "out of range"},
                                           {"1.5E2", "150.00"},
                                           {"5e-3", "0.01"},
                                           {"5e-4", "0.00"},
                                           {"-0.001", "0.00"},
                                           {"0e999999999999", "0.00"},
                                           {"1e999999999999", "out of range"},
                                           {"1e-999999999999", "0.00"},
                                           {"1e", "malformed"},
                                           {".", "malformed"},
                                           {"1,5", "malformed"}});
  CheckSpellings(DataType::Decimal(38, 38),
                 {{"1e-38", "0.00000000000000000000000000000000000001"}, {"1", "out of range"}});
}

TEST_CASE("floating-point numbers print in the shortest form that reads back") {
  CheckSpellings(DataType::Double(), {{"123.0", "123"},
                                      {"+0.1", "0.1"},
                                      {"-0", "-0"},
                                      {"1e100", "1e+100"},
                                      {"nan", "NaN"},
                                      {"-inf", "-Infinity"},
                                      {"1e999", "out of range"},
                                      {"1e-999", "0"},
                                      {"1.5x", "malformed"},
                                      {"", "malformed"}});
  CheckSpellings(DataType::Float(), {{"0.1", "0.1"}, {"1e39", "out of range"}});
}

TEST_CASE("dates take every unambiguous spelling, and no other") {
  CheckSpellings(DataType::Date(), {{"2021/3/4", "2021-03-04"},
                                    {"20210304", "2021-03-04"},
                                    {"2021.03.04", "2021-03-04"},
                                    {"2021-03-04T00:00:00Z", "2021-03-04"},
                                    {"2021-03-04 00:00:01", "malformed"},
                                    {"2021-02-29", "out of range"},
                                    {"0000-00-00", "out of range"},
                                    {"04/03/2021", "malformed"},
                                    {"21-03-04", "malformed"},
                                    {"2021-03/04", "malformed"},
                                    {"2021", "malformed"}});
  CheckSpellings(DataType::DateTime(3), {{"2021-03-04", "2021-03-04 00:00:00.000"},
                                         {"2021-3-4 5:6", "2021-03-04 05:06:00.000"},
                                         {"20210304050607", "2021-03-04 05:06:07.000"},
                                         {"20210304T050607.5Z", "2021-03-04 05:06:07.500"},
                                         {"2021-03-04T01:00:00+05:30", "2021-03-03 19:30:00.000"},
                                         {"2021-03-04 23:00:00 -0100", "2021-03-05 00:00:00.000"},
                                         {"2021-03-04 12:30 AM", "2021-03-04 00:30:00.000"},
                                         {"1969-12-31 23:59:59.9995", "1970-01-01 00:00:00.000"},
                                         {"9999-12-31 23:59:59.9995", "out of range"},
                                         {"2021-03-04 24:00:00", "out of range"},
                                         {"2021-03-04 10:00:00 EST", "malformed"},
                                         {"2021-03-04T", "malformed"}});
}

TEST_CASE("booleans take their usual spellings, and text its length in bytes") {
  CheckSpellings(DataType::Boolean(),
                 {{"TRUE", "1"}, {"f", "0"}, {" Yes", "1"}, {"0", "0"}, {"2", "malformed"}});
  CheckSpellings(DataType::Varchar(3), {{" a ", " a "}, {"\xC3\xA9\xC3\xA9", "out of range"}});
}

TEST_CASE("every printed value reads back as itself") {
  std::mt19937_64 random(1);
  const auto check = [](const Value& value, DataType type) {
    std::string text;
    AppendText(Column::Repeat(type.physical(), value, 1), 0, type, text);
    CAPTURE(text);
    REQUIRE((ParseValue(text, type) == value));
  };
  for (int round = 0; round < 3000; ++round) {
    const auto wide = static_cast<Int128>(UInt128{random()} << 64 | random()) >> random() % 128;
    check(Value::Integer(wide), DataType::LargeInt());
    const int precision = 1 + static_cast<int>(random() % 38);
    check(Value::Integer(wide % kPowersOfTen[precision]),
          DataType::Decimal(precision, static_cast<int>(random() % (precision + 1))));
    check(Value::Real(std::bit_cast<double>(random())), DataType::Double());
    check(Value::Real(std::bit_cast<float>(static_cast<uint32_t>(random()))), DataType::Float());
    const int64_t days = kMinDays + static_cast<int64_t>(random() % (kMaxDays - kMinDays + 1));
    check(Value::Integer(days), DataType::Date());
    const int scale = round % 7;
    const Int128 micros = random() % kMicrosPerDay;
    check(Value::Integer(days * kMicrosPerDay + micros - micros % kPowersOfTen[6 - scale]),
          DataType::DateTime(scale));
  }
}

}  // namespace
}  // namespace stele
