#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "libstore/column/batch.h"

namespace stele {

using Random = std::mt19937_64;

// A kind of data, and the encoding that a few pages of it should get.
struct Shape {
  std::string name;
  Physical physical;
  std::string encoding;
  std::function<Value(size_t row, Random& random)> make;
};

const std::vector<Shape>& Shapes();

enum class Nulls : uint8_t { kNone, kSome, kWholePages, kAll };

std::vector<Value> MakeValues(const Shape& shape, size_t rows, Nulls nulls, Random& random);
Column ColumnOf(Physical physical, const std::vector<Value>& values);
// Each row with probability `share`, ascending.
std::vector<uint32_t> SomeRows(size_t rows, double share, Random& random);

// Whether two columns of either form hold the same NULLs and values, bit for bit.
bool Identical(const Column& a, const Column& b);

// Runs `test` on each instruction set that the build and the processor share.
void OnEveryTarget(const std::function<void()>& test);

}  // namespace stele
