#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libexec/server/server.h"
#include "libexec/session/settings.h"

namespace stele {

// The settings that a connection has beyond, or in place of, a session's.
class ClientSettings {
 public:
  // What every statement needs of them, ready for use.
  struct Digest {
    bool autocommit = true;
    bool read_committed = false;
    bool read_only = false;
    bool profile = false;
    bool mysql_spellings = true;
    std::optional<uint64_t> select_limit;
    std::chrono::milliseconds statement_timeout{0};  // 0 is none.
    std::chrono::milliseconds query_timeout{0};      // The same, for a query.
    std::chrono::milliseconds idle_timeout{0};
    std::chrono::milliseconds write_timeout{0};
  };

  explicit ClientSettings(const ServerOptions& options);

  const Settings& values() const { return values_; }
  const Digest& digest() const { return digest_; }
  // Of these and the session's alike.
  Settings Defaults() const;

  // With no value, restores the default. Throws for a bad one.
  // REQUIRES: values() has the name.
  void Change(const std::string& name, const std::optional<TypedValue>& value,
              std::vector<std::string>& warnings);

 private:
  void Redigest();

  const ServerOptions* options_;
  Settings values_;
  Digest digest_;
};

}  // namespace stele
