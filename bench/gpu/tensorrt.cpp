// An engine of 24 attention layers through the IPluginV3 shell, against a plugin that builds its
// cuDNN graph in each configure call, and against one that holds its plans by hand.
#include <hotplan/hotplan.hpp>
#include <hotplan/plugin.hpp>

#include <cinttypes>
#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "attention_operands.hpp"
#include "parts.hpp"
#include "plugin/tensorrt/shell_registry.hpp"
#include "statistics.hpp"
#include "timing.hpp"

namespace hotplan::bench {
namespace {

constexpr std::size_t kLayers = 24;
constexpr int kInferences = 100;
constexpr int kRebuildingInferences = 2;

AttentionShape shape_of(std::size_t layer) {
  return {.queries = 64 * static_cast<std::int64_t>(layer + 1)};
}

/// Microseconds until an inference is enqueued, and until it is done.
struct Times {
  std::vector<double> enqueued;
  std::vector<double> done;

  void add(cudaStream_t stream, const std::function<void(std::size_t layer)>& run_layer) {
    done.push_back(host_time(stream, [&] {
      enqueued.push_back(host_time(stream, [&] {
        for (std::size_t layer = 0; layer < kLayers; ++layer) run_layer(layer);
      }));
      cuda::check(cudaStreamSynchronize(stream), "finishing an inference");
    }));
  }
  void print(const char* name) const {
    std::printf("%-44s%12.3f%12.3f\n", name, median(enqueued) / 1e3, median(done) / 1e3);
  }
};

class Engine {
 public:
  explicit Engine(AttentionOperands& operands) : operands_(operands) {
    std::size_t workspace_bytes = 0;
    for (std::size_t layer = 0; layer < kLayers; ++layer) {
      const AttentionArgs args = operands.args(shape_of(layer));
      const host::Tensors inputs{args.q, args.k, args.v};
      layers_.push_back(
          registry_->create({.attention = {.causal = "top_left", .scale = args.scale}}));
      workspace_bytes =
          std::max(workspace_bytes, layers_.back()->configure(inputs, inputs, inputs));
    }
    workspace_ = gpu_support::DeviceArray<std::byte>(static_cast<std::int64_t>(workspace_bytes));
  }

  void run(std::size_t layer, bool configure) {
    const AttentionArgs args = operands_.args(shape_of(layer));
    const host::Tensors inputs{args.q, args.k, args.v};
    if (configure) layers_[layer]->configure(inputs, inputs, inputs);
    layers_[layer]->set_shapes(inputs, args.out);
    layers_[layer]->enqueue(inputs, args.out, workspace_.data(), operands_.stream());
  }

 private:
  AttentionOperands& operands_;
  std::unique_ptr<host::Registry> registry_ =
      host::shell_registry(host::load_creators(HOTPLAN_PLUGIN_LIBRARY));
  std::vector<std::unique_ptr<host::Layer>> layers_;
  gpu_support::DeviceArray<std::byte> workspace_{1};
};

void report(Scorecard& card) {
  AttentionOperands operands(shape_of(kLayers - 1));
  const cudaStream_t stream = operands.stream();
  // This also compiles cuDNN's kernels, which no contender is then charged for.
  std::unique_ptr<Engine> engine;
  const double build = host_time(stream, [&] { engine = std::make_unique<Engine>(operands); });

  // The peer frees its old plans only between inferences, untimed.
  std::vector<cudnn::Graph> plans;
  Times rebuilding;
  for (int inference = 0; inference < kRebuildingInferences; ++inference) {
    plans.clear();
    rebuilding.add(stream, [&](std::size_t layer) {
      operands.run(plans.emplace_back(operands.plan(shape_of(layer))));
    });
  }
  Times configured;
  Times plain;
  Times held;
  for (int inference = 0; inference < kInferences; ++inference) {
    configured.add(stream, [&](std::size_t layer) { engine->run(layer, true); });
    plain.add(stream, [&](std::size_t layer) { engine->run(layer, false); });
    held.add(stream, [&](std::size_t layer) { operands.run(plans[layer]); });
  }

  const std::uint64_t builds = shared_context("cuda:0").stats().builds;
  std::printf("\n%zu layers of lengths 64 to %" PRId64 ": %" PRIu64 " builds, in %.0f ms\n",
              kLayers, shape_of(kLayers - 1).queries, builds, build / 1e3);
  std::printf("%-44s%12s%12s\n", "Median ms until an inference is", "enqueued", "done");
  rebuilding.print("a cuDNN graph built in each configure");
  configured.print("hotplan: configure, shape change, enqueue");
  plain.print("hotplan: shape change, enqueue");
  held.print("cuDNN plans held by hand");
  card.at_most("builds", static_cast<double>(builds), kLayers);
  card.at_least("speed over building in each configure",
                median(rebuilding.done) / median(configured.done), 100);
  card.at_most("time over plans held by hand", median(configured.done) / median(held.done), 1.1);
}

}  // namespace
}  // namespace hotplan::bench

int main(int argc, char** argv) {
  using namespace hotplan::bench;
  return run_main(argc, argv, [](const std::vector<std::string>& names) {
    run_parts(names, {{"engine", report}});
  });
}
