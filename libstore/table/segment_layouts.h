#pragma once

#include "libstore/catalog/table_schema.h"
#include "libstore/segment/segment_writer.h"

namespace stele {

// Of a table's segments of rows.
SegmentLayout LayoutOf(const TableSchema& schema);

// The key's columns in its order, by which tombstones are sorted, and then the sequence column.
// REQUIRES: the table has one.
SegmentLayout TombstoneLayoutOf(const TableSchema& schema);

}  // namespace stele
