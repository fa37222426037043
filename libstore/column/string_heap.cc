#include "libstore/column/string_heap.h"

#include <algorithm>

namespace stele {

void StringHeap::Retain(std::shared_ptr<const void> owner) {
  if (owner == nullptr || (!retained_.empty() && retained_.back() == owner)) return;
  retained_.push_back(std::move(owner));
}

void StringHeap::AddBlock(size_t bytes) {
  constexpr size_t kLargestGrowth = size_t{1} << 20;
  const Buffer& block =
      blocks_.emplace_back(std::max(bytes, std::min(allocated_bytes_, kLargestGrowth)));
  next_ = block.as<char>();
  free_bytes_ = block.capacity();
  allocated_bytes_ += block.capacity();
}

}  // namespace stele
