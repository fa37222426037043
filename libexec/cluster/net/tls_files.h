#pragma once

#include <string>

namespace stele {

// Paths of PEM files with which nodes and etcd prove themselves to each other; empty for no TLS.
struct TlsFiles {
  std::string authority;
  std::string certificate;
  std::string key;

  bool is_used() const { return !authority.empty(); }
};

}  // namespace stele
