#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "libexec/formats/input_format.h"
#include "libexec/formats/scratch_file.h"
#include "libstore/base/descriptor.h"

namespace stele {

struct LocalInputOptions {
  std::optional<std::string> encoding = {};
  bool is_read_twice = false;  // Else a pipe can be opened only once.
  // Is shown the bytes as they are first read: in order, decompressed, and not yet decoded.
  std::function<void(std::string_view bytes)> observer = {};
  std::optional<std::string_view> content = {};  // Stands in for the path's, which only names it.
  // Does too, and is read as a pipe is.
  std::function<std::unique_ptr<ByteSource>()> open = {};
};

// A file or pipe, or stdin for "-". What cannot be read twice or at random as it is goes to a
// ScratchFile when that is asked of it.
class LocalInput : public InputFile {
 public:
  static constexpr size_t kHeadBytes = 64 << 10;

  // Opens nothing yet.
  explicit LocalInput(std::string path, LocalInputOptions options = {});
  ~LocalInput() override;

  const std::string& name() const override { return name_; }
  // The result must not outlive the input.
  std::unique_ptr<ByteSource> Open() override;
  uint64_t size() override;
  void ReadAt(uint64_t offset, std::span<char> target) override;

  // The first kHeadBytes, which the next Open still gives.
  std::string_view Head();
  // Sets is_read_twice. REQUIRES: no more than the head was read.
  void ExpectRereading() { options_.is_read_twice = true; }
  // Shows the observer the bytes that no reader has taken in order.
  void ObserveRest();
  // The bytes of a file that was read only at random, which the observer has not seen.
  uint64_t unobserved_bytes() const;
  // Gives up what can be opened again, so that there may be more inputs than descriptors.
  void Close();

 private:
  class ObservedSource;
  class SpooledSource;

  std::unique_ptr<ByteSource> OpenOriginal();
  std::unique_ptr<ByteSource> OpenUnspooled();
  void SpoolThrough(uint64_t bytes);
  void PrepareRandomAccess();

  const std::string path_;
  const std::string name_;
  LocalInputOptions options_;
  const bool is_regular_;

  bool was_opened_ = false;
  uint64_t observed_bytes_ = 0;
  bool is_all_observed_ = false;
  std::string head_;
  std::unique_ptr<ByteSource> after_head_;

  std::mutex random_access_mutex_;
  std::optional<ScratchFile> spool_;
  std::unique_ptr<ByteSource> unspooled_;  // What has yet to go there; null once it has ended.
  Descriptor file_;
  uint64_t file_bytes_ = 0;
};

// The format that is `named`, else the one that the input's name or else its content tells.
const InputFormat& ChooseInputFormat(const std::optional<std::string>& named, LocalInput& input);
// Throws Error(kUsage) for a name that is not in InputFormats().
const InputFormat& FindInputFormat(std::string_view name);

}  // namespace stele
