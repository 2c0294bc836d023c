#include "cublaslt_peer.hpp"

#include <stdexcept>

#include "blaslt/cublaslt/status.hpp"

namespace hotplan::bench {

using cublaslt::check;

CublasLtPeer::CublasLtPeer() {
  const cublasOperation_t transposed = CUBLAS_OP_T;
  const std::uint64_t bytes = workspace_.bytes();
  check(cublasLtMatmulDescInit(&operation_, CUBLAS_COMPUTE_32F, CUDA_R_32F), "the operation");
  check(cublasLtMatmulDescSetAttribute(&operation_, CUBLASLT_MATMUL_DESC_TRANSA, &transposed,
                                       sizeof transposed),
        "the operation");
  check(cublasLtMatmulPreferenceInit(&preference_), "the preference");
  check(cublasLtMatmulPreferenceSetAttribute(&preference_, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                             &bytes, sizeof bytes),
        "the preference");
  check(cublasLtCreate(&handle_), "cublasLtCreate");
}

CublasLtPeer::~CublasLtPeer() { static_cast<void>(cublasLtDestroy(handle_)); }

CublasLtPeer::Plan CublasLtPeer::plan(std::int64_t m, std::int64_t n, std::int64_t k) {
  Plan plan{};
  check(cublasLtMatrixLayoutInit(&plan.w, CUDA_R_16BF, k, n, k), "w's layout");
  check(cublasLtMatrixLayoutInit(&plan.x, CUDA_R_16BF, k, m, k), "x's layout");
  check(cublasLtMatrixLayoutInit(&plan.y, CUDA_R_16BF, n, m, n), "y's layout");
  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  check(cublasLtMatmulAlgoGetHeuristic(handle_, &operation_, &plan.w, &plan.x, &plan.y, &plan.y,
                                       &preference_, 1, &best, &found),
        "cublasLtMatmulAlgoGetHeuristic");
  if (found == 0) throw std::runtime_error("cuBLASLt's heuristic found no algorithm");
  plan.algorithm = best.algo;
  return plan;
}

void CublasLtPeer::run(Plan& plan, const void* x, const void* w, void* y, cudaStream_t stream) {
  const float alpha = 1;
  const float beta = 0;
  check(cublasLtMatmul(handle_, &operation_, &alpha, w, &plan.w, x, &plan.x, &beta, y, &plan.y, y,
                       &plan.y, &plan.algorithm, workspace_.data(), workspace_.bytes(), stream),
        "cublasLtMatmul");
}

}  // namespace hotplan::bench
