#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "libexec/formats/csv/column_kernels.h"
#include "libexec/formats/csv/layout.h"
#include "libstore/base/error.h"

namespace stele {

// Rows that hold no value at all, and that someone could have meant as a row of NULLs.
struct EmptyRows {
  uint64_t count = 0;
  uint64_t first_line = UINT64_MAX;
};

// Turns one input's chunks into batches, a column at a time. Each thread needs its own.
// All the constructor's arguments must outlive it.
class CsvConverter {
 public:
  CsvConverter(const std::string& input_name, const InputTarget& target, const CsvOptions& options,
               const CsvLayout& layout)
      : input_name_(input_name), target_(target), options_(options), layout_(layout) {}

  // The batch's text points into the chunk, and keeps it alive.
  // Returns the error of the chunk's first bad row; `batch` then only counts the rows before it.
  std::optional<Error> Convert(const CsvChunk& chunk, InputBatch& batch);

  // Those skipped in all chunks so far.
  const EmptyRows& empty_rows() const { return empty_rows_; }

 private:
  void SelectRows();
  bool SkipIfEmpty(size_t row);
  void CheckEncoding();
  void CheckUnusedField(size_t index);
  Column ConvertDeleteMarker(size_t index);
  Column FindKept(size_t index);
  Column ConvertField(size_t index);
  CsvFields FieldsAt(size_t index) const;
  template <typename ConvertOne>
  void ForEachDeclined(size_t index, Column& column, ConvertOne convert);
  template <typename T, typename FastParser>
  void Finish(size_t index, Column& column, FastParser parse);
  void FinishTexts(size_t index, Column& column);
  void ConvertSlowly(size_t selected, size_t index, Column& column);

  std::string_view Raw(size_t selected, size_t index) const;
  void RejectRow(size_t row, const std::string& problem);
  void RejectField(size_t selected, size_t index, const std::string& problem);

  const std::string& input_name_;
  const InputTarget& target_;
  const CsvOptions& options_;
  const CsvLayout& layout_;
  EmptyRows empty_rows_;

  // Of the chunk in hand.
  const CsvChunk* chunk_ = nullptr;
  CsvTokens tokens_;
  // The rows to convert, and their first fields. A bad row cuts both off before itself, so that
  // later checks can only find an earlier one.
  Array<uint32_t> rows_;
  Array<uint32_t> first_fields_;
  Array<uint8_t> declined_;  // Per selected row, for the column in hand.
  Column deletes_;           // Per selected row, if the input has a marker.
  std::optional<std::string> problem_;
};

}  // namespace stele
