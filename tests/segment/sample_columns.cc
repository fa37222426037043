#include "tests/segment/sample_columns.h"

#include <doctest/doctest.h>
#include <hwy/targets.h>

#include <bit>
#include <cmath>

#include "libstore/column/column_builder.h"
#include "libstore/encoding/page_rows.h"

namespace stele {
namespace {

template <typename T>
T OneOf(std::initializer_list<T> choices, Random& random) {
  return choices.begin()[random() % choices.size()];
}

std::string Words(size_t count, Random& random) {
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    text += OneOf({"amber ", "birch, ", "a ", "of ", "creek. ", "Donaudampfschifffahrt ", "naïve ",
                   "fjord ", "日本語", "heron-", "island ", "juniper "},
                  random);
  }
  return text.substr(0, text.size() - random() % 2 * (count != 0));
}

std::string Letters(size_t count, std::string_view alphabet, Random& random) {
  std::string text(count, ' ');
  for (char& c : text)
    c = alphabet.empty() ? static_cast<char>(random()) : alphabet[random() % alphabet.size()];
  return text;
}

Shape Integers(std::string name, std::string encoding, int64_t (*make)(int64_t, Random&)) {
  return {std::move(name), Physical::kInt64, std::move(encoding), [=](size_t row, Random& r) {
            return Value::Integer(make(static_cast<int64_t>(row), r));
          }};
}

Shape Reals(std::string name, std::string encoding, double (*make)(Random&)) {
  return {std::move(name), Physical::kDouble, std::move(encoding),
          [=](size_t, Random& r) { return Value::Real(make(r)); }};
}

Shape Texts(std::string name, std::string encoding, std::string (*make)(size_t, Random&)) {
  return {std::move(name), Physical::kString, std::move(encoding),
          [=](size_t row, Random& r) { return Value::Text(make(row, r)); }};
}

int64_t Below(uint64_t limit, Random& random) { return static_cast<int64_t>(random() % limit); }

}  // namespace

const std::vector<Shape>& Shapes() {
  static const std::vector<Shape> shapes = {
      Integers("one value", "constant", [](int64_t, Random&) { return int64_t{-7}; }),
      Integers("flags", "bit-packed", [](int64_t, Random& r) { return Below(2, r); }),
      Integers("small", "bit-packed", [](int64_t, Random& r) { return Below(300, r) - 150; }),
      Integers("foreign keys", "bit-packed", [](int64_t, Random& r) { return Below(200000, r); }),
      Integers("32 bits", "bit-packed", [](int64_t, Random& r) { return Below(1UL << 32, r); }),
      Integers("cents", "bit-packed", [](int64_t, Random& r) { return 100 * Below(50, r) - 3; }),
      Integers("nearly cents", "bit-packed",
               [](int64_t row, Random& r) { return 100 * Below(50, r) + (row == 77 ? 5 : 0); }),
      Integers("wide steps", "bit-packed",
               [](int64_t, Random& r) { return 86400000000 * (Below(9000, r) - 4000); }),
      Integers("wide codes", "bit-packed",
               [](int64_t, Random& r) { return 6 * Below(1UL << 45, r); }),
      Integers("any bits", "bit-packed",
               [](int64_t, Random& r) { return static_cast<int64_t>(r()); }),
      Integers("extremes", "bit-packed",
               [](int64_t, Random& r) {
                 return OneOf<int64_t>({INT64_MIN, INT64_MAX, 0, -1}, r);
               }),
      Integers("both ends", "bit-packed",
               [](int64_t, Random& r) {
                 return OneOf<int64_t>({INT64_MIN, INT64_MAX}, r);
               }),
      Integers("serial", "delta", [](int64_t row, Random&) { return INT64_MAX - row; }),
      Integers("ascending", "delta", [](int64_t row, Random& r) { return 9 * row + Below(9, r); }),
      Integers("short runs", "run-length",
               [](int64_t row, Random&) { return row * row / 40000 * 37 + row / 5; }),
      Integers("long runs", "run-length",
               [](int64_t row, Random&) { return row / 700 * 7919 % 1000; }),
      {"small LARGEINT", Physical::kInt128, "narrow",
       [](size_t, Random& r) { return Value::Integer(Below(5000, r) - 2500); }},
      {"large LARGEINT", Physical::kInt128, "split",
       [](size_t, Random& r) {
         const Int128 wide = Int128{Below(999, r) - 500} * static_cast<Int128>(r());
         return Value::Integer(
             OneOf({kInt128Min, kInt128Max, wide, wide, Int128{INT64_MAX} + 1}, r));
       }},
      Reals("prices", "decimal",
            [](Random& r) { return static_cast<double>(Below(99999, r) - 500) / 100; }),
      Reals("floats", "float-bits",
            [](Random& r) { return double{std::sin(static_cast<float>(r() % 9999))}; }),
      Reals("doubles", "double-bits",
            [](Random& r) {
              return OneOf({0.0, -0.0, HUGE_VAL, -HUGE_VAL, std::nan(""), 5e-324,
                            std::bit_cast<double>(r())},
                           r);
            }),
      Texts("categories", "dictionary",
            [](size_t, Random& r) -> std::string {
              return OneOf({"", "AIR", "twelve bytes", "thirteen byte",
                            "the same twenty bytes, A. and the end",
                            "the same twenty bytes, B. and the end"},
                           r);
            }),
      Texts(
          "many categories", "dictionary",
          [](size_t row, Random& r) { return "Clerk#0000" + std::to_string(row / 5 + r() % 999); }),
      Texts("prose", "symbols",
            [](size_t row, Random& r) {
              return row % 50 == 0 ? "" : Words(r() % 7, r) + std::to_string(row);
            }),
      Texts("numbered", "symbols",
            [](size_t row, Random&) { return "Customer#" + std::to_string(1000000 + row); }),
      Texts("hex", "symbols",
            [](size_t row, Random& r) {
              return Letters(20, row == 4100 ? "" : "0123456789abcdef", r);
            }),
      Texts("noise", "plain", [](size_t, Random& r) { return Letters(r() % 30, "", r); }),
      Texts("documents", "zstd",
            [](size_t row, Random&) {
              Random same(1);
              return Letters(20, "ab", same) + std::string(70, 'z') + Letters(50, "", same) +
                     std::to_string(row);
            }),
  };
  return shapes;
}

std::vector<Value> MakeValues(const Shape& shape, size_t rows, Nulls nulls, Random& random) {
  std::vector<Value> values(rows);
  for (size_t row = 0; row < rows && nulls != Nulls::kAll; ++row) {
    const bool null = nulls == Nulls::kSome
                          ? random() % 4 == 0
                          : nulls == Nulls::kWholePages && row / kPageRows % 2 == 0;
    if (!null) values[row] = shape.make(row, random);
  }
  return values;
}

Column ColumnOf(Physical physical, const std::vector<Value>& values) {
  ColumnBuilder builder(physical);
  for (const Value& value : values) builder.Append(value);
  return builder.Finish();
}

std::vector<uint32_t> SomeRows(size_t rows, double share, Random& random) {
  std::vector<uint32_t> chosen;
  const auto limit = static_cast<uint64_t>(share * 1e6);
  for (uint32_t row = 0; row < rows; ++row) {
    if (random() % 1000000 < limit) chosen.push_back(row);
  }
  return chosen;
}

bool Identical(const Column& a, const Column& b) {
  if (a.physical() != b.physical() || a.size() != b.size()) return false;
  const size_t width = WidthOf(a.physical());
  for (size_t row = 0; row < a.size(); ++row) {
    if (a.IsNull(row) != b.IsNull(row)) return false;
    if (a.IsNull(row)) continue;
    const bool same = a.physical() == Physical::kString
                          ? a.TextAt(row) == b.TextAt(row)
                          : std::memcmp(a.values<char>() + row * width,
                                        b.values<char>() + row * width, width) == 0;
    if (!same) return false;
  }
  return true;
}

void OnEveryTarget(const std::function<void()>& test) {
  hwy::SetSupportedTargetsForTest(0);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    INFO(std::string(hwy::TargetName(target)));
    hwy::SetSupportedTargetsForTest(target);
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace stele
