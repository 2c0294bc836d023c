// Loads kernels without running them. cuBLASLt has no call for that, but it loads a kernel when it
// launches it, also into a capture that is then thrown away.
#include <cuda_runtime_api.h>

#include <cstddef>
#include <exception>

#include "blaslt/cublaslt/library.hpp"
#include "common/cuda/status.hpp"
#include "common/cuda/stream.hpp"

namespace hotplan::cublaslt {
namespace {

class ThrowawayCapture {
 public:
  ThrowawayCapture() {
    cuda::check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed),
                "beginning a capture");
  }
  ThrowawayCapture(const ThrowawayCapture&) = delete;
  ThrowawayCapture& operator=(const ThrowawayCapture&) = delete;
  ~ThrowawayCapture() {
    if (memory_ != nullptr) cuda::succeeded(cudaFreeAsync(memory_, stream()));
    cudaGraph_t graph = nullptr;
    if (cuda::succeeded(cudaStreamEndCapture(stream(), &graph))) {
      cuda::succeeded(cudaGraphDestroy(graph));
    }
  }

  cudaStream_t stream() const { return stream_.get(); }

  /// Addresses that pass the driver's checks. Memory would back them only if the graph ran.
  std::byte* reserve(std::size_t bytes) {
    cuda::check(cudaMallocAsync(&memory_, bytes, stream()), "reserving addresses");
    return static_cast<std::byte*>(memory_);
  }

 private:
  cuda::PrivateStream stream_;
  void* memory_ = nullptr;
};

}  // namespace

void Library::rehearse(std::size_t bytes, const blaslt::Rehearsal& rehearsal) {
  try {
    ThrowawayCapture capture;
    rehearsal(capture.stream(), capture.reserve(bytes));
  } catch (const std::exception&) {
    // The operands are not real, so this says nothing against the plan. Its first launch will load
    // the kernels, and report what is really wrong.
    cuda::forget_last_error();
  }
}

}  // namespace hotplan::cublaslt
