// Arithmetic on one operand's sizes and strides.
#pragma once

#include <hotplan/provider.h>
#include <hotplan/sdk/problem.hpp>
#include <hotplan/tensor.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>

namespace hotplan::impl {

using Layout = hotplan_layout;

inline constexpr int kMaxAlignment = 16;
inline constexpr int kSpanBits = 56;
inline constexpr std::int64_t kMaxSpan = std::int64_t{1} << kSpanBits;

inline std::int64_t round_up_to(std::int64_t value, std::int64_t step) {
  return (value + step - 1) / step * step;
}

inline void* address_at(std::uintptr_t number) {
  return reinterpret_cast<void*>(number);  // NOLINT(performance-no-int-to-ptr)
}

inline bool present(const Layout& layout) { return layout.dtype != HOTPLAN_DTYPE_NONE; }
inline DType dtype(const Layout& layout) { return static_cast<DType>(layout.dtype); }
inline int element_bytes(const Layout& layout) { return sdk::element_size(layout.dtype); }

inline std::span<const std::int64_t> sizes(const Layout& layout) {
  return {layout.sizes, static_cast<std::size_t>(layout.rank)};
}
inline std::span<const std::int64_t> strides(const Layout& layout) {
  return {layout.strides, static_cast<std::size_t>(layout.rank)};
}

inline bool empty(const Layout& layout) {
  for (int dim = 0; dim < layout.rank; ++dim) {
    if (layout.sizes[dim] == 0) return true;
  }
  return false;
}

inline std::int64_t element_count(const Layout& layout) {
  if (empty(layout)) return 0;
  std::int64_t count = 1;
  for (const std::int64_t size : sizes(layout)) count *= size;
  return count;
}

inline bool same_elements(const Layout& one, const Layout& other) {
  return one.dtype == other.dtype && std::ranges::equal(sizes(one), sizes(other)) &&
         std::ranges::equal(strides(one), strides(other));
}

/// The bytes that a tensor touches, counted from its element (0, 0, ...).
struct ByteRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t bytes() const { return end - begin; }
};

/// Only for a layout that normalize() has passed.
inline ByteRange byte_range(const Layout& layout) {
  ByteRange range{0, 1};
  for (int dim = 0; dim < layout.rank; ++dim) {
    if (layout.sizes[dim] == 0) return {};
    const std::int64_t reach = (layout.sizes[dim] - 1) * layout.strides[dim];
    (reach < 0 ? range.begin : range.end) += reach;
  }
  const int bytes = element_bytes(layout);
  return {range.begin * bytes, range.end * bytes};
}

/// Clears what does not count: the stride of a size-1 dimension, and all of an empty tensor's
/// strides. False if the tensor has more than kMaxSpan elements or bytes.
[[nodiscard]] inline bool normalize(Layout& layout) {
  bool overflow = false;
  bool no_elements = false;
  std::int64_t count = 1;
  std::uint64_t span = 1;
  for (int dim = 0; dim < layout.rank; ++dim) {
    const std::int64_t size = layout.sizes[dim];
    if (size <= 1) {
      layout.strides[dim] = 0;
      no_elements |= size == 0;
      continue;
    }
    const auto stride = static_cast<std::uint64_t>(layout.strides[dim]);
    std::uint64_t reach = 0;
    overflow |= __builtin_mul_overflow(count, size, &count);
    overflow |=
        __builtin_mul_overflow(layout.strides[dim] < 0 ? -stride : stride, size - 1, &reach);
    overflow |= __builtin_add_overflow(span, reach, &span);
  }
  if (no_elements) {
    std::fill_n(layout.strides, layout.rank, 0);
    layout.alignment = kMaxAlignment;
    span = 0;
  }
  return !overflow && count <= kMaxSpan && span <= kMaxSpan &&
         span * element_bytes(layout) <= kMaxSpan;
}

/// A list of dimensions, or of the size slot that each dimension has.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<int> values) {
    for (const int value : values) push_back(value);
  }

  void push_back(int value) { values_[count_++] = static_cast<std::uint8_t>(value); }
  int size() const { return count_; }
  int operator[](int index) const { return values_[index]; }
  std::uint8_t* begin() { return values_.data(); }
  std::uint8_t* end() { return values_.data() + count_; }
  const std::uint8_t* begin() const { return values_.data(); }
  const std::uint8_t* end() const { return values_.data() + count_; }

 private:
  std::array<std::uint8_t, kMaxRank> values_{};
  int count_ = 0;
};

/// The dimensions that are not broadcast, from the smallest stride to the largest.
inline Dims innermost_first(const Layout& layout) {
  Dims order;
  for (int dim = layout.rank - 1; dim >= 0; --dim) {
    if (layout.strides[dim] == 0) continue;
    order.push_back(dim);
    const std::int64_t stride = std::abs(layout.strides[dim]);
    for (auto* at = order.end() - 1;
         at != order.begin() && std::abs(layout.strides[at[-1]]) > stride; --at) {
      std::swap(at[0], at[-1]);
    }
  }
  return order;
}

}  // namespace hotplan::impl
