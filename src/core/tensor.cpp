#include <hotplan/sdk/types.hpp>
#include <hotplan/tensor.hpp>

#include <algorithm>
#include <utility>

#include "core/fail.hpp"

namespace hotplan {
namespace {

constexpr std::string_view kSubject = "Tensor";

[[gnu::always_inline]] inline std::uint8_t checked_rank(DType dtype, Extents sizes) {
  if (element_size(dtype) == 0) {
    impl::reject(kSubject, "{} is not a data type", static_cast<int>(dtype));
  }
  if (sizes.size() > kMaxRank) {
    impl::reject(kSubject, "{} dimensions are more than {}", sizes.size(), kMaxRank);
  }
  std::int64_t signs = 0;
  for (const std::int64_t size : sizes) signs |= size;
  if (signs < 0) {
    impl::reject(kSubject, "sizes {} must not be negative", impl::bracketed(sizes));
  }
  return static_cast<std::uint8_t>(sizes.size());
}

std::int64_t next_stride(std::int64_t stride, std::int64_t size, Extents sizes) {
  if (__builtin_mul_overflow(stride, std::max<std::int64_t>(size, 1), &stride)) {
    impl::reject(kSubject, "sizes {} overflow 64 bits", impl::bracketed(sizes));
  }
  return stride;
}

}  // namespace

const char* to_string(DType dtype) noexcept {
  if (dtype == DType::none) return "none";
  const sdk::TypeInfo* const type = sdk::find_type(static_cast<std::int32_t>(dtype));
  return type != nullptr ? type->name : "unknown";
}

std::size_t element_size(DType dtype) noexcept {
  return static_cast<std::size_t>(sdk::element_size(static_cast<std::int32_t>(dtype)));
}

Tensor::Tensor(Address data, DType dtype, Extents sizes)
    : data_(data.value),
      dtype_(dtype),
      rank_(checked_rank(dtype, sizes)),
      writable_(data.writable) {
  std::int64_t stride = 1;
  for (std::size_t dim = rank_; dim-- > 0;) {
    sizes_[dim] = sizes[dim];
    strides_[dim] = stride;
    stride = next_stride(stride, sizes[dim], sizes);
  }
}

Tensor::Tensor(Address data, DType dtype, Extents sizes, Extents strides)
    : data_(data.value),
      dtype_(dtype),
      rank_(checked_rank(dtype, sizes)),
      writable_(data.writable) {
  if (strides.size() != sizes.size()) {
    impl::reject(kSubject, "sizes {} and strides {} differ in number", impl::bracketed(sizes),
                 impl::bracketed(strides));
  }
  for (std::size_t dim = 0; dim < rank_; ++dim) {
    sizes_[dim] = sizes[dim];
    strides_[dim] = strides[dim];
  }
}

Tensor Tensor::column_major(Address data, DType dtype, Extents sizes) {
  Tensor tensor(data, dtype, sizes);
  std::int64_t stride = 1;
  for (std::size_t dim = 0; dim < tensor.rank_; ++dim) {
    tensor.strides_[dim] = stride;
    stride = next_stride(stride, sizes[dim], sizes);
  }
  return tensor;
}

std::size_t Tensor::position(std::int64_t dim) const {
  if (dim < -rank() || dim >= rank()) {
    impl::reject(kSubject, "sizes {} have no dimension {}", impl::bracketed(sizes()), dim);
  }
  return static_cast<std::size_t>(dim < 0 ? dim + rank() : dim);
}

std::int64_t Tensor::size(int dim) const { return sizes_[position(dim)]; }

std::int64_t Tensor::stride(int dim) const { return strides_[position(dim)]; }

Tensor Tensor::transposed(int first, int second) const {
  const std::size_t one = position(first);
  const std::size_t other = position(second);
  Tensor result = *this;
  std::swap(result.sizes_[one], result.sizes_[other]);
  std::swap(result.strides_[one], result.strides_[other]);
  return result;
}

Tensor Tensor::permuted(Extents order) const {
  std::uint32_t seen = 0;
  for (const std::int64_t dim : order) seen |= 1U << position(dim);
  if (order.size() != rank_ || seen != (1U << rank_) - 1) {
    impl::reject(kSubject, "{} is not an order of {} dimensions", impl::bracketed(order), rank());
  }
  Tensor result = *this;
  for (std::size_t dim = 0; dim < rank_; ++dim) {
    result.sizes_[dim] = sizes_[position(order[dim])];
    result.strides_[dim] = strides_[position(order[dim])];
  }
  return result;
}

Tensor Tensor::sliced(int dim, std::int64_t start, std::int64_t length) const {
  const std::size_t at = position(dim);
  std::int64_t offset = 0;
  if (start < 0 || length < 0 || length > sizes_[at] - start ||
      __builtin_mul_overflow(start, strides_[at], &offset) ||
      __builtin_mul_overflow(offset, element_size(dtype_), &offset)) {
    impl::reject(kSubject, "{} elements from {} on do not fit in dimension {} of {}", length, start,
                 dim, impl::bracketed(sizes()));
  }
  Tensor result = *this;
  result.sizes_[at] = length;
  if (data_ != nullptr) result.data_ = static_cast<std::byte*>(data_) + offset;
  return result;
}

}  // namespace hotplan
