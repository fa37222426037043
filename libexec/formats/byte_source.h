#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace stele {

// A stream of input bytes, read front to back by one thread at a time.
class ByteSource {
 public:
  explicit ByteSource(std::string name) : name_(std::move(name)) {}
  virtual ~ByteSource() = default;

  // For messages.
  const std::string& name() const { return name_; }

  // Fills `target`; a smaller count means that the input has ended.
  virtual size_t Read(std::span<char> target) = 0;

 private:
  std::string name_;
};

// Throws Error(kNotFound or kIo) unless OpenInput could open the path. Opens nothing, so a pipe
// stays undisturbed.
void CheckReadable(const std::string& path);

// A file or pipe, or stdin for "-". Content in gzip or zstd is decompressed; reading throws
// Error(kBadInput) where it is damaged or ends inside a frame.
std::unique_ptr<ByteSource> OpenInput(const std::string& path);

// The bytes that a stream in gzip, or in zstd, stands for. Reading throws as for OpenInput.
std::unique_ptr<ByteSource> DecodeGzip(std::unique_ptr<ByteSource> source);
std::unique_ptr<ByteSource> DecodeZstd(std::unique_ptr<ByteSource> source);

// Whether OpenInput would decompress a file. REQUIRES: it is no pipe.
bool IsCompressed(const std::string& path);

// Whether the bytes start as gzip or zstd does.
bool LooksCompressed(std::string_view head);

// The extension that tells an input's format, in lower case: "csv" for "a.CSV.gz".
std::string FormatExtension(std::string_view path);

// Converts to UTF-8 from an encoding that iconv knows, else throws Error(kUsage).
std::unique_ptr<ByteSource> DecodeText(std::unique_ptr<ByteSource> source,
                                       const std::string& encoding);

}  // namespace stele
