#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "libexec/expr/kernel.h"

// The loops that are compiled once for each instruction set. Arrays are padded like a Buffer, and
// an output overlaps no input. Of two operands, at most one is a constant.
namespace stele::simd {

enum class Operation : uint8_t { kAdd, kSubtract, kMultiply };

// Modulo 2^64.
void ApplyWrapping(Operation operation, const Operand& a, const Operand& b, size_t rows,
                   int64_t* out);
void ApplyFloating(Operation operation, const Operand& a, const Operand& b, size_t rows,
                   double* out);

// The least n for which every value lies in [-2^n, 2^n).
int MagnitudeBits(const int64_t* values, size_t count);
int64_t WrappingSum(const int64_t* values, size_t count);

struct GroupSum {
  int64_t sum = 0;
  int64_t count = 0;
};
using GroupSums = std::array<GroupSum, 8>;

// Sums values[i] into group groups[i], keeping every group's total in a register. Returns false,
// leaving `sums` meaningless, for more groups than a vector has lanes, or for large values.
bool TrySumFewGroups(const int64_t* values, RowSpan groups, size_t group_count, GroupSums& sums);

// out[i] is `yes` where a < b (or, without `less`, a = b), and otherwise the opposite.
// REQUIRES: both are int64_t or both double.
void Compare(bool less, const Operand& a, const Operand& b, Truth yes, size_t rows, Truth* out);

size_t CountEqual(const uint8_t* marks, size_t count, uint8_t wanted);

// Writes each i for which (marks[i] == mark) == equal, and returns how many.
size_t SelectMarks(const uint8_t* marks, size_t count, uint8_t mark, bool equal, uint32_t* out);

// The first place in [begin, end) that holds all of `needle`, or null. It may read up to
// `readable_end`, and is faster when that lies well past `end`. REQUIRES: needle is not empty.
const char* FindText(const char* begin, const char* end, const char* readable_end,
                     std::string_view needle);

}  // namespace stele::simd
