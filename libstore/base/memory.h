#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

namespace stele {

// The process's one memory budget, to which every Buffer is charged.
// The limit defaults to 80% of what the machine, or the process's cgroup, allows.
void SetMemoryLimit(size_t bytes);
size_t MemoryLimit();
size_t MemoryInUse();

// Uninitialised, 64-byte aligned memory. Freed blocks are pooled, because faulting in fresh pages
// costs more than most of the work done on them.
class Buffer {
 public:
  // This many bytes past capacity() may be read and written, so SIMD loops need no scalar tail.
  static constexpr size_t kPadding = 64;

  Buffer() = default;
  // Throws Error(kOutOfMemory) past the memory limit.
  explicit Buffer(size_t bytes);
  Buffer(Buffer&& other) noexcept { Swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Swap(other);
    return *this;
  }
  ~Buffer() {
    if (data_ != nullptr) Release();
  }

  // At least what was asked for.
  size_t capacity() const { return capacity_; }
  template <typename T>
  T* as() const {
    return static_cast<T*>(data_);
  }

 private:
  void Swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(capacity_, other.capacity_);
  }
  void Release() noexcept;

  void* data_ = nullptr;
  size_t capacity_ = 0;
};

// A growable array of plain values in a Buffer. Unlike std::vector it is charged to the budget, is
// padded, and leaves new elements uninitialised.
template <typename T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Array() = default;
  explicit Array(size_t size) : buffer_(size * sizeof(T)), size_(size) {}
  Array(size_t size, T fill) { resize(size, fill); }
  Array(Array&& other) noexcept
      : buffer_(std::move(other.buffer_)), size_(std::exchange(other.size_, 0)) {}
  Array& operator=(Array&& other) noexcept {
    std::swap(buffer_, other.buffer_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Array() = default;

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return buffer_.as<T>(); }
  const T* data() const { return buffer_.as<T>(); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](size_t i) { return data()[i]; }
  const T& operator[](size_t i) const { return data()[i]; }
  T& back() { return data()[size_ - 1]; }

  void clear() { size_ = 0; }
  void reserve(size_t count) {
    if (count * sizeof(T) > buffer_.capacity()) [[unlikely]]
      Grow(count);
  }
  void resize(size_t size) {
    reserve(size);
    size_ = size;
  }
  void resize(size_t size, T fill) {
    reserve(size);
    T* const values = data();
    for (size_t i = size_; i < size; ++i) values[i] = fill;
    size_ = size;
  }
  void push_back(T value) {
    reserve(size_ + 1);
    data()[size_++] = value;
  }
  void append(std::span<const T> values) {
    if (values.empty()) return;
    reserve(size_ + values.size());
    std::memcpy(data() + size_, values.data(), values.size_bytes());
    size_ += values.size();
  }

  // Gives up the memory, leaving the array empty.
  Buffer TakeBuffer() {
    size_ = 0;
    return std::exchange(buffer_, Buffer());
  }

 private:
  [[gnu::noinline]] void Grow(size_t count) {
    Buffer grown((count > 2 * size_ ? count : 2 * size_) * sizeof(T));
    if (size_ != 0) std::memcpy(grown.as<void>(), data(), size_ * sizeof(T));
    buffer_ = std::move(grown);
  }

  Buffer buffer_;
  size_t size_ = 0;
};

}  // namespace stele
