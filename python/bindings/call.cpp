#include "call.hpp"

#include <algorithm>
#include <bit>

namespace hotplan::python {
namespace {

/// From a handle, an object with `__cuda_stream__`, or an older stream of PyTorch or CuPy.
void* stream_of(const Argument& stream) {
  const nb::object handle = call_package("hotplan._frameworks", "stream_handle", stream.value);
  if (handle.is_none()) stream.expected("a stream or its handle");
  return std::bit_cast<void*>(Argument{stream.function, stream.name, handle}.integer(0));
}

[[noreturn]] void refuse_conjugated(const Argument& array) {
  array.wrong_value("is conjugated lazily; call resolve_conj() on it");
}

}  // namespace

Call::Call(std::string_view function, Place place, const nb::kwargs& options,
           std::string_view first_name, nb::handle first)
    : first_{function, first_name, first}, place_(place) {
  Argument stream = argument("stream", Py_None);
  Argument workspace = argument("workspace", Py_None);
  for (const auto& [key, value] : options) {
    const Argument option = argument(argument("an option", key).text(), value);
    if (option.name == stream.name) {
      stream = option;
    } else if (option.name == workspace.name) {
      workspace = option;
    } else {
      read_option(option);
    }
  }
  if (first.is_valid()) warn_if_traced(first_);
  if (stream.given()) {
    options_.stream = stream_of(stream);
  } else if (first.is_valid()) {
    options_.stream = current_stream(first_, place);
  }
  if (workspace.given()) {
    ArrayView view(workspace, place, options_.stream);
    options_.workspace = view.workspace();
    hold(view);
  }
}

void Call::read_option(const Argument& option) {
  if (option.name == "tf32") {
    options_.tf32 = option.boolean();
  } else if (option.name == "tag") {
    options_.tag = option.integer();
  } else if (option.name == "cache") {
    options_.cache = option.boolean();
  } else if (option.name == "tuning") {
    if (option.given()) options_.tuning = option.tuning();
  } else if (option.name == "candidates") {
    if (option.given()) options_.candidates = option.count();
  } else if (option.name == "use") {
    if (option.given()) options_.use = option.text();
  } else if (option.name == "workspace_limit") {
    options_.workspace_limit = option.limit();
  } else {
    option.wrong_type("is neither an argument nor a call option");
  }
}

void Call::hold(ArrayView& view) {
  if (nb::object owner = view.take_owner(); owner.is_valid()) keep(std::move(owner));
}

Tensor Call::tensor(std::string_view name, nb::handle array) {
  const Argument named = argument(name, array);
  require_not_negated(named);
  const Tensor tensor = borrow(named);
  if (is_conjugated(named, tensor.dtype())) refuse_conjugated(named);
  return tensor;
}

Call::Operand Call::operand(const Argument& array) {
  require_not_negated(array);
  ArrayView view(array, place_, options_.stream);
  hold(view);
  Operand operand{view.is_wide() ? Tensor(nullptr, view.wide_tensor().dtype, {1}) : view.tensor(),
                  view.is_wide(), false};
  operand.conjugate = is_conjugated(array, operand.tensor.dtype());
  return operand;
}

WideTensor Call::wide(const Argument& array) {
  require_not_negated(array);
  ArrayView view(array, place_, options_.stream);
  hold(view);
  WideTensor tensor = view.wide_tensor();
  auto& extents = extents_.emplace_front(2 * tensor.sizes.size());
  const auto strides = std::ranges::copy(tensor.sizes, extents.begin()).out;
  std::ranges::copy(tensor.strides, strides);
  tensor.sizes = {extents.begin(), strides};
  tensor.strides = {strides, extents.end()};
  tensor.conjugate = is_conjugated(array, tensor.dtype);
  return tensor;
}

nb::object Call::resolved(const Argument& array) const {
  // PyTorch would make the copy on its own stream.
  if (current_stream(array, place_) != options_.stream) refuse_conjugated(array);
  return in_python([&] { return array.value.attr("resolve_conj")(); });
}

Tensor Call::borrow(const Argument& array) {
  ArrayView view(array, place_, options_.stream);
  hold(view);
  return view.tensor();
}

nb::object Call::new_array(DType dtype, Extents sizes, DType type_of_first) const {
  if (dtype == type_of_first) return empty_like(first_, sizes);
  const nb::object like = call_package("hotplan._frameworks", "converted", empty_like(first_, {0}),
                                       sdk::type_info(static_cast<std::int32_t>(dtype)).array_name);
  return empty_like(argument(first_.name, like), sizes);
}

Tensor Call::adopt(nb::object array) {
  result_ = std::move(array);
  return borrow(argument("out", result_));
}

}  // namespace hotplan::python
