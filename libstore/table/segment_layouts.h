#pragma once

#include <memory>

#include "libstore/catalog/table_schema.h"
#include "libstore/segment/segment.h"

namespace stele {

// Of a table's segments of rows.
SegmentLayout LayoutOf(const TableSchema& schema);

// The key's columns in its order, by which tombstones are sorted, and then the sequence column.
// REQUIRES: the table has one.
SegmentLayout TombstoneLayoutOf(const TableSchema& schema);

// `stored`, which may be older than the schema, such that Read and Statistics give the schema's
// columns. A scan takes `stored` itself.
std::shared_ptr<const Segment> UnderSchema(const TableSchema& schema,
                                           std::shared_ptr<const Segment> stored);

}  // namespace stele
