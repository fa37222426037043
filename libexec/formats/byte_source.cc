#include "libexec/formats/byte_source.h"

#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <new>
#include <system_error>

#include "libstore/base/cancellation.h"
#include "libstore/base/error.h"
#include "libstore/base/memory.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

[[noreturn]] void FailToRead(const std::string& name) {
  const int number = errno;
  Fail(number == ENOENT ? ErrorCode::kNotFound : ErrorCode::kIo, "cannot read {}: {}", name,
       std::generic_category().message(number));
}

class FileSource : public ByteSource {
 public:
  explicit FileSource(const std::string& path)
      : ByteSource(path == "-" ? "stdin" : path),
        descriptor_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) {
      ThrowIfCancelled();
      FailToRead(name());
    }
    is_stream_ = lseek(descriptor_, 0, SEEK_CUR) < 0;
    // A roomy pipe lets its writer run ahead while a chunk is parsed. Failing to get one is
    // harmless.
    if (is_stream_) fcntl(descriptor_, F_SETPIPE_SZ, 1 << 20);
  }
  FileSource(const FileSource&) = delete;
  FileSource& operator=(const FileSource&) = delete;
  ~FileSource() override { close(descriptor_); }

  // The first few bytes, which Read still returns. REQUIRES: nothing has been read.
  std::string_view PeekMagic() {
    peeked_ = {magic_.data(), Read(magic_)};
    return peeked_;
  }

  size_t Read(std::span<char> target) override {
    size_t filled = peeked_.copy(target.data(), target.size());
    peeked_.remove_prefix(filled);
    while (filled < target.size() && !ended_) {
      ThrowIfCancelled();
      // A signal may go to another thread, so a wait for a silent pipe has to end by itself.
      pollfd waiting{.fd = descriptor_, .events = POLLIN, .revents = 0};
      if (is_stream_ && poll(&waiting, 1, 100) <= 0) continue;
      const ssize_t count = read(descriptor_, target.data() + filled, target.size() - filled);
      if (count < 0 && errno != EINTR && errno != EAGAIN) FailToRead(name());
      ended_ = count == 0;
      if (count > 0) filled += static_cast<size_t>(count);
    }
    return filled;
  }

 private:
  int descriptor_;
  bool is_stream_ = false;
  bool ended_ = false;
  std::array<char, 4> magic_{};
  std::string_view peeked_;
};

// Feeds another source through a streaming codec.
class DecodingSource : public ByteSource {
 public:
  DecodingSource(std::unique_ptr<ByteSource> source, std::string codec)
      : ByteSource(source->name()), source_(std::move(source)), codec_(std::move(codec)) {}

  size_t Read(std::span<char> target) final {
    size_t filled = 0;
    while (filled < target.size() && (!decoded_.empty() || DecodeMore())) {
      const size_t count = decoded_.copy(target.data() + filled, target.size() - filled);
      decoded_.remove_prefix(count);
      filled += count;
    }
    return filled;
  }

 protected:
  enum class State { kMayEnd, kNeedsMore, kDamaged };

  // Moves both spans past what it used.
  virtual State Decode(std::span<char>& input, std::span<char>& output) = 0;
  virtual void Finish(std::span<char>& /*output*/) {}
  virtual std::string_view Remedy() const { return "get a whole copy of it"; }

 private:
  static constexpr size_t kStepBytes = 64 << 10;

  bool DecodeMore() {
    while (true) {
      std::span<char> room(output_.as<char>(), kStepBytes);
      const size_t offered = pending_.size();
      if (offered != 0 || state_ == State::kNeedsMore) state_ = Decode(pending_, room);
      decoded_ = {output_.as<char>(), kStepBytes - room.size()};
      if (state_ == State::kDamaged) {
        Fail(ErrorCode::kBadInput, "{}: the input is not valid {} near byte {}; {}", name(), codec_,
             bytes_read_ - pending_.size(), Remedy());
      }
      if (!decoded_.empty()) return true;
      if (pending_.size() == offered && !ReadMore()) break;
    }
    if (state_ == State::kNeedsMore) {
      Fail(ErrorCode::kBadInput, "{}: the {} input is cut short after {} bytes; {}", name(), codec_,
           bytes_read_, Remedy());
    }
    std::span<char> room(output_.as<char>(), kStepBytes);
    Finish(room);
    decoded_ = {output_.as<char>(), kStepBytes - room.size()};
    return !decoded_.empty();
  }

  bool ReadMore() {
    char* const start = input_.as<char>();
    const size_t kept = pending_.size();
    if (kept != 0) std::memmove(start, pending_.data(), kept);
    const size_t count = source_->Read({start + kept, kStepBytes - kept});
    pending_ = {start, kept + count};
    bytes_read_ += count;
    return count != 0;
  }

  std::unique_ptr<ByteSource> source_;
  std::string codec_;
  Buffer input_{kStepBytes};
  Buffer output_{kStepBytes};
  std::span<char> pending_;
  std::string_view decoded_;
  uint64_t bytes_read_ = 0;
  State state_ = State::kMayEnd;
};

class GzipSource : public DecodingSource {
 public:
  explicit GzipSource(std::unique_ptr<ByteSource> source)
      : DecodingSource(std::move(source), "gzip") {
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  }
  ~GzipSource() override { inflateEnd(&stream_); }

 private:
  State Decode(std::span<char>& input, std::span<char>& output) override {
    stream_.next_in = reinterpret_cast<Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = static_cast<uInt>(output.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    input = input.last(stream_.avail_in);
    output = output.last(stream_.avail_out);
    if (status == Z_OK || status == Z_BUF_ERROR) return State::kNeedsMore;
    if (status != Z_STREAM_END) return State::kDamaged;
    inflateReset(&stream_);  // Another member may follow.
    return State::kMayEnd;
  }

  z_stream stream_{};
};

class ZstdSource : public DecodingSource {
 public:
  explicit ZstdSource(std::unique_ptr<ByteSource> source)
      : DecodingSource(std::move(source), "zstd") {
    if (context_ == nullptr) throw std::bad_alloc();
  }

 private:
  State Decode(std::span<char>& input, std::span<char>& output) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &to, &from);
    input = input.subspan(from.pos);
    output = output.subspan(to.pos);
    if (ZSTD_isError(status) != 0) {
      problem_ = fmt::format("zstd says '{}'; get a whole copy, or decompress it first",
                             ZSTD_getErrorName(status));
      return State::kDamaged;
    }
    return status == 0 ? State::kMayEnd : State::kNeedsMore;
  }
  std::string_view Remedy() const override {
    return problem_.empty() ? DecodingSource::Remedy() : problem_;
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string problem_;
};

class IconvSource : public DecodingSource {
 public:
  IconvSource(std::unique_ptr<ByteSource> source, const std::string& encoding)
      : DecodingSource(std::move(source), encoding),
        converter_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<intptr_t>(converter_) == -1) {
      Fail(ErrorCode::kUsage, "--encoding: {} is unknown; 'iconv -l' lists the names",
           QuoteForMessage(encoding));
    }
  }
  ~IconvSource() override { iconv_close(converter_); }

 private:
  State Decode(std::span<char>& input, std::span<char>& output) override {
    char* from = input.data();
    char* to = output.data();
    size_t from_left = input.size();
    size_t to_left = output.size();
    const size_t status = iconv(converter_, &from, &from_left, &to, &to_left);
    input = input.last(from_left);
    output = output.last(to_left);
    if (status != static_cast<size_t>(-1)) return State::kMayEnd;
    return errno == EILSEQ ? State::kDamaged : State::kNeedsMore;
  }
  // Some encodings hold a letter back in case an accent follows.
  void Finish(std::span<char>& output) override {
    char* to = output.data();
    size_t to_left = output.size();
    iconv(converter_, nullptr, nullptr, &to, &to_left);
    output = output.last(to_left);
  }
  std::string_view Remedy() const override { return "check --encoding"; }

  iconv_t converter_;
};

struct Compression {
  std::string_view suffix;
  std::string_view magic;
  std::unique_ptr<ByteSource> (*decompress)(std::unique_ptr<ByteSource>);
};

constexpr std::array kCompressions = {
    Compression{".gz", "\x1f\x8b", DecodeGzip},
    Compression{".zst", "\x28\xb5\x2f\xfd", DecodeZstd},
};

}  // namespace

std::unique_ptr<ByteSource> DecodeGzip(std::unique_ptr<ByteSource> source) {
  return std::make_unique<GzipSource>(std::move(source));
}

std::unique_ptr<ByteSource> DecodeZstd(std::unique_ptr<ByteSource> source) {
  return std::make_unique<ZstdSource>(std::move(source));
}

void CheckReadable(const std::string& path) {
  if (path != "-" && access(path.c_str(), R_OK) != 0) FailToRead(path);
}

std::unique_ptr<ByteSource> OpenInput(const std::string& path) {
  auto file = std::make_unique<FileSource>(path);
  const std::string_view magic = file->PeekMagic();
  for (const Compression& compression : kCompressions) {
    if (magic.starts_with(compression.magic)) return compression.decompress(std::move(file));
  }
  for (const Compression& compression : kCompressions) {
    if (!ToLower(path).ends_with(compression.suffix)) continue;
    if (magic.empty()) {
      Fail(ErrorCode::kBadInput, "{}: the compressed file is empty; get a whole copy of it", path);
    }
    return compression.decompress(std::move(file));
  }
  return file;
}

bool IsCompressed(const std::string& path) {
  return dynamic_cast<const FileSource*>(OpenInput(path).get()) == nullptr;
}

bool LooksCompressed(std::string_view head) {
  return std::ranges::any_of(kCompressions, [&](const Compression& compression) {
    return head.starts_with(compression.magic);
  });
}

std::string FormatExtension(std::string_view path) {
  std::string name = ToLower(path.substr(path.rfind('/') + 1));
  for (const Compression& compression : kCompressions) {
    if (name.ends_with(compression.suffix)) name.resize(name.size() - compression.suffix.size());
  }
  const size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : name.substr(dot + 1);
}

std::unique_ptr<ByteSource> DecodeText(std::unique_ptr<ByteSource> source,
                                       const std::string& encoding) {
  return std::make_unique<IconvSource>(std::move(source), encoding);
}

}  // namespace stele
