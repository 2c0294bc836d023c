#include "array.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>

namespace hotplan::python {
namespace {

using namespace nb::literals;

constexpr std::int32_t kCpu = nb::device::cpu::value;
constexpr std::int32_t kCuda = nb::device::cuda::value;
constexpr std::int32_t kRocm = nb::device::rocm::value;

/// How to deal with one Python type. The handles are those of hotplan._frameworks.Framework.
struct Framework {
  const dlpack::Exchange* exchange = nullptr;
  bool has_dlpack = false;
  nb::handle empty{};
  nb::handle current_stream{};
  nb::handle is_negated{};
  nb::handle is_conjugated{};
  nb::handle raw_bits{};
  nb::handle is_tracing{};
};

const dlpack::Exchange* exchange_of(nb::handle type) {
  constexpr const char* kName = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
  const auto* table = static_cast<dlpack::Exchange*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  while (table != nullptr && table->version.major_number != dlpack::kMajorVersion) {
    table = table->older;
  }
  return table != nullptr && table->borrow != nullptr ? table : nullptr;
}

const Framework& framework_of(const Argument& array) {
  // The GIL guards it. It and its references are immortal, so that exit has nothing to release.
  static auto& known = *new std::unordered_map<PyObject*, Framework>;
  const nb::handle type = array.value.type();
  if (const auto found = known.find(type.ptr()); found != known.end()) return found->second;

  if (!nb::hasattr(type, "__dlpack__") && PyObject_CheckBuffer(array.value.ptr()) == 0) {
    array.expected("an array with DLPack or the buffer protocol");
  }
  const nb::object hooks = call_package("hotplan._frameworks", "of", type);
  if (hooks.is_none()) array.expected("an array whose memory alone gives its values");
  const auto hook = [&](const char* name) { return nb::getattr(hooks, name).release(); };
  const Framework framework{.exchange = exchange_of(type),
                            .has_dlpack = nb::cast<bool>(hooks.attr("has_dlpack")),
                            .empty = hook("empty"),
                            .current_stream = hook("current_stream"),
                            .is_negated = hook("is_negated"),
                            .is_conjugated = hook("is_conjugated"),
                            .raw_bits = hook("raw_bits"),
                            .is_tracing = hook("is_tracing")};
  return known.emplace(type.inc_ref().ptr(), framework).first->second;
}

DType dtype_of(nb::dlpack::dtype given) {
  for (const sdk::TypeInfo& type : sdk::kTypes) {
    if (given.code == type.dlpack_code && given.bits == 8 * type.bytes && given.lanes == 1) {
      return static_cast<DType>(type.dtype);
    }
  }
  return DType::none;
}

DType dtype_of(std::string_view array_name) {
  for (const sdk::TypeInfo& type : sdk::kTypes) {
    if (array_name == type.array_name) return static_cast<DType>(type.dtype);
  }
  return DType::none;
}

DType dtype_of(const Py_buffer& buffer) {
  constexpr std::string_view kNativeOrders = PY_LITTLE_ENDIAN ? "@=<" : "@=>";
  std::string_view format = buffer.format;
  if (format.find_first_of(kNativeOrders) == 0) format.remove_prefix(1);
  const bool complex = format.starts_with('Z');
  if (complex) format.remove_prefix(1);
  for (const sdk::TypeInfo& type : sdk::kTypes) {
    if (buffer.itemsize == type.bytes && sdk::is_complex(type.dtype) == complex &&
        format.size() == 1 && format.find_first_of(type.buffer_formats) == 0) {
      return static_cast<DType>(type.dtype);
    }
  }
  return DType::none;
}

/// CuPy divides a stride in bytes by an unsigned size, so a negative one may arrive as a huge one
/// that only wraps around to the right address.
std::int64_t unwrapped(std::int64_t stride, std::int64_t element_bytes) {
  std::int64_t bytes = 0;
  return __builtin_mul_overflow(stride, element_bytes, &bytes) ? bytes / element_bytes : stride;
}

[[noreturn]] void refuse_rank(const Argument& array, std::int64_t rank, int most) {
  array.wrong_value("has " + std::to_string(rank) + " dimensions, and the most is " +
                    std::to_string(most));
}

std::string first_line(nb::handle value) {
  const nb::str text(value);
  const std::string_view all = text.c_str();
  return std::string(all.substr(0, all.find('\n')));
}

}  // namespace

Place Place::of(std::string_view device) {
  const std::size_t colon = device.find(':');
  if (colon == std::string_view::npos) return {kCpu, 0};
  const std::string_view kind = device.substr(0, colon);
  const std::int32_t type = kind == "cuda" ? kCuda : kind == "hip" ? kRocm : 0;
  return {type, std::stoi(std::string(device.substr(colon + 1)))};
}

bool Place::is_host() const {
  return type == kCpu || type == nb::device::cuda_host::value ||
         type == nb::device::rocm_host::value;
}

std::string Place::name() const {
  if (is_host()) return "cpu";
  if (type == kCuda || type == nb::device::cuda_managed::value) {
    return "cuda:" + std::to_string(index);
  }
  return type == kRocm ? "hip:" + std::to_string(index) : "another kind of device";
}

ArrayView::ArrayView(const Argument& array, Place place, void* stream) : array_(array) {
  const Framework& framework = framework_of(array);
  try {
    if (framework.exchange != nullptr) {
      dlpack::Tensor view;
      if (framework.exchange->borrow(array.value.ptr(), &view) != 0) throw nb::python_error();
      read_dlpack(view, place);
    } else if (framework.has_dlpack) {
      read_capsule(place, stream);
    } else {
      require_at({kCpu, 0}, place);
      read_buffer(framework.raw_bits);
    }
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    array.wrong_type("does not share its memory: " + first_line(error.value()));
  }
}

void ArrayView::require_at(Place found, Place wanted) const {
  const bool usable = wanted.is_host() ? found.is_host()
                      : found.type == nb::device::cuda_managed::value
                          ? wanted.type == kCuda
                          : found.type == wanted.type && found.index == wanted.index;
  if (!usable) {
    array_.wrong_value("is on " + found.name() + " but the context is on " + wanted.name());
  }
}

void ArrayView::set_rank(int rank) {
  if (rank < 0 || rank > kMaxWideRank) refuse_rank(array_, rank, kMaxWideRank);
  rank_ = static_cast<std::size_t>(rank);
}

void ArrayView::read_buffer(nb::handle raw_bits) {
  owner_ = nb::steal(PyMemoryView_FromObject(array_.value.ptr()));
  std::optional<DType> named;
  if (!owner_.is_valid()) {
    nb::python_error refusal;
    if (raw_bits.is_none()) throw std::move(refusal);
    const nb::object bits = in_python([&] { return raw_bits(array_.value); });
    if (bits.is_none()) throw std::move(refusal);
    owner_ = bits[0];
    named = dtype_of(nb::str(nb::object(bits[1])).c_str());
  }
  // The memoryview owns all that the fields point to, so this second view may end at once.
  Py_buffer buffer;
  if (PyObject_GetBuffer(owner_.ptr(), &buffer, PyBUF_FULL_RO) != 0) throw nb::python_error();
  PyBuffer_Release(&buffer);
  if (buffer.suboffsets != nullptr) array_.wrong_type("is an array of pointers");
  set_rank(buffer.ndim);
  data_ = buffer.buf;
  writable_ = buffer.readonly == 0;
  dtype_ = named ? *named : dtype_of(buffer);
  element_bytes_ = std::max<std::int64_t>(buffer.itemsize, 1);
  for (std::size_t dim = 0; dim < rank_; ++dim) {
    sizes_[dim] = buffer.shape[dim];
    strides_[dim] = buffer.strides[dim] / element_bytes_;
    if (sizes_[dim] > 1 && buffer.strides[dim] % element_bytes_ != 0) {
      array_.wrong_value("has a stride of " + std::to_string(buffer.strides[dim]) +
                         " bytes, which is not a whole number of elements");
    }
  }
}

void ArrayView::read_capsule(Place place, void* stream) {
  const nb::tuple device(in_python([&] { return array_.value.attr("__dlpack_device__")(); }));
  require_at({static_cast<std::int32_t>(nb::int_(device[0])),
              static_cast<std::int32_t>(nb::int_(device[1]))},
             place);
  // DLPack calls CUDA's null stream 1.
  const auto handle = reinterpret_cast<std::uintptr_t>(stream);
  const nb::object consumer =
      place.is_host() ? nb::none() : nb::cast(handle == 0 && place.type == kCuda ? 1 : handle);
  const nb::object version = nb::make_tuple(dlpack::kMajorVersion, 0);
  const nb::object export_to = array_.value.attr("__dlpack__");
  try {
    owner_ = in_python([&] { return export_to("stream"_a = consumer, "max_version"_a = version); });
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  if (!owner_.is_valid()) owner_ = in_python([&] { return export_to("stream"_a = consumer); });

  // The capsule is left unconsumed, so that dropping it releases the array.
  const bool versioned = PyCapsule_IsValid(owner_.ptr(), "dltensor_versioned") != 0;
  const void* content =
      PyCapsule_GetPointer(owner_.ptr(), versioned ? "dltensor_versioned" : "dltensor");
  if (content == nullptr) throw nb::python_error();
  if (versioned) {
    const auto& managed = *static_cast<const dlpack::VersionedTensor*>(content);
    if (managed.version.major_number != dlpack::kMajorVersion) {
      array_.wrong_type("has DLPack version " + std::to_string(managed.version.major_number));
    }
    writable_ = (managed.flags & (dlpack::kReadOnly | dlpack::kCopied)) == 0;
    content = &managed.tensor;
  }
  read_dlpack(*static_cast<const dlpack::Tensor*>(content), place);
}

void ArrayView::read_dlpack(const dlpack::Tensor& view, Place place) {
  require_at({view.device.device_type, view.device.device_id}, place);
  set_rank(view.ndim);
  data_ = static_cast<std::byte*>(view.data) + view.byte_offset;
  dtype_ = dtype_of(view.dtype);
  element_bytes_ = view.dtype.bits * view.dtype.lanes / 8;
  std::int64_t dense = 1;
  for (std::size_t dim = rank_; dim-- > 0;) {
    sizes_[dim] = view.shape[dim];
    strides_[dim] = view.strides != nullptr ? unwrapped(view.strides[dim], element_bytes_) : dense;
    if (view.strides == nullptr) dense *= sizes_[dim];
  }
}

Tensor ArrayView::tensor() const {
  const WideTensor all = wide_tensor();
  if (is_wide()) refuse_rank(array_, std::ssize(all.sizes), kMaxRank);
  return {writable_ ? Address(data_) : Address(static_cast<const void*>(data_)), dtype_, all.sizes,
          all.strides};
}

WideTensor ArrayView::wide_tensor() const {
  if (dtype_ == DType::none) {
    const nb::object type =
        nb::getattr(array_.value, "dtype", nb::getattr(array_.value, "format", nb::str("bytes")));
    array_.wrong_type("holds " + first_line(type) + ", not " +
                      sdk::type_names(&sdk::TypeInfo::array_name));
  }
  return {writable_ ? Address(data_) : Address(static_cast<const void*>(data_)), dtype_,
          std::span(sizes_.data(), rank_), std::span(strides_.data(), rank_)};
}

Workspace ArrayView::workspace() const {
  if (!writable_) array_.wrong_value("is read-only");
  std::int64_t elements = 1;
  for (std::size_t dim = rank_; dim-- > 0 && elements != 0;) {
    if (sizes_[dim] > 1 && strides_[dim] != elements) array_.wrong_value("is not contiguous");
    elements *= sizes_[dim];
  }
  return {data_, static_cast<std::size_t>(elements * element_bytes_)};
}

void require_not_negated(const Argument& array) {
  const nb::handle is_negated = framework_of(array).is_negated;
  if (!is_negated.is_none() && in_python([&] { return is_negated(array.value); }).is(Py_True)) {
    array.wrong_value("is negated lazily; call resolve_neg() on it");
  }
}

void warn_if_traced(const Argument& array) {
  const nb::handle is_tracing = framework_of(array).is_tracing;
  if (is_tracing.is_none() || !in_python([&] { return is_tracing(); }).is(Py_True)) return;
  constexpr const char* kMessage =
      "torch.jit.trace does not record hotplan's ops, so the trace will be wrong, unless this call "
      "is inside an autograd.Function; use hotplan.torch";
  if (in_python([&] { return PyErr_WarnEx(PyExc_RuntimeWarning, kMessage, 1); }) != 0)
    throw nb::python_error();
}

bool is_conjugated(const Argument& array, DType dtype) {
  if (!sdk::is_complex(static_cast<std::int32_t>(dtype))) return false;
  const nb::handle hook = framework_of(array).is_conjugated;
  return !hook.is_none() && in_python([&] { return hook(array.value); }).is(Py_True);
}

void* current_stream(const Argument& array, Place place) {
  if (place.is_host()) return nullptr;
  const Framework& framework = framework_of(array);
  void* stream = nullptr;
  if (framework.exchange != nullptr) {
    if (framework.exchange->current_stream(place.type, place.index, &stream) != 0) {
      throw nb::python_error();
    }
  } else if (!framework.current_stream.is_none()) {
    stream =
        PyLong_AsVoidPtr(in_python([&] { return framework.current_stream(place.index); }).ptr());
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
  }
  return stream;
}

nb::object to_tuple(Extents values) {
  nb::object tuple = nb::steal(PyTuple_New(std::ssize(values)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (std::size_t dim = 0; dim < values.size(); ++dim) {
    PyObject* const item = nb::int_(values[dim]).release().ptr();
    if (PyTuple_SetItem(tuple.ptr(), static_cast<Py_ssize_t>(dim), item) != 0)
      throw nb::python_error();
  }
  return tuple;
}

nb::object empty_like(const Argument& array, Extents sizes) {
  const Framework& framework = framework_of(array);
  if (framework.empty.is_none()) {
    array.wrong_type("is not from NumPy, PyTorch or CuPy, so out is required");
  }
  const nb::object shape = to_tuple(sizes);
  return in_python([&] { return framework.empty(array.value, shape); });
}

}  // namespace hotplan::python
