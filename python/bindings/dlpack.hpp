// The parts of DLPack 1's ABI that nanobind does not declare.
#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>

namespace hotplan::python::dlpack {

using Tensor = nanobind::dlpack::dltensor;

inline constexpr std::uint32_t kMajorVersion = 1;
inline constexpr std::uint64_t kReadOnly = 1;
inline constexpr std::uint64_t kCopied = 2;

struct Version {
  std::uint32_t major_number;
  std::uint32_t minor_number;
};

/// In a capsule named "dltensor_versioned". One named "dltensor" begins with its Tensor.
struct VersionedTensor {
  Version version;
  void* manager;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  Tensor tensor;
};

/// In a type's `__dlpack_c_exchange_api__`. On failure a function sets a Python error.
struct Exchange {
  Version version;
  const Exchange* older;
  void* allocate;
  void* export_owned;
  void* import_owned;
  int (*borrow)(void* array, Tensor* view);  ///< May be null.
  int (*current_stream)(std::int32_t device_type, std::int32_t device_index, void** stream);
};

}  // namespace hotplan::python::dlpack
