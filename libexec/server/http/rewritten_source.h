#pragma once

#include <memory>
#include <string>
#include <utility>

#include "libexec/formats/byte_source.h"

namespace stele {

// Bytes that are made, piece by piece, from those of another source.
class RewrittenSource : public ByteSource {
 public:
  explicit RewrittenSource(std::unique_ptr<ByteSource> source)
      : ByteSource(source->name()), source_(std::move(source)) {}

  size_t Read(std::span<char> target) final {
    size_t filled = 0;
    while (true) {
      const size_t count = piece_.copy(target.data() + filled, target.size() - filled, taken_);
      taken_ += count;
      filled += count;
      if (filled == target.size() || has_ended_) return filled;
      piece_.clear();
      taken_ = 0;
      has_ended_ = !Rewrite(*source_, piece_);
    }
  }

 protected:
  // Appends the next piece, which may be empty. Returns false with the last.
  virtual bool Rewrite(ByteSource& source, std::string& out) = 0;

 private:
  const std::unique_ptr<ByteSource> source_;
  std::string piece_;
  size_t taken_ = 0;
  bool has_ended_ = false;
};

}  // namespace stele
