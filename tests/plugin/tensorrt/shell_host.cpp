// The scripted host through the IPluginV3 shell. The argument is the device: cpu or cuda.
#include <cuda_runtime_api.h>

#include <iostream>
#include <stdexcept>

#include "common/cuda/stream.hpp"
#include "gpu/support/captured_graph.hpp"
#include "gpu/support/stream_gate.hpp"
#include "plugin/host/script.hpp"
#include "plugin/tensorrt/shell_registry.hpp"

namespace hotplan::host {
namespace {

constexpr int kSkipped = 77;

class Gpu final : public Device {
 public:
  std::string name() const override { return "cuda:0"; }
  void* stream() const override { return stream_.get(); }
  std::shared_ptr<void> allocate(std::size_t bytes) override {
    void* memory = nullptr;
    cuda::check(cudaMalloc(&memory, bytes), "cudaMalloc");
    return {memory, [](void* owned) { cuda::succeeded(cudaFree(owned)); }};
  }
  /// Only on the host's stream, so that work on any other would be missed.
  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes == 0) return;
    cuda::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()), "copying");
    cuda::check(cudaStreamSynchronize(stream_.get()), "waiting for the stream");
  }

  std::vector<Manner> manners() override {
    const auto held = [this](const std::function<void()>& enqueue) {
      gpu_support::StreamGate gate(stream_.get());
      enqueue();
      if (!gate.open()) throw std::runtime_error("an inference waited for its stream");
    };
    const auto captured = [this](const std::function<void()>& enqueue) {
      const gpu_support::CapturedGraph graph(stream_.get(), enqueue);
      graph.launch(stream_.get());
      cuda::check(cudaStreamSynchronize(stream_.get()), "replaying the graph");
    };
    return {{"on a held stream", held}, {"as a CUDA graph", captured}};
  }

 private:
  cuda::PrivateStream stream_;
};

int run(const std::vector<std::string>& arguments) {
  if (arguments.empty() || (arguments[0] != "cpu" && arguments[0] != "cuda")) {
    throw std::runtime_error("the first argument is cpu or cuda");
  }
  if (arguments[0] == "cpu") {
    return replay(*shell_registry(cpu_creators()), *cpu_device(), arguments);
  }
  const std::unique_ptr<Registry> registry = shell_registry(load_creators(HOTPLAN_PLUGIN_LIBRARY));
  if (int count = 0; !cuda::succeeded(cudaGetDeviceCount(&count)) || count == 0) {
    std::cout << "Skipped: no NVIDIA GPU\n";
    return kSkipped;
  }
  Gpu gpu;
  return replay(*registry, gpu, arguments);
}

}  // namespace
}  // namespace hotplan::host

int main(int argc, char** argv) {
  try {
    return hotplan::host::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cout << "FAILED: " << error.what() << '\n';
    return 1;
  }
}
