// One thread's captured graphs, which it replays long after their plans have left the cache.
#pragma once

#include <cuda_fp16.h>
#include <hotplan/hotplan.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "support/captured_graph.hpp"
#include "support/device_array.hpp"

namespace hotplan::gpu_support {

class Replays {
 public:
  /// Synchronizes the device, so no other thread may be capturing yet.
  Replays(cudaStream_t stream, unsigned seed);

  /// Replaces one graph with that of a random call.
  void capture(Context& context);
  /// Throws if the result is wrong.
  void replay();

 private:
  struct Call {
    std::string line;
    std::int64_t out_elements;
    std::function<void(Context&, const CallOptions&)> run;
  };
  struct Recording {
    Call call;
    std::vector<__half> expected;
    std::unique_ptr<CapturedGraph> graph;
  };

  Call draw_call();
  std::int64_t up_to(std::int64_t most);
  /// What `enqueue` leaves in the poisoned output.
  std::vector<__half> result_of(std::int64_t elements, const std::function<void()>& enqueue) const;

  cudaStream_t stream_;
  std::mt19937 random_;
  /// Runs the general kernels, which the conformance tests hold to the f64 reference.
  Context witness_{{.device = "cuda"}};
  DeviceArray<__half> inputs_;
  DeviceArray<__half> out_;
  std::array<Recording, 6> recordings_;
};

}  // namespace hotplan::gpu_support
