#pragma once

#include <span>
#include <vector>

#include "libexec/pipeline/pipeline.h"

namespace stele {

// Keeps all its rows, in the order of their morsels.
class CollectingSink final : public Sink {
 public:
  void BeginSource(size_t morsels) override;
  bool Consume(Origin origin, Batch rows) override;

  // The rows as one batch. `physicals` gives its columns' forms, for when there are no rows.
  Batch Finish(std::span<const Physical> physicals);

 private:
  std::vector<std::vector<Batch>> morsels_;
  size_t source_start_ = 0;
};

// Like Concatenate, but a column stays a dictionary when all its parts are small ones, so that
// later filters and groupings still work on codes.
Batch ConcatenateKeepingDictionaries(std::span<const Batch> parts,
                                     std::span<const Physical> physicals);

}  // namespace stele
