#include "libexec/operators/partitioned_rows.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "libexec/pipeline/concatenate.h"
#include "libstore/base/cancellation.h"
#include "libstore/base/threads.h"
#include "libstore/column/hashing.h"

namespace stele {
namespace {

constexpr double kKeysPerPartition = 32'768;
constexpr double kMostPartitions = 128;
constexpr size_t kPartitionsPerThread = 4;
constexpr size_t kMemoryShares = 8;

}  // namespace

size_t PartitionsFor(double keys) {
  const auto by_size = static_cast<size_t>(std::min(kMostPartitions, keys / kKeysPerPartition));
  return std::bit_ceil(std::max(by_size, kPartitionsPerThread * ThreadCount()));
}

Array<uint32_t> PartitionsOf(std::span<const Column> keys, size_t partitions) {
  Array<uint64_t> hashes(keys[0].size());
  HashRows(keys, hashes.data());
  Array<uint32_t> parts(hashes.size());
  for (size_t row = 0; row < hashes.size(); ++row) {
    parts[row] = static_cast<uint32_t>(hashes[row] & (partitions - 1));
  }
  return parts;
}

bool PartitionedRows::Add(const Batch& rows, std::span<const Column> keys, const Take& overflow) {
  RowGroups groups = GroupRows(PartitionsOf(keys, partitions_), partitions_);
  Chunk chunk{rows.Gather(groups.rows), std::move(groups.starts)};
  if (TryToHold(chunk)) return true;
  for (size_t partition = 0; partition < partitions_; ++partition) {
    if (chunk.Has(partition) && !overflow(partition, chunk.Part(partition))) return false;
  }
  return true;
}

bool PartitionedRows::TryToHold(Chunk& chunk) {
  const size_t bytes = chunk.rows.EstimateBytes() + chunk.starts.size() * sizeof(uint32_t);
  const std::lock_guard lock(mutex_);
  if (held_bytes_ + bytes > MemoryLimit() / kMemoryShares || MemoryInUse() > MemoryLimit() / 2) {
    return false;
  }
  held_bytes_ += bytes;
  chunks_.push_back(std::move(chunk));
  return true;
}

bool PartitionedRows::Read(size_t partition, const Take& take) const {
  for (auto chunk = chunks_.begin(); chunk != chunks_.end();) {
    ThrowIfCancelled();
    std::vector<Batch> parts;
    for (size_t rows = 0; chunk != chunks_.end() && rows < kBatchRows / 2; ++chunk) {
      if (chunk->Has(partition)) rows += parts.emplace_back(chunk->Part(partition)).rows;
    }
    if (parts.empty()) break;
    Batch rows = parts.size() == 1 ? parts[0] : ConcatenateKeepingDictionaries(parts, physicals_);
    if (!take(partition, std::move(rows))) return false;
  }
  return true;
}

}  // namespace stele
