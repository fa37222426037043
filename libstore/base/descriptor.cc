#include "libstore/base/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "libstore/base/error.h"

namespace stele {

void FailWithErrno(std::string_view action, std::string_view path) {
  const int reason = errno;
  const bool full = reason == ENOSPC || reason == EDQUOT;
  Fail(ErrorCode::kIo, "cannot {} {}: {}{}", action, path, std::generic_category().message(reason),
       full ? "; free some space and try again" : "");
}

Descriptor Descriptor::Open(const std::string& path, int flags) {
  Descriptor file = OpenIfPresent(path, flags);
  if (!file.is_open()) FailWithErrno("open", path);
  return file;
}

Descriptor Descriptor::OpenIfPresent(const std::string& path, int flags) {
  Descriptor file;
  file.number_ = open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (!file.is_open() && errno != ENOENT) FailWithErrno("open", path);
  return file;
}

Descriptor::~Descriptor() {
  if (is_open()) close(number_);
}

}  // namespace stele
