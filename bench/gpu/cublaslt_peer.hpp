// y = x @ w^T in bf16, as a careful program would write it straight on cuBLASLt: descriptors that
// need no heap, the advised workspace, and every algorithm allowed.
#pragma once

#include <cublasLt.h>

#include <cstddef>
#include <cstdint>

#include "support/device_array.hpp"

namespace hotplan::bench {

class CublasLtPeer {
 public:
  struct Plan {
    cublasLtMatrixLayoutOpaque_t x, w, y;
    cublasLtMatmulAlgo_t algorithm;
  };

  CublasLtPeer();
  CublasLtPeer(const CublasLtPeer&) = delete;
  CublasLtPeer& operator=(const CublasLtPeer&) = delete;
  ~CublasLtPeer();

  /// Asks the heuristic, whose own cache stays on.
  Plan plan(std::int64_t m, std::int64_t n, std::int64_t k);
  void run(Plan& plan, const void* x, const void* w, void* y, cudaStream_t stream);

 private:
  gpu_support::DeviceArray<std::byte> workspace_{32 << 20};
  cublasLtHandle_t handle_ = nullptr;
  cublasLtMatmulDescOpaque_t operation_{};
  cublasLtMatmulPreferenceOpaque_t preference_{};
};

}  // namespace hotplan::bench
