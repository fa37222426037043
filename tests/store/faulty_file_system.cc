#include "tests/store/faulty_file_system.h"

#include <filesystem>

#include "libstore/base/error.h"
#include "tests/support/process.h"

namespace stele {

class FaultyFileSystem::File final : public WritableFile {
 public:
  File(FaultyFileSystem& owner, std::string path)
      : owner_(owner), path_(std::move(path)), file_(owner.local_->Create(path_)) {}

  void Append(std::span<const std::byte> bytes) override {
    const auto lock = owner_.Call(path_);
    file_->Append(bytes);
  }

  void SyncAndClose() override {
    const auto lock = owner_.Call(path_);
    file_->SyncAndClose();
    owner_.unsynced_contents_.erase(path_);
  }

 private:
  FaultyFileSystem& owner_;
  std::string path_;
  std::unique_ptr<WritableFile> file_;
};

std::unique_lock<std::mutex> FaultyFileSystem::Call(const std::string& path) {
  std::unique_lock lock(mutex_);
  ++calls_;
  if (calls_ == failing_call_ || (lasting_ && has_failed())) {
    Fail(ErrorCode::kIo, "injected fault on {}", path);
  }
  return lock;
}

void FaultyFileSystem::LosePower(unsigned seed) {
  std::mt19937 random(seed);
  for (const auto& [path, contents] : unsynced_removals_) {
    if (random() % 2 == 0) WriteFile(path, contents);
  }
  for (const std::string& path : unsynced_contents_) {
    if (std::filesystem::exists(path)) WriteFile(path, "");
  }
  for (const std::string& path : unsynced_creations_) {
    if (random() % 2 == 0) local_->Remove(path);
  }
}

std::unique_ptr<WritableFile> FaultyFileSystem::Create(const std::string& path) {
  const auto lock = Call(path);
  unsynced_contents_.insert(path);
  unsynced_creations_.insert(path);
  return std::make_unique<File>(*this, path);
}

std::shared_ptr<const MappedFile> FaultyFileSystem::Map(const std::string& path) {
  const auto lock = Call(path);
  Ensure(!unsynced_contents_.contains(path), "a file is complete before it is read");
  return local_->Map(path);
}

void FaultyFileSystem::Remove(const std::string& path) {
  const auto lock = Call(path);
  if (std::filesystem::exists(path)) unsynced_removals_[path] = ReadFile(path);
  local_->Remove(path);
}

void FaultyFileSystem::MakeDirectory(const std::string& path) {
  const auto lock = Call(path);
  local_->MakeDirectory(path);
}

void FaultyFileSystem::SyncDirectory(const std::string& path) {
  const auto lock = Call(path);
  const auto is_inside = [&](const std::string& file) {
    return std::filesystem::path(file).parent_path() == path;
  };
  std::erase_if(unsynced_creations_, is_inside);
  std::erase_if(unsynced_removals_, [&](const auto& removal) { return is_inside(removal.first); });
}

std::vector<std::string> FaultyFileSystem::List(const std::string& path) {
  const auto lock = Call(path);
  return local_->List(path);
}

}  // namespace stele
