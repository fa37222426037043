#pragma once

#include <string>
#include <vector>

#include "libstore/column/batch.h"

namespace stele {

struct ResultColumn {
  std::string name;
  DataType type;
};

// Takes the rows of statements that return some: Begin, any number of Writes, End, and so on for
// the next statement. Calls come one at a time. A statement that fails ends without End.
class ResultWriter {
 public:
  virtual ~ResultWriter() = default;
  virtual void Begin(const std::vector<ResultColumn>& columns) = 0;
  virtual void Write(const Batch& rows) = 0;
  virtual void End() = 0;
};

}  // namespace stele
