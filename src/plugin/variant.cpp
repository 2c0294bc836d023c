#include "plugin/variant.hpp"

#include <algorithm>

#include "api/access.hpp"

namespace hotplan::impl {
namespace {

/// An engine hands over outputs with nothing in them.
void require_outputs_written_first(const GraphData& graph) {
  std::vector<bool> written(graph.tensors().size());
  for (const GraphOp& op : graph.ops()) {
    const auto operands = op.op->schema().operands;
    for (const bool outputs : {false, true}) {
      for (std::size_t slot = 0; slot < operands.size(); ++slot) {
        if (op.tensors[slot] == kNoSlot || operands[slot].output != outputs) continue;
        const int base = graph.tensors()[op.tensors[slot]].base;
        if (outputs) written[base] = true;
        if (graph.tensors()[base].role == TensorRole::output && !written[base]) {
          reject("", "{} reads the output {} before any op has written it", op.op->schema().name,
                 graph.tensors()[base].name);
        }
      }
    }
  }
  for (std::size_t index = 0; index < written.size(); ++index) {
    if (graph.tensors()[index].role == TensorRole::output && !written[index]) {
      reject("", "no op writes the output {}", graph.tensors()[index].name);
    }
  }
}

}  // namespace

Variant::Variant(Graph graph) : graph_(std::move(graph)) {
  for (const NamedScalar& named : data().scalars()) {
    if (named.scalar.state() == ScalarState::runtime) {
      reject("", "the scalar {} has no default, and nothing can set it", named.name);
    }
  }
  require_outputs_written_first(data());
  const std::vector<GraphTensor>& tensors = data().tensors();
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    if (tensors[index].external() && !tensors[index].strides.empty()) {
      reject("", "{} has strides, but inputs and outputs are dense; a view of it may have them",
             tensors[index].name);
    }
    if (tensors[index].role == TensorRole::input) input_indices_.push_back(index);
  }
  find_sources();
  for (const GraphTensor& tensor : tensors) {
    if (tensor.role == TensorRole::input) inputs_.push_back(describe(tensor));
    if (tensor.role == TensorRole::output) outputs_.push_back(describe(tensor));
  }
  if (inputs_.empty() || outputs_.empty()) reject("", "the graph needs an input and an output");
}

const GraphData& Variant::data() const { return Access::state(graph_); }

const GraphTensor& Variant::declared_input(std::size_t input) const {
  return data().tensors()[input_indices_[input]];
}

void Variant::find_sources() {
  const std::vector<GraphSize>& sizes = data().sizes();
  sources_.resize(sizes.size());
  for (std::size_t input = 0; input < input_indices_.size(); ++input) {
    const std::vector<Expression>& dims = declared_input(input).sizes;
    for (std::size_t dim = 0; dim < dims.size(); ++dim) {
      const int size = dims[dim].bare_size();
      if (size != kNoSlot && !sources_[size] && sizes[size].least != sizes[size].most) {
        sources_[size] = {input, dim};
      }
    }
  }
  for (std::size_t size = 0; size < sizes.size(); ++size) {
    if (!sources_[size] && sizes[size].least != sizes[size].most) {
      reject("", "the size {} varies, but is no input's dimension", sizes[size].name);
    }
  }
}

PluginTensor Variant::describe(const GraphTensor& tensor) const {
  PluginTensor described{tensor.name, tensor.dtype, {}};
  for (const Expression& expression : tensor.sizes) {
    std::vector<ShapeTerm>& sum = described.sizes.emplace_back();
    for (const Expression::Term& term : expression.terms()) {
      ShapeTerm product{term.factor, {}};
      for (const int size : term.sizes) {
        if (const std::optional<InputDim>& source = sources_[size]) {
          product.dims.push_back(*source);
        } else if (__builtin_mul_overflow(product.factor, data().sizes()[size].least,
                                          &product.factor)) {
          reject("", "{} passes 2^{}", expression.text(), kSpanBits);
        }
      }
      sum.push_back(std::move(product));
    }
  }
  return described;
}

bool Variant::takes_types_of(std::span<const Tensor> inputs) const {
  return std::ranges::equal(inputs, inputs_, {}, &Tensor::dtype, &PluginTensor::dtype);
}

void Variant::check_ranks(std::span<const Tensor> inputs) const {
  if (!takes_types_of(inputs)) reject("", "min, opt and max differ in their inputs or types");
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (inputs[input].sizes().size() != inputs_[input].sizes.size()) {
      reject("", "{} has sizes {}, but needs {} dimensions", inputs_[input].name,
             bracketed(inputs[input].sizes()), inputs_[input].sizes.size());
    }
  }
}

void Variant::read_sizes(std::span<const Tensor> inputs, std::vector<std::int64_t>& sizes) const {
  check_ranks(inputs);
  sizes.resize(sources_.size());
  for (std::size_t size = 0; size < sizes.size(); ++size) {
    const std::optional<InputDim>& source = sources_[size];
    sizes[size] = source ? inputs[source->input].sizes()[source->dim] : data().sizes()[size].least;
  }
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const GraphTensor& declared = declared_input(input);
    for (std::size_t dim = 0; dim < declared.sizes.size(); ++dim) {
      const std::int64_t wanted = declared.sizes[dim].at(sizes);
      if (inputs[input].sizes()[dim] == wanted) continue;
      reject("", "{} has sizes {}, but its dimension {} is {}, which must be {}", declared.name,
             bracketed(inputs[input].sizes()), dim, declared.sizes[dim].text(), wanted);
    }
  }
}

std::vector<SizeRange> Variant::read_ranges(std::span<const Tensor> min,
                                            std::span<const Tensor> opt,
                                            std::span<const Tensor> max) const {
  check_ranks(min);
  check_ranks(max);
  std::vector<std::int64_t> sizes;
  read_sizes(opt, sizes);
  std::vector<SizeRange> ranges(sizes.size());
  for (std::size_t size = 0; size < sizes.size(); ++size) {
    const std::int64_t value = sizes[size];
    ranges[size] = sources_[size] ? SizeRange{0, value, kMaxSpan} : SizeRange{value, value, value};
  }
  for (std::size_t input = 0; input < opt.size(); ++input) {
    const std::vector<Expression>& dims = declared_input(input).sizes;
    for (std::size_t dim = 0; dim < dims.size(); ++dim) {
      const int size = dims[dim].bare_size();
      if (size == kNoSlot || !sources_[size]) continue;
      ranges[size].least = std::max(ranges[size].least, min[input].sizes()[dim]);
      ranges[size].most = std::min(ranges[size].most, max[input].sizes()[dim]);
    }
  }
  return ranges;
}

Graph Variant::narrowed(std::span<const SizeRange> ranges) const {
  if (ranges.size() != sources_.size()) {
    reject("", "a profile has {} sizes, and its graph {}", ranges.size(), sources_.size());
  }
  Graph graph = graph_;
  for (std::size_t size = 0; size < ranges.size(); ++size) {
    const GraphSize& declared = data().sizes()[size];
    const auto [least, opt, most] = ranges[size];
    if (least > opt || opt > most) {
      reject("", "{} has min {}, opt {} and max {}, which do not rise", declared.name, least, opt,
             most);
    }
    if (least < declared.least || most > declared.most) {
      reject("", "{} is {}..{}, outside the graph's range {}..{}", declared.name, least, most,
             declared.least, declared.most);
    }
    graph.set_range(declared.name, least, most);
  }
  return graph;
}

}  // namespace hotplan::impl
