#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>

#include "common/cuda/status.hpp"

namespace hotplan::gpu_support {

/// What `enqueue` puts on the stream, captured by default in the strictest mode. Only the instance
/// is kept, as frameworks do.
class CapturedGraph {
 public:
  CapturedGraph(cudaStream_t stream, const std::function<void()>& enqueue,
                cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
    cuda::check(cudaStreamBeginCapture(stream, mode), "beginning a capture");
    cudaGraph_t graph = nullptr;
    try {
      enqueue();
    } catch (...) {
      if (cuda::succeeded(cudaStreamEndCapture(stream, &graph))) {
        cuda::succeeded(cudaGraphDestroy(graph));
      }
      throw;
    }
    cuda::check(cudaStreamEndCapture(stream, &graph), "ending the capture");
    cuda::check(cudaGraphInstantiate(&instance_, graph, 0), "instantiating the graph");
    cuda::check(cudaGraphDestroy(graph), "destroying the graph");
  }
  CapturedGraph(const CapturedGraph&) = delete;
  CapturedGraph& operator=(const CapturedGraph&) = delete;
  ~CapturedGraph() { cuda::succeeded(cudaGraphExecDestroy(instance_)); }

  void launch(cudaStream_t stream) const {
    cuda::check(cudaGraphLaunch(instance_, stream), "launching the graph");
  }

 private:
  cudaGraphExec_t instance_ = nullptr;
};

}  // namespace hotplan::gpu_support
