#include "libstore/encoding/bytes.h"

#include "libstore/base/error.h"
#include "libstore/encoding/kernels.h"

namespace stele {

uint64_t Checksum(ByteSpan bytes) { return Kernels().checksum(bytes.data(), bytes.size()); }

void FailDamaged(const MappedFile& file, uint64_t offset, std::string_view problem) {
  Fail(ErrorCode::kCorruption,
       "{}: damaged at offset {}: {}; restore the file from a backup or reload the table",
       file.path(), offset, problem);
}

}  // namespace stele
