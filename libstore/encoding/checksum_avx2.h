#pragma once

#include <cstddef>
#include <cstdint>

namespace stele {

// XXH3, at twice the speed of the library's build. REQUIRES: on x86-64, a processor with AVX2.
uint64_t ChecksumAvx2(const void* bytes, size_t size);

}  // namespace stele
