#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "libstore/encoding/stream.h"
#include "libstore/encoding/symbol_table.h"
#include "libstore/segment/format.h"
#include "libstore/segment/lazy.h"
#include "libstore/segment/row_set.h"

namespace stele {

// One chunk of a segment file. Each page is verified when it is first opened. Threads share it.
class ChunkReader {
 public:
  // `directory` has passed its checksum.
  ChunkReader(std::shared_ptr<const MappedFile> file, uint64_t body_offset, ByteReader directory,
              Physical physical, size_t rows);

  Physical physical() const { return physical_; }
  size_t page_count() const { return verified_.size(); }
  PageEntry page(size_t index) const {
    return LoadUnaligned<PageEntry>(pages_ + index * sizeof(PageEntry));
  }
  std::string_view zone_prefix() const { return zone_prefix_; }

  // If so, the pages hold codes, which ascend with their text.
  bool has_dictionary() const { return entries_ != nullptr; }
  const std::shared_ptr<const Column>& Dictionary() const;

  // A page's values or codes, with something of no meaning under each NULL.
  Stream OpenValues(size_t index) const;
  PageMask Nulls(size_t index) const;

  // Text that has a dictionary comes in that form.
  Column Read(const RowSet& rows) const;
  Column ReadAll() const { return Read(RowSet::All(rows_)); }
  Column ReadPage(size_t index, const LiveRows& live) const;

  // The names of the encodings in use.
  std::vector<std::string> Encodings() const;
  void Verify() const;

 private:
  BlockRef InFile(BlockRef block) const;
  ByteReader OpenPage(size_t index) const;
  const SymbolTable* Symbols() const;

  std::shared_ptr<const MappedFile> file_;
  uint64_t body_offset_;
  Physical physical_;
  size_t rows_;
  BlockRef symbols_block_;
  std::string_view zone_prefix_;
  const std::byte* pages_;
  std::unique_ptr<ChunkReader> entries_;

  mutable std::vector<std::atomic<bool>> verified_;
  Lazy<SymbolTable> symbols_;
  Lazy<std::shared_ptr<const Column>> dictionary_;
};

// Chunks of equal length, whose directories are read on first use. Threads share it.
class ChunkList {
 public:
  // `chunks` must outlive the list.
  ChunkList(std::shared_ptr<const MappedFile> file, std::span<const ChunkRef> chunks,
            std::vector<Physical> forms, size_t rows);

  size_t size() const { return chunks_.size(); }
  const ChunkReader& operator[](size_t index) const;
  // The whole of a short chunk, flat; decoded once.
  const Column& Values(size_t index) const;

  uint64_t bytes() const;
  void Verify() const;

 private:
  std::shared_ptr<const MappedFile> file_;
  std::span<const ChunkRef> chunks_;
  std::vector<Physical> forms_;
  size_t rows_;
  std::vector<Lazy<std::unique_ptr<ChunkReader>>> readers_;
  std::vector<Lazy<Column>> values_;
};

}  // namespace stele
