#pragma once

#include <cstdint>
#include <string>

namespace stele {

// The least number that a table's AUTO_INCREMENT column has not given out. It is no part of the
// table's contents: it changes without the table's lock, and outlives a revert or a DROP.
struct AutoIncrementRecord {
  uint64_t next = 0;

  static std::string Key(uint64_t table_id);
};

}  // namespace stele
