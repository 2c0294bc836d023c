// A graph as a layer of an inference engine, such as a TensorRT plugin, with none of its types.
#pragma once

#include <hotplan/context.hpp>
#include <hotplan/export.hpp>
#include <hotplan/graph.hpp>
#include <hotplan/tensor.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hotplan {

namespace impl {
class PluginInstance;
}

/// The process's one context on a device, with the default options. It is never destroyed.
HOTPLAN_API Context shared_context(std::string_view device);

struct InputDim {
  std::size_t input;
  std::size_t dim;

  bool operator==(const InputDim&) const = default;
};

/// `factor` times these dimensions of the inputs.
struct ShapeTerm {
  std::int64_t factor;
  std::vector<InputDim> dims;

  bool operator==(const ShapeTerm&) const = default;
};

struct PluginTensor {
  std::string name;
  DType dtype;
  /// Each is the sum of its terms, of which there is at least one.
  std::vector<std::vector<ShapeTerm>> sizes;
};

/// A copy is a clone. Clones share their profiles and plans, also those that come later, and
/// outlive each other in any order. Each is for one thread at a time.
///
/// Inputs and outputs are dense, and come in the order that the graph declares them. Only enqueue()
/// reads their pointers.
class HOTPLAN_API PluginLifecycle {
 public:
  PluginLifecycle(const Context& context, const Graph& graph)
      : PluginLifecycle(context, std::span(&graph, 1)) {}
  /// Variants have the same shapes in other types. The inputs' types choose among them.
  PluginLifecycle(const Context& context, std::span<const Graph> variants);
  /// From the bytes of serialize(). Restores every plan now.
  static PluginLifecycle deserialize(const Context& context, std::span<const std::byte> bytes);

  PluginLifecycle(const PluginLifecycle& other);
  PluginLifecycle& operator=(const PluginLifecycle& other);
  PluginLifecycle(PluginLifecycle&& other) noexcept;
  PluginLifecycle& operator=(PluginLifecycle&& other) noexcept;
  ~PluginLifecycle();

  std::size_t variant_count() const;
  const std::vector<PluginTensor>& inputs(std::size_t variant = 0) const;
  const std::vector<PluginTensor>& outputs(std::size_t variant = 0) const;

  /// Records a profile of the inputs and builds its plans: buckets from `min` to `max`, and the
  /// best exact plans at `opt`. Repeating it is a lookup.
  void configure(std::span<const Tensor> min, std::span<const Tensor> opt,
                 std::span<const Tensor> max);
  /// Serves every profile so far, at any address. It survives serialization unchanged.
  std::size_t workspace_size() const;
  /// Checks the shapes and looks up their profile, as enqueue() does too. Shapes outside every
  /// profile are planned here, and run on the context's workspace.
  void set_shapes(std::span<const Tensor> inputs);
  /// `workspace` has workspace_size() bytes, as of any time since the shapes' profile was
  /// configured.
  void enqueue(std::span<const Tensor> inputs, std::span<const Tensor> outputs, void* workspace,
               void* stream);
  /// The graphs, the profiles and their plans.
  std::vector<std::byte> serialize() const;

 private:
  explicit PluginLifecycle(std::unique_ptr<impl::PluginInstance> state);
  impl::PluginInstance& state() const;

  std::unique_ptr<impl::PluginInstance> state_;
};

}  // namespace hotplan
