#pragma once

#include "libstore/column/column.h"
#include "libstore/encoding/bytes.h"
#include "libstore/segment/column_statistics.h"

namespace stele {

// Nothing in a chunk depends on where it lands in the file.
struct EncodedChunk {
  ByteWriter body;
  ByteWriter directory;
  ColumnStatistics statistics;
};

// Takes a column of either form, with at least one row.
EncodedChunk EncodeChunk(const Column& column);

}  // namespace stele
