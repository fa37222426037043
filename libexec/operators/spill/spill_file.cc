#include "libexec/operators/spill/spill_file.h"

#include <algorithm>
#include <memory>

#include "libexec/operators/batch_bytes.h"
#include "libexec/operators/spill/memory_share.h"
#include "libstore/base/cancellation.h"
#include "libstore/base/threads.h"

namespace stele {

size_t SpilledBlockBytes() { return SpillBufferBytes(1024, size_t{256} << 10); }

void SpillFile::Write(const Batch& rows, SpilledBlocks& blocks) {
  ThrowIfCancelled();
  if (rows.rows == 0) return;
  Batch flat{{}, rows.rows};
  for (const Column& column : rows.columns) flat.columns.push_back(column.Flatten());
  const size_t bytes = FlatBytes(flat);
  const size_t pieces = std::max(bytes / SpilledBlockBytes(), (rows.rows - 1) / kBatchRows) + 1;
  if (pieces > 1 && rows.rows > 1) {
    const size_t step = (rows.rows + pieces - 1) / pieces;
    for (size_t first = 0; first < rows.rows; first += step) {
      Write(flat.Slice(first, std::min(step, rows.rows - first)), blocks);
    }
    return;
  }
  ByteWriter writer;
  writer.Extend(bytes + 64 * (flat.columns.size() + 1));  // So that it grows only once.
  writer.Truncate(0);
  WriteBatch(flat, writer);
  blocks.push_back({file_.Append(TextOf(writer)), writer.size(), bytes, rows.rows});
  execution_.Count(node_, "SpilledBytes", writer.size());
}

void SpillFile::Write(const Batch& rows, RowSpan chosen, SpilledBlocks& blocks) {
  for (size_t first = 0; first < chosen.size(); first += kBatchRows) {
    Write(rows.Gather(chosen.subspan(first, std::min(kBatchRows, chosen.size() - first))), blocks);
  }
}

Batch SpillFile::Read(const SpilledBlock& block) const {
  ThrowIfCancelled();
  const auto bytes = std::make_shared<const Buffer>(block.stored_bytes);
  file_.ReadAt(block.offset, {bytes->as<char>(), block.stored_bytes});
  WireReader reader({bytes->as<char>(), block.stored_bytes});
  return ReadBatch(reader, bytes);
}

Batch SpillFile::Read(std::span<const SpilledBlock> blocks) const {
  std::vector<Batch> parts(blocks.size());
  ParallelFor(blocks.size(), [&](size_t b) { parts[b] = Read(blocks[b]); });
  return Concatenate(parts);
}

Source SpillFile::SourceOf(std::span<const SpilledBlock> blocks) const {
  const auto read = [this, blocks](size_t b, Receiver& out) { return out.Push(Read(blocks[b])); };
  return {blocks.size(), [read] { return read; }};
}

size_t RowsIn(std::span<const SpilledBlock> blocks) {
  size_t rows = 0;
  for (const SpilledBlock& block : blocks) rows += block.rows;
  return rows;
}

}  // namespace stele
