#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace stele {

// Throws Error(kIo) for the current errno: "cannot <action> <path>: <reason>".
[[noreturn]] void FailWithErrno(std::string_view action, std::string_view path);

// Owns an open file descriptor, which no child program inherits.
class Descriptor {
 public:
  Descriptor() = default;
  // `flags` are open(2)'s. Throws Error(kIo).
  static Descriptor Open(const std::string& path, int flags);
  // The same, but gives a closed descriptor when the file is missing.
  static Descriptor OpenIfPresent(const std::string& path, int flags);

  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_ = -1;
};

}  // namespace stele
