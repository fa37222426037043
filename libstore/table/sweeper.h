#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "libstore/base/descriptor.h"

// Before it creates any data file, a writer locks a random id and then leaves a durable mark under
// that id in the writers' folder. Its files' names begin with the id. It removes the mark once each
// of its files is on record or gone, so a mark whose id is unlocked means leftovers.
namespace stele {

class Database;

// A locked writer id.
struct WriterId {
  static WriterId Take(Database& database);
  std::string FileName(uint64_t number, std::string_view suffix) const;

  std::string text;
  Descriptor lock;
};

// Whether the writer of this data file still holds its id in this directory.
bool IsWriterRunning(const Database& database, std::string_view file_name);

// Removes the files of dead writers that no record refers to, and then their marks.
void SweepDeadWriters(Database& database);

}  // namespace stele
