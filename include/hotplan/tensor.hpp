#pragma once

#include <hotplan/provider.h>
#include <hotplan/export.hpp>
#include <hotplan/sdk/types.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <type_traits>

namespace hotplan {

enum class DType : std::int32_t {
  none = HOTPLAN_DTYPE_NONE,
  f32 = HOTPLAN_DTYPE_F32,
  f16 = HOTPLAN_DTYPE_F16,
  bf16 = HOTPLAN_DTYPE_BF16,
  f64 = HOTPLAN_DTYPE_F64,
  i32 = HOTPLAN_DTYPE_I32,
  boolean = HOTPLAN_DTYPE_BOOL,
  f8_e4m3 = HOTPLAN_DTYPE_F8_E4M3,
  c64 = HOTPLAN_DTYPE_C64,
  c128 = HOTPLAN_DTYPE_C128,
  i64 = HOTPLAN_DTYPE_I64,
};

inline constexpr int kMaxRank = HOTPLAN_MAX_RANK;

HOTPLAN_API const char* to_string(DType dtype) noexcept;
/// In bytes.
HOTPLAN_API std::size_t element_size(DType dtype) noexcept;

/// The DType of a C++ type; none if it has none.
template <class T>
inline constexpr DType dtype_of = static_cast<DType>(sdk::kTypeOf<std::remove_cv_t<T>>);

/// A parameter that takes sizes or strides as `{2, 3}`, a vector, an array or a span.
class Extents : public std::span<const std::int64_t> {
 public:
  /// Takes any integer, where braces would refuse to narrow a `size_t`.
  struct Item {
    template <std::convertible_to<std::int64_t> Number>
      requires(!std::floating_point<Number>)
    Item(const Number& number) : value(static_cast<std::int64_t>(number)) {}

    std::int64_t value;
  };
  static_assert(sizeof(Item) == sizeof(std::int64_t));

  using std::span<const std::int64_t>::span;
  Extents(std::span<const std::int64_t> values) : std::span<const std::int64_t>(values) {}
  Extents(std::initializer_list<Item> items)
      : std::span<const std::int64_t>(reinterpret_cast<const std::int64_t*>(items.begin()),
                                      items.size()) {}
  // A template, so that braces choose it only for numbers that need no conversion.
  template <std::same_as<std::int64_t> Number>
  Extents(std::initializer_list<Number> values)
      : std::span<const std::int64_t>(values.begin(), values.size()) {}
};

/// A parameter that takes any data pointer and remembers whether it pointed to const.
struct Address {
  Address(std::nullptr_t) {}
  Address(void* pointer) : value(pointer) {}
  Address(const void* pointer) : value(const_cast<void*>(pointer)), writable(false) {}

  void* value = nullptr;
  bool writable = true;
};

/// A view of memory that it does not own. Sizes and strides count elements. A default-made tensor
/// stands for an absent operand. A negative `dim` counts from the last dimension.
class HOTPLAN_API Tensor {
 public:
  // Not defaulted: `{}` would then clear both arrays for every absent operand of every call.
  Tensor() noexcept {}  // NOLINT(modernize-use-equals-default)
  /// Dense and row-major.
  Tensor(Address data, DType dtype, Extents sizes);
  Tensor(Address data, DType dtype, Extents sizes, Extents strides);
  template <class T>
    requires(dtype_of<T> != DType::none)
  Tensor(T* data, Extents sizes) : Tensor(data, dtype_of<T>, sizes) {}
  template <class T>
    requires(dtype_of<T> != DType::none)
  Tensor(T* data, Extents sizes, Extents strides) : Tensor(data, dtype_of<T>, sizes, strides) {}

  /// Dense, with the first dimension contiguous.
  static Tensor column_major(Address data, DType dtype, Extents sizes);
  template <class T>
    requires(dtype_of<T> != DType::none)
  static Tensor column_major(T* data, Extents sizes) {
    return column_major(data, dtype_of<T>, sizes);
  }

  explicit operator bool() const noexcept { return dtype_ != DType::none; }
  void* data() const noexcept { return data_; }
  DType dtype() const noexcept { return dtype_; }
  bool writable() const noexcept { return writable_; }
  int rank() const noexcept { return rank_; }
  std::span<const std::int64_t> sizes() const noexcept { return {sizes_.data(), rank_}; }
  std::span<const std::int64_t> strides() const noexcept { return {strides_.data(), rank_}; }
  std::int64_t size(int dim) const;
  std::int64_t stride(int dim) const;

  /// Swaps two dimensions, by default the last two.
  Tensor transposed(int first = -2, int second = -1) const;
  /// Dimension i of the result is dimension order[i] of this tensor.
  Tensor permuted(Extents order) const;
  Tensor sliced(int dim, std::int64_t start, std::int64_t length) const;

 private:
  std::size_t position(std::int64_t dim) const;

  void* data_ = nullptr;
  DType dtype_ = DType::none;
  std::uint8_t rank_ = 0;
  bool writable_ = true;
  std::array<std::int64_t, kMaxRank> sizes_;
  std::array<std::int64_t, kMaxRank> strides_;
};

}  // namespace hotplan

#if defined(__CUDACC_VER_MAJOR__) && __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0
#pragma message("hotplan: nvcc 12.0 drops designated initializers. Call hotplan from a .cpp file.")
#endif
