#include "libexec/load/fingerprint.h"

#include <fmt/core.h>

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

namespace stele {
namespace {

std::string Hex(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

struct InputFingerprint::FileHash {
  XXH3_state_t state;
};

InputFingerprint::InputFingerprint() : file_(std::make_unique<FileHash>()) {
  XXH3_128bits_reset(&file_->state);
}

InputFingerprint::~InputFingerprint() = default;

void InputFingerprint::Add(std::string_view bytes) {
  XXH3_128bits_update(&file_->state, bytes.data(), bytes.size());
}

void InputFingerprint::EndFile() {
  file_digests_ += Hex(XXH3_128bits_digest(&file_->state));
  XXH3_128bits_reset(&file_->state);
}

std::string InputFingerprint::Finish() const {
  return "xxh128:" + Hex(XXH3_128bits(file_digests_.data(), file_digests_.size()));
}

}  // namespace stele
