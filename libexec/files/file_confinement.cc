#include "libexec/files/file_confinement.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "libstore/base/error.h"

namespace stele {
namespace {

constinit std::optional<std::string> confining_folder;

bool IsInside(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

void ConfineFiles(const std::string& folder) { confining_folder = folder; }

std::string FilesDirectory() {
  return confining_folder ? *confining_folder : std::filesystem::current_path().string();
}

bool IsBarredClimb(const std::string& path) {
  const std::filesystem::path steps(path);
  return confining_folder && std::find(steps.begin(), steps.end(), "..") != steps.end();
}

void RequireConfined(const std::string& path) {
  if (!confining_folder) return;
  if (confining_folder->empty()) {
    Fail(ErrorCode::kInvalid, "access denied: only a server with --files lets SQL read files");
  }
  std::error_code error;
  const std::filesystem::path resolved = std::filesystem::weakly_canonical(path, error);
  if (IsBarredClimb(path) || error || !IsInside(resolved, *confining_folder)) {
    Fail(ErrorCode::kInvalid,
         "access denied: only files in the server's --files folder can be read, and this path "
         "leads out of it");
  }
}

}  // namespace stele
