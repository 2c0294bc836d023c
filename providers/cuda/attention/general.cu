// The general path of attention.
#include <memory>

#include "common/device_table.hpp"
#include "cuda/attention/algorithms.hpp"
#include "cuda/attention/general.cuh"

namespace hotplan::cuda::attention {
namespace general {
namespace {

__host__ __device__ Index row_tiles(const Arguments& args) { return ceil_div(args.rows(), kTile); }
__host__ __device__ Index tile_count(const Arguments& args) {
  return args.batch * args.groups * row_tiles(args) * column_tiles(args);
}

template <class Element>
__global__ void __launch_bounds__(kThreads) dense(const __grid_constant__ Arguments args) {
  __shared__ Shared shared;
  const Pages unpaged{};
  for (Index tile = blockIdx.x; tile < tile_count(args); tile += gridDim.x) {
    const Index rows = tile / column_tiles(args);
    const Index group = rows / row_tiles(args);
    Block<Element>(args, unpaged, shared, {args, group / args.groups, group % args.groups},
                   (row_tiles(args) - 1 - rows % row_tiles(args)) * kTile,
                   tile % column_tiles(args) * kColumns)
        .run();
  }
}

auto select_kernel(std::int32_t dtype) {
  return with_type_up_to_f32(dtype, []<class Element>(Element) { return &dense<Element>; });
}

class Plan final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }

  void run(const sdk::Launch& launch) const override {
    const Arguments args = read_arguments(launch);
    launch_kernel(select_kernel(args.dtype), capped_grid(tile_count(args)), kThreads,
                  launch.stream(), args);
  }
};

/// Where no size of the family has a better kernel, it may as well cover them all.
sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& problem) {
  const bool only_choice = fits_32_bits(problem) && tensor_core_refusal(problem) != nullptr;
  return only_choice ? sdk::adequate() : sdk::fallback();
}

std::unique_ptr<sdk::Plan> build(const Environment& /*environment*/,
                                 const sdk::BuildRequest& request) {
  if (request.preload) {
    // The plan serves every type, not only the request's.
    for (const auto dtype : kTypesUpToF32) load_kernel(select_kernel(dtype));
  }
  return std::make_unique<Plan>();
}

}  // namespace
}  // namespace general

const Algorithm kGeneral{HOTPLAN_OP_ATTENTION, device_table::kGeneralCandidate,
                         HOTPLAN_REACH_FAMILY, general::judge,
                         general::build,       &support::kAttentionWithSoftmaxOptions};

}  // namespace hotplan::cuda::attention
