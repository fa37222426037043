#include "libexec/server/http/error_logs.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>

#include <cstdint>

#include "libstore/base/error.h"

namespace stele {

std::string ErrorLogs::Add(std::string lines) {
  uint64_t random[2];
  Ensure(RAND_bytes(reinterpret_cast<unsigned char*>(random), sizeof random) == 1,
         "the system has random numbers");
  std::string name = fmt::format("{:016x}{:016x}", random[0], random[1]);
  const std::lock_guard lock(mutex_);
  newest_first_.emplace_front(name, std::move(lines));
  if (newest_first_.size() > kKept) newest_first_.pop_back();
  return name;
}

std::optional<std::string> ErrorLogs::Find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [known, lines] : newest_first_) {
    if (known.size() == name.size() && CRYPTO_memcmp(known.data(), name.data(), name.size()) == 0) {
      return lines;
    }
  }
  return std::nullopt;
}

}  // namespace stele
