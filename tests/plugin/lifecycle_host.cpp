// The scripted host on the CPU, against the lifecycle class.
#include <hotplan/plugin.hpp>

#include <utility>

#include "plugin/host/script.hpp"

namespace hotplan::host {
namespace {

class DirectLayer final : public Layer {
 public:
  explicit DirectLayer(PluginLifecycle lifecycle) : lifecycle_(std::move(lifecycle)) {}

  std::unique_ptr<Layer> clone() override { return std::make_unique<DirectLayer>(lifecycle_); }
  std::unique_ptr<Layer> attach() override { return clone(); }
  Shape output_shape(const Tensors& inputs) override {
    Shape shape;
    for (const std::vector<ShapeTerm>& terms : lifecycle_.outputs().at(0).sizes) {
      std::int64_t& sum = shape.emplace_back(0);
      for (const ShapeTerm& term : terms) {
        std::int64_t product = term.factor;
        for (const auto [input, dim] : term.dims) product *= inputs.at(input).sizes()[dim];
        sum += product;
      }
    }
    return shape;
  }
  std::size_t configure(const Tensors& min, const Tensors& opt, const Tensors& max) override {
    lifecycle_.configure(min, opt, max);
    return lifecycle_.workspace_size();
  }
  void set_shapes(const Tensors& inputs, const Tensor& /*output*/) override {
    lifecycle_.set_shapes(inputs);
  }
  void enqueue(const Tensors& inputs, const Tensor& output, void* workspace,
               void* stream) override {
    lifecycle_.enqueue(inputs, {&output, 1}, workspace, stream);
  }
  std::vector<std::byte> serialize() override { return lifecycle_.serialize(); }

 private:
  PluginLifecycle lifecycle_;
};

class DirectRegistry final : public Registry {
 public:
  std::unique_ptr<Layer> create(const Work& work) override {
    const std::vector<Graph> graphs = work.graph.empty()
                                          ? tensorrt::attention_graphs(work.attention)
                                          : std::vector{Graph::from_json(work.graph)};
    return std::make_unique<DirectLayer>(PluginLifecycle(shared_context("cpu"), graphs));
  }
  std::unique_ptr<Layer> load(const Work& /*work*/, const std::vector<std::byte>& bytes) override {
    return std::make_unique<DirectLayer>(
        PluginLifecycle::deserialize(shared_context("cpu"), bytes));
  }
};

}  // namespace
}  // namespace hotplan::host

int main(int argc, char** argv) {
  hotplan::host::DirectRegistry registry;
  return hotplan::host::replay(registry, *hotplan::host::cpu_device(), {argv + 1, argv + argc});
}
