#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "libstore/table/store.h"

// A backup directory is a database that only BackUp writes. It reads as its newest backup, and also
// holds what the older ones need. A backup has everything but restore points.
// These functions check every checksum of the files that they copy, and do all or nothing.
namespace stele {

struct BackupResult {
  uint64_t number = 0;   // Counts the directory's backups from 1.
  uint64_t version = 0;  // Of the database that was backed up, or of the commit that restored it.
  uint64_t files_copied = 0;
  uint64_t bytes_copied = 0;
};

// Copies the latest version, but for files that `directory` has. Then only the newest `keep`
// backups stay; 0 keeps all. Throws Error(kInvalid) if the directory holds anything but backups.
BackupResult BackUp(Store& store, const std::string& directory, size_t keep = 0);

// Commits a backup, by default the newest, as the store's whole contents. If the store is not empty
// it throws Error(kAlreadyExists), or with `force` drops what is there.
BackupResult Restore(Store& store, const std::string& directory, bool force = false,
                     std::optional<uint64_t> number = {});

// As Restore, but the directory may also be a database in use, whose latest version it copies.
BackupResult Import(Store& store, const std::string& directory);

}  // namespace stele
