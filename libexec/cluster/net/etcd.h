#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "libexec/cluster/net/tls_files.h"
#include "libstore/catalog/catalog.h"

namespace stele {

// A key that ends in a slash stands for all keys that begin with it.
struct EtcdCondition {
  static constexpr int64_t kAbsent = 0;
  static constexpr int64_t kPresent = -1;

  std::string key;
  int64_t created = kAbsent;  // Or the revision that created it.
};

struct EtcdValue {
  std::string key;
  std::string value = {};
  int64_t lease = 0;
  int64_t created = 0;
};

// If all conditions hold, it writes and erases. Either way it then reads, at the same revision.
// REQUIRES: repeating it does no harm, since it is sent again when a member does not answer.
struct EtcdTransaction {
  std::vector<EtcdCondition> conditions = {};
  std::vector<EtcdValue> writes = {};
  std::vector<KeyRange> erasures = {};
  std::vector<KeyRange> reads = {};
  size_t most_read = 0;  // Of each range, from its start; 0 for all.
};

struct EtcdResult {
  bool held = false;
  bool was_repeated = false;  // An earlier copy may have been applied, or may yet be.
  int64_t revision = 0;
  std::vector<std::vector<EtcdValue>> reads;  // Each by ascending key.
};

inline KeyRange OnlyKey(const std::string& key) { return {key, key + '\0'}; }

// The keys under one prefix of an etcd cluster. Reads are linearizable. A request moves on to the
// next member when one fails, and throws Error(kIo) once none has answered for `patience`; a write
// may then have been applied or not. Threads share it freely.
class Etcd {
 public:
  // Each URL is http://HOST:PORT or, with TLS, https://HOST:PORT.
  Etcd(const std::vector<std::string>& urls, std::string prefix, const TlsFiles& tls,
       std::chrono::milliseconds patience);
  ~Etcd();

  EtcdResult Run(const EtcdTransaction& transaction);
  int64_t GrantLease(std::chrono::seconds length);
  // False if it has expired.
  bool RenewLease(int64_t lease);
  // Once it returns, the lease's keys are gone.
  void RevokeLease(int64_t lease);
  // Drops the history of all of etcd's keys before this revision.
  void Compact(int64_t revision);
  // From now on a request is tried only once.
  void LosePatience();

 private:
  class Members;
  const std::unique_ptr<Members> members_;
  const std::string prefix_;
};

// The HOST:PORT of such a URL. Throws Error(kUsage).
std::string AddressInEtcdUrl(const std::string& url);

}  // namespace stele
