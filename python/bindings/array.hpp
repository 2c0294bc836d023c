// Views of other libraries' arrays, without copies.
#pragma once

#include <hotplan/tensor.hpp>
#include <hotplan/wide_tensor.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "argument.hpp"
#include "dlpack.hpp"

namespace hotplan::python {

/// Where memory lives, in DLPack's numbers.
struct Place {
  /// From a context's device name, such as "cuda:0".
  static Place of(std::string_view device);

  bool is_host() const;
  std::string name() const;

  std::int32_t type = 0;
  std::int32_t index = 0;
};

/// An array's memory. It is valid while both the array and the owner live.
class ArrayView {
 public:
  /// Refuses an array that a context at `place` cannot use. `stream` is where it will be used.
  ArrayView(const Argument& array, Place place, void* stream);

  bool is_wide() const { return rank_ > kMaxRank; }
  Tensor tensor() const;
  /// Its sizes and strides lie in this object.
  WideTensor wide_tensor() const;
  /// For an array of any element type.
  Workspace workspace() const;
  nb::object take_owner() { return std::move(owner_); }

 private:
  void read_buffer(nb::handle raw_bits);
  void read_capsule(Place place, void* stream);
  void read_dlpack(const dlpack::Tensor& view, Place place);
  void set_rank(int rank);
  void require_at(Place found, Place wanted) const;

  const Argument& array_;
  nb::object owner_;
  void* data_ = nullptr;
  bool writable_ = true;
  DType dtype_ = DType::none;
  std::int64_t element_bytes_ = 0;
  std::size_t rank_ = 0;
  std::array<std::int64_t, kMaxWideRank> sizes_;
  std::array<std::int64_t, kMaxWideRank> strides_;
};

/// Refuses an array that stands for the negatives of its elements.
void require_not_negated(const Argument& array);
/// Not an error, since a trace may still be right: it calls an autograd.Function anew.
void warn_if_traced(const Argument& array);
/// Whether an array of this type stands for the conjugates of its elements.
bool is_conjugated(const Argument& array, DType dtype);

/// The stream that the array's library is working on; null if it has none.
void* current_stream(const Argument& array, Place place);

nb::object to_tuple(Extents values);

/// A dense array of the same library, element type and device.
nb::object empty_like(const Argument& array, Extents sizes);

}  // namespace hotplan::python
