#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "libexec/operators/spill/memory_share.h"

namespace stele {

struct HeldRows {
  size_t morsel;  // Counted through all of the sink's sources.
  Batch rows;
};

// Keeps all its rows while they fit its operator's share of memory, with room to join them into one
// batch and to work on that. Once they do not, they all go to `overflow`.
class HoldingSink final : public Sink {
 public:
  // Takes as many of one driver's rows, in order, as can be worked on. Threads call it at once.
  using Overflow = std::function<void(std::vector<HeldRows> rows)>;

  HoldingSink(const Execution& execution, std::string_view operator_name, size_t work_bytes_per_row,
              Overflow overflow);
  // Keeps them whatever they take.
  HoldingSink();

  void BeginSource(size_t morsels) override;
  bool Consume(Origin origin, Batch rows) override;

  // The rows in the order of their morsels, or nothing if they overflowed.
  std::optional<Batch> Finish(std::span<const Physical> physicals);

 private:
  struct alignas(64) Holding {
    std::vector<HeldRows> parts;
    size_t bytes = 0;
    size_t rows = 0;
  };

  void PassOn(Holding& holding);

  const std::string_view operator_name_;
  const size_t work_bytes_per_row_ = 0;
  const Overflow overflow_;
  MemoryShare share_{1};
  std::vector<Holding> holdings_;
  std::atomic<size_t> bytes_{0};
  std::atomic<size_t> rows_{0};
  std::atomic<bool> overflowed_{false};
  size_t source_start_ = 0;
  size_t morsels_ = 0;
};

}  // namespace stele
