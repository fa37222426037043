#include "libstore/encoding/checksum_avx2.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace stele {

uint64_t ChecksumAvx2(const void* bytes, size_t size) { return XXH3_64bits(bytes, size); }

}  // namespace stele
