#include "libexec/pipeline/concatenate.h"

#include <cstring>
#include <limits>
#include <optional>
#include <unordered_map>

#include "libstore/base/error.h"
#include "libstore/base/threads.h"

namespace stele {
namespace {

constexpr size_t kRowsWorthThreads = 16'384;

std::optional<Column> ConcatenateCodes(std::span<const Column> parts, size_t rows) {
  std::unordered_map<const Column*, uint32_t> first_code;
  std::vector<Column> dictionaries;
  size_t entries = 0;
  for (const Column& part : parts) {
    if (!part.is_dictionary()) return std::nullopt;
    if (first_code.try_emplace(part.dictionary().get(), entries).second) {
      dictionaries.push_back(*part.dictionary());
      entries += part.dictionary()->size();
    }
  }
  if (entries > rows) return std::nullopt;

  Column whole = Column::AllocateCodes(std::make_shared<Column>(Concatenate(dictionaries)), rows);
  uint8_t* nulls = nullptr;
  size_t offset = 0;
  for (const Column& part : parts) {
    const uint32_t shift = first_code[part.dictionary().get()];
    const uint32_t* const codes = part.codes();
    uint32_t* const shifted = whole.mutable_codes() + offset;
    for (size_t i = 0; i < part.size(); ++i) shifted[i] = codes[i] + shift;
    if (part.nulls() != nullptr) {
      if (nulls == nullptr) nulls = whole.AllocateNulls();
      std::memcpy(nulls + offset, part.nulls(), part.size());
    }
    offset += part.size();
  }
  return whole;
}

}  // namespace

Batch ConcatenateKeepingDictionaries(std::span<const Batch> parts,
                                     std::span<const Physical> physicals) {
  Batch whole{std::vector<Column>(physicals.size()), 0};
  for (const Batch& part : parts) whole.rows += part.rows;
  if (whole.rows >= std::numeric_limits<uint32_t>::max()) {
    Fail(ErrorCode::kLimitExceeded, "a sort or a join's smaller side has {} rows; the limit is {}",
         whole.rows, std::numeric_limits<uint32_t>::max() - 1);
  }
  const auto concatenate_column = [&](size_t c) {
    if (parts.empty()) {
      whole.columns[c] = Column::Allocate(physicals[c], 0);
      return;
    }
    std::vector<Column> columns;
    columns.reserve(parts.size());
    for (const Batch& part : parts) columns.push_back(part.columns[c]);
    std::optional<Column> codes = ConcatenateCodes(columns, whole.rows);
    whole.columns[c] = codes ? std::move(*codes) : Concatenate(columns);
  };
  if (whole.rows >= kRowsWorthThreads) {
    ParallelFor(physicals.size(), concatenate_column);
  } else {
    for (size_t c = 0; c < physicals.size(); ++c) concatenate_column(c);
  }
  return whole;
}

}  // namespace stele
