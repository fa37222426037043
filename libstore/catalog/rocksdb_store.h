#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "libstore/catalog/catalog.h"

namespace stele {

// The catalog's RocksDB folder while it is open. Opening refuses a newer format by name.
class RocksDbStore : public CatalogState {
 public:
  // REQUIRES: nobody writes during the call. Afterwards, writers do not disturb it.
  static std::shared_ptr<const CatalogState> OpenToRead(const std::string& path);
  // Creates it when it is missing. REQUIRES: nobody else opens it until this one is destroyed.
  static std::unique_ptr<RocksDbStore> OpenToWrite(const std::string& path);

  // Stores the next version, atomically and durably. After a failure it may be visible or not.
  virtual void Write(const CatalogEdit& edit) = 0;
  // Keeps the number of files small. Changes no contents, so a failure is left for the next call.
  virtual void MergeFiles() noexcept = 0;
};

}  // namespace stele
