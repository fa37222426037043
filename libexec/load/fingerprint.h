#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace stele {

// Tells whether two loads had the same input: the same bytes in the same files, in the same order.
// The result is stored with labels, so how it is made must never change.
class InputFingerprint {
 public:
  InputFingerprint();
  ~InputFingerprint();

  void Add(std::string_view bytes);
  void EndFile();
  std::string Finish() const;

 private:
  struct FileHash;
  std::unique_ptr<FileHash> file_;
  std::string file_digests_;
};

}  // namespace stele
