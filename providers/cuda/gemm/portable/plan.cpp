// gemm and grouped_gemm on the tensor cores of any GPU.
#include <algorithm>
#include <memory>

#include "cuda/gemm/algorithms.hpp"
#include "cuda/gemm/portable/launcher.hpp"
#include "cuda/gemm/support.hpp"

namespace hotplan::cuda::gemm {
namespace portable {
namespace {

class Plan final : public sdk::Plan {
 public:
  Plan(const Environment& environment, const Shape& shape, std::uint64_t workspace_limit)
      : environment_(environment),
        b_along_k_(shape.b_along_k),
        launcher_(shape, environment.multiprocessors),
        workspace_bytes_(shape.grouped ? 0 : std::min(workspace_limit, kMostWorkspaceBytes)) {}

  std::uint64_t workspace_bytes() const override { return workspace_bytes_; }

  bool accepts(const sdk::Problem& problem) const override {
    return read_shape(problem).b_along_k == b_along_k_;
  }

  void run(const sdk::Launch& launch) const override {
    const Arguments args = read_arguments(launch);
    launcher_.launch(args, choose_tiling(args.shape, environment_, workspace_bytes_),
                     launch.workspace(), launch.stream());
  }

 private:
  Environment environment_;
  bool b_along_k_;
  Launcher launcher_;
  std::uint64_t workspace_bytes_;
};

const char* refusal(const Environment& /*environment*/, const sdk::Problem& problem) {
  if (const char* const reason = tensor_core_refusal(problem)) return reason;
  const Shape shape = read_shape(problem);
  const auto is_ragged = [](std::int64_t length, std::int32_t dtype) {
    return length * sdk::element_size(dtype) % 16 != 0;
  };
  if (is_ragged(shape.k, shape.a_dtype) ||
      is_ragged(shape.b_along_k ? shape.k : shape.n, shape.b_dtype)) {
    return "the contiguous lines of a and b must be multiples of 16 bytes long";
  }
  return nullptr;
}

sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& problem) {
  return is_beyond_cublaslt(read_shape(problem)) ? sdk::preferred() : sdk::adequate();
}

std::unique_ptr<sdk::Plan> build(const Environment& environment, const sdk::BuildRequest& request) {
  return std::make_unique<Plan>(environment, read_shape(request.problem),
                                request.problem.workspace_limit());
}

}  // namespace
}  // namespace portable

const Algorithm kPortable{HOTPLAN_OP_GEMM, "portable",       HOTPLAN_REACH_FAMILY, portable::judge,
                          portable::build, &kTensorCoreGemm, portable::refusal};
const Algorithm kGroupedPortable{HOTPLAN_OP_GROUPED_GEMM, "portable",      HOTPLAN_REACH_FAMILY,
                                 portable::judge,         portable::build, &kTensorCoreGroupedGemm,
                                 portable::refusal};

}  // namespace hotplan::cuda::gemm
