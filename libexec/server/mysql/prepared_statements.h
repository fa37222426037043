#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "libexec/server/mysql/requests.h"
#include "libstore/base/error.h"

namespace stele::mysql {

// One connection's. Their texts and the values that wait for them share a budget.
class PreparedStatements {
 public:
  explicit PreparedStatements(size_t max_bytes) : max_bytes_(max_bytes) {}

  // Returns its id.
  uint32_t Add(StatementText text, Placeholders placeholders);
  void Clear();

  // Each takes what follows the command's byte.
  void AddLongData(PayloadReader in);  // Has no answer, so its error waits for Bind.
  void Reset(PayloadReader in);
  void Close(PayloadReader in);

  struct Bound {
    const StatementText& text;
    Placeholders placeholders;
  };
  Bound Bind(PayloadReader in);

 private:
  struct Prepared {
    StatementText text;
    std::vector<size_t> offsets;
    ParameterReader parameters = {};
    size_t long_data_bytes = 0;
    std::optional<Error> long_data_error = {};
  };

  Prepared& Find(PayloadReader& in);
  void Charge(size_t bytes);
  void ForgetLongData(Prepared& prepared);

  const size_t max_bytes_;
  size_t bytes_ = 0;
  uint32_t last_id_ = 0;
  std::map<uint32_t, Prepared> by_id_;
};

}  // namespace stele::mysql
