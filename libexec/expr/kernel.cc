#include "libexec/expr/kernel.h"

#include <cstring>
#include <utility>

namespace stele {

KernelCall::KernelCall(const Expr& expr, std::span<const Operand> args, size_t rows, bool strict)
    : expr_(expr), args_(args), rows_(rows) {
  if (!strict) return;
  for (const Operand& arg : args) {
    const uint8_t* const more = arg.column.nulls();
    if (more == nullptr || (arg.is_constant && more[0] == 0)) continue;
    const uint8_t* const known = marks_.nulls();
    if (known == nullptr && !arg.is_constant) {
      marks_.ShareNulls(arg.column);
      continue;
    }
    Buffer merged(rows);
    auto* const out = merged.as<uint8_t>();
    if (arg.is_constant) {
      std::memset(out, 1, rows);
    } else {
      for (size_t i = 0; i < rows; ++i) out[i] = known[i] | more[i];
    }
    marks_.AdoptNulls(std::move(merged));
  }
}

Column KernelCall::AllocateResult() const {
  Column result = Column::Allocate(expr_.type.physical(), rows_);
  result.ShareNulls(marks_);
  return result;
}

}  // namespace stele
