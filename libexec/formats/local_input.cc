#include "libexec/formats/local_input.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "libstore/base/cancellation.h"
#include "libstore/base/error.h"
#include "libstore/base/memory.h"

namespace stele {
namespace {

constexpr size_t kBlockBytes = 256 << 10;

bool IsRegularFile(const std::string& path) {
  struct stat status {};
  return path != "-" && stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

void ForEachBlock(ByteSource& source, const std::function<void(std::string_view)>& take) {
  Array<char> block(kBlockBytes);
  for (size_t count = block.size(); count == block.size();) {
    count = source.Read({block.data(), block.size()});
    take({block.data(), count});
  }
}

// Gives back bytes that were taken from a source, and then the rest of it.
class RewoundSource : public ByteSource {
 public:
  RewoundSource(std::string taken, std::unique_ptr<ByteSource> rest)
      : ByteSource(rest->name()), taken_(std::move(taken)), rest_(std::move(rest)) {}

  size_t Read(std::span<char> target) override {
    const size_t count = taken_.copy(target.data(), target.size(), offset_);
    offset_ += count;
    return count + rest_->Read(target.subspan(count));
  }

 private:
  const std::string taken_;
  size_t offset_ = 0;
  std::unique_ptr<ByteSource> rest_;
};

class BorrowedSource : public ByteSource {
 public:
  BorrowedSource(std::string name, std::string_view bytes)
      : ByteSource(std::move(name)), rest_(bytes) {}

  size_t Read(std::span<char> target) override {
    const size_t count = rest_.copy(target.data(), target.size());
    rest_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view rest_;
};

}  // namespace

// Copies no further than it is read, so that bad input is refused before the rest of it comes.
class LocalInput::SpooledSource : public ByteSource {
 public:
  explicit SpooledSource(LocalInput& input) : ByteSource(input.name_), input_(input) {}

  size_t Read(std::span<char> target) override {
    ThrowIfCancelled();
    input_.SpoolThrough(offset_ + target.size());
    const size_t count = std::min<uint64_t>(target.size(), input_.spool_->size() - offset_);
    input_.spool_->ReadAt(offset_, target.first(count));
    offset_ += count;
    return count;
  }

 private:
  LocalInput& input_;
  uint64_t offset_ = 0;
};

class LocalInput::ObservedSource : public ByteSource {
 public:
  explicit ObservedSource(LocalInput& input)
      : ByteSource(input.name_), input_(input), source_(OpenSource(input)) {}

  size_t Read(std::span<char> target) override {
    const size_t count = source_->Read(target);
    offset_ += count;
    if (offset_ > input_.observed_bytes_) {
      const size_t fresh = offset_ - std::exchange(input_.observed_bytes_, offset_);
      if (input_.options_.observer) input_.options_.observer({&target[count - fresh], fresh});
    }
    if (count < target.size()) input_.is_all_observed_ = true;
    return count;
  }

 private:
  static std::unique_ptr<ByteSource> OpenSource(const LocalInput& input) {
    const LocalInputOptions& options = input.options_;
    if (options.content) return std::make_unique<BorrowedSource>(input.name_, *options.content);
    return options.open ? options.open() : OpenInput(input.path_);
  }

  LocalInput& input_;
  std::unique_ptr<ByteSource> source_;
  uint64_t offset_ = 0;
};

LocalInput::LocalInput(std::string path, LocalInputOptions options)
    : path_(std::move(path)),
      name_(path_ == "-" ? "stdin" : path_),
      options_(std::move(options)),
      is_regular_(options_.content || (!options_.open && IsRegularFile(path_))) {}

LocalInput::~LocalInput() = default;

std::unique_ptr<ByteSource> LocalInput::OpenOriginal() {
  Ensure(is_regular_ || !was_opened_, "a pipe is opened once");
  was_opened_ = true;
  return std::make_unique<ObservedSource>(*this);
}

std::unique_ptr<ByteSource> LocalInput::OpenUnspooled() {
  if (after_head_) {
    return std::make_unique<RewoundSource>(std::exchange(head_, {}), std::move(after_head_));
  }
  return options_.encoding ? DecodeText(OpenOriginal(), *options_.encoding) : OpenOriginal();
}

void LocalInput::SpoolThrough(uint64_t bytes) {
  if (!spool_) {
    unspooled_ = OpenUnspooled();
    spool_.emplace();
  }
  Array<char> block;
  while (unspooled_ && spool_->size() < bytes) {
    block.resize(kBlockBytes);
    const size_t count = unspooled_->Read({block.data(), block.size()});
    spool_->Append({block.data(), count});
    if (count < block.size()) unspooled_.reset();
  }
}

std::unique_ptr<ByteSource> LocalInput::Open() {
  if (!spool_ && !is_regular_ && options_.is_read_twice) SpoolThrough(0);
  if (spool_) return std::make_unique<SpooledSource>(*this);
  return OpenUnspooled();
}

std::string_view LocalInput::Head() {
  if (after_head_) return head_;
  std::unique_ptr<ByteSource> source = spool_ ? Open() : OpenUnspooled();
  head_.resize(kHeadBytes);
  head_.resize(source->Read(head_));
  after_head_ = std::move(source);
  return head_;
}

void LocalInput::PrepareRandomAccess() {
  const std::lock_guard lock(random_access_mutex_);
  if (file_.is_open()) return;
  if (spool_ || !is_regular_ || options_.content || options_.encoding || IsCompressed(path_)) {
    return SpoolThrough(UINT64_MAX);
  }
  file_ = Descriptor::Open(path_, O_RDONLY);
  struct stat status {};
  if (fstat(file_.number(), &status) != 0) FailWithErrno("read", name_);
  file_bytes_ = static_cast<uint64_t>(status.st_size);
}

uint64_t LocalInput::size() {
  PrepareRandomAccess();
  return spool_ ? spool_->size() : file_bytes_;
}

void LocalInput::ReadAt(uint64_t offset, std::span<char> target) {
  const uint64_t bytes = size();
  if (offset <= bytes && target.size() <= bytes - offset) {
    if (spool_) return spool_->ReadAt(offset, target);
    if (ReadFileAt(file_.number(), name_, offset, target)) return;
  }
  Fail(ErrorCode::kBadInput, "{}: the input ends before the {} bytes at {}; get a whole copy of it",
       name_, target.size(), offset);
}

void LocalInput::ObserveRest() {
  if (is_all_observed_) return;
  if (spool_) return SpoolThrough(UINT64_MAX);
  ForEachBlock(*(after_head_ ? OpenUnspooled() : OpenOriginal()), [](std::string_view) {});
}

uint64_t LocalInput::unobserved_bytes() const {
  return file_bytes_ - std::min(file_bytes_, observed_bytes_);
}

void LocalInput::Close() {
  if (!is_regular_) return;
  head_ = std::string();
  after_head_.reset();
  file_ = Descriptor();
  spool_.reset();
  unspooled_.reset();
}

}  // namespace stele
