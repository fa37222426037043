#pragma once

#include "libexec/formats/byte_source.h"
#include "libexec/formats/csv/options.h"
#include "libexec/formats/input_rows.h"

namespace stele {

// Reads CSV (RFC 4180) to its end on all threads, holding about one chunk per thread.
// Throws the error that comes first in the input, whatever the threads; by then `sink` may have
// been given rows from before and after it.
void ReadCsv(ByteSource& source, const InputTarget& target, const CsvOptions& options,
             const BatchSink& sink, InputSummary& summary);

}  // namespace stele
