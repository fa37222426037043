#include "libstore/table/bucket_hash.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "libstore/column/calendar.h"

namespace stele {
namespace {

// kCrcTables[n][b] is what byte b contributes when n more bytes follow it, so that the bytes of one
// value are looked up independently. A call to zlib per value costs several times as much.
constexpr auto kCrcTables = [] {
  constexpr uint32_t kPolynomial = 0xEDB88320;
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t state = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) state = (state >> 1) ^ ((state & 1) != 0 ? kPolynomial : 0);
      table[byte] = state;
    }
  }
  return tables;
}();

// Continues a CRC over the low kBytes of `word`, least significant first.
template <int kBytes>
uint32_t Crc(uint32_t crc, uint64_t word) {
  const uint64_t state = ~crc;
  uint32_t next = 0;
  if constexpr (kBytes < 4) next = static_cast<uint32_t>(state >> (8 * kBytes));
  word ^= state;
#pragma GCC unroll 8
  for (int i = 0; i < kBytes; ++i) next ^= kCrcTables[kBytes - 1 - i][(word >> (8 * i)) & 0xFF];
  return ~next;
}

uint32_t CrcOfText(uint32_t crc, std::string_view text) {
  for (; text.size() >= sizeof(uint64_t); text.remove_prefix(sizeof(uint64_t))) {
    uint64_t word = 0;
    std::memcpy(&word, text.data(), sizeof word);
    crc = Crc<8>(crc, word);
  }
  for (const char byte : text) crc = Crc<1>(crc, static_cast<uint8_t>(byte));
  return crc;
}

// A filter may ask for a day that no row can hold, and any bucket will do for it.
uint64_t PackDate(int64_t days) {
  const CivilDate date = CivilFromDays(std::clamp(days, kMinDays, kMaxDays));
  return static_cast<uint64_t>(date.year << 9 | date.month << 5 | date.day);
}

uint64_t PackDateTime(int64_t micros) {
  const int64_t days = DaysFromMicros(micros);
  const auto of_day =
      static_cast<uint64_t>((micros % kMicrosPerDay + kMicrosPerDay) % kMicrosPerDay);
  const uint64_t seconds = of_day / kMicrosPerSecond;
  return PackDate(days) << 37 | (seconds / 3600) << 32 | (seconds / 60 % 60) << 26 |
         (seconds % 60) << 20 | of_day % kMicrosPerSecond;
}

// NULL is four zero bytes, whatever the type.
template <typename Step>
void ForEachRow(const Column& column, uint32_t* hashes, Step step) {
  const uint8_t* const nulls = column.nulls();
  const size_t rows = column.size();
  for (size_t i = 0; i < rows; ++i) {
    hashes[i] = nulls != nullptr && nulls[i] != 0 ? Crc<4>(hashes[i], 0) : step(hashes[i], i);
  }
}

template <int kBytes, typename T, typename ToWord>
void HashWords(const Column& column, uint32_t* hashes, ToWord to_word) {
  const T* const values = column.values<T>();
  ForEachRow(column, hashes,
             [=](uint32_t crc, size_t i) { return Crc<kBytes>(crc, to_word(values[i])); });
}

template <int kBytes>
void HashIntegers(const Column& column, uint32_t* hashes) {
  HashWords<kBytes, int64_t>(column, hashes, [](int64_t v) { return static_cast<uint64_t>(v); });
}

void HashWideIntegers(const Column& column, uint32_t* hashes) {
  const auto* const values = column.values<Int128>();
  ForEachRow(column, hashes, [=](uint32_t crc, size_t i) {
    return Crc<8>(Crc<8>(crc, static_cast<uint64_t>(values[i])),
                  static_cast<uint64_t>(values[i] >> 64));
  });
}

}  // namespace

void ContinueBucketHashes(const Column& column, DataType type, uint32_t* hashes) {
  constexpr int kMaxInt32DecimalPrecision = 9;
  if (type.is_text()) {
    ForEachRow(column, hashes,
               [&](uint32_t crc, size_t i) { return CrcOfText(crc, column.TextAt(i).view()); });
  } else if (type.physical() == Physical::kInt128) {
    HashWideIntegers(column, hashes);
  } else if (type.id == TypeId::kDouble) {
    HashWords<8, double>(column, hashes, [](double v) { return std::bit_cast<uint64_t>(v); });
  } else if (type.id == TypeId::kFloat) {
    HashWords<4, double>(column, hashes,
                         [](double v) { return std::bit_cast<uint32_t>(static_cast<float>(v)); });
  } else if (type.id == TypeId::kDate) {
    HashWords<4, int64_t>(column, hashes, PackDate);
  } else if (type.id == TypeId::kDateTime) {
    HashWords<8, int64_t>(column, hashes, PackDateTime);
  } else if (type.id == TypeId::kBoolean || type.id == TypeId::kTinyInt) {
    HashIntegers<1>(column, hashes);
  } else if (type.id == TypeId::kSmallInt) {
    HashIntegers<2>(column, hashes);
  } else if (type.id == TypeId::kInt ||
             (type.is_decimal() && type.precision <= kMaxInt32DecimalPrecision)) {
    HashIntegers<4>(column, hashes);
  } else {
    HashIntegers<8>(column, hashes);
  }
}

Array<uint32_t> AssignBuckets(const TableSchema& schema, std::span<const Column> values,
                              uint32_t buckets) {
  Array<uint32_t> hashes(values[0].size(), 0);
  for (size_t i = 0; i < values.size(); ++i) {
    ContinueBucketHashes(values[i], schema.columns[schema.bucket_columns[i]].type, hashes.data());
  }
  // The remainder without a division: the fraction of hash / buckets, times buckets.
  const uint64_t reciprocal = ~uint64_t{0} / buckets + 1;
  for (uint32_t& hash : hashes) {
    hash = static_cast<uint32_t>(static_cast<UInt128>(reciprocal * hash) * buckets >> 64);
  }
  return hashes;
}

RowsByBucket::RowsByBucket(const Array<uint32_t>& row_buckets, uint32_t buckets)
    : rows_(row_buckets.size()), starts_(buckets + 2, 0) {
  // Counts lie two places up, so that placing the rows leaves each start where it belongs.
  for (const uint32_t bucket : row_buckets) ++starts_[bucket + 2];
  for (size_t i = 2; i < starts_.size(); ++i) starts_[i] += starts_[i - 1];
  for (uint32_t row = 0; row < rows_.size(); ++row) rows_[starts_[row_buckets[row] + 1]++] = row;
}

}  // namespace stele
