#include <memory>

#include "common/cuda/launch.cuh"
#include "common/device_table.hpp"
#include "cuda/copy/algorithms.hpp"
#include "cuda/copy/general.cuh"

namespace hotplan::cuda::copy {
namespace {

using copying::kOut;
using copying::kX;

constexpr int kThreads = 256;

struct Dimension {
  std::int64_t size, x_stride, out_stride;
};

struct Arguments {
  const void* x;
  void* out;
  Conversion conversion;
  std::int64_t count;
  int rank;
  Dimension dimensions[HOTPLAN_MAX_RANK];
};

template <class Word>
__global__ void __launch_bounds__(kThreads) general_copy(const __grid_constant__ Arguments args) {
  for (std::int64_t element = std::int64_t{blockIdx.x} * kThreads + threadIdx.x;
       element < args.count; element += std::int64_t{gridDim.x} * kThreads) {
    std::int64_t from = 0;
    std::int64_t to = 0;
    std::int64_t rest = element;
    for (int dim = 0; dim < args.rank; ++dim) {
      const Dimension& dimension = args.dimensions[dim];
      const std::int64_t outer = dim + 1 < args.rank ? rest / dimension.size : 0;
      from += (rest - outer * dimension.size) * dimension.x_stride;
      to += (rest - outer * dimension.size) * dimension.out_stride;
      rest = outer;
    }
    const Word word = static_cast<const Word*>(args.x)[from];
    if (args.conversion.is_identity()) {
      static_cast<Word*>(args.out)[to] = word;
    } else {
      with_converter<Word>(args.conversion, [&](auto convert) {
        static_cast<decltype(convert(word))*>(args.out)[to] = convert(word);
      });
    }
  }
}

auto kernel_for(int element_bytes) {
  if (element_bytes == 2) return general_copy<std::uint16_t>;
  return element_bytes == 4 ? general_copy<std::uint32_t> : general_copy<std::uint64_t>;
}

class GeneralCopy final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }
  void run(const sdk::Launch& launch) const override {
    launch_general(launch, copying::fold(launch.problem()));
  }
};

sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& /*problem*/) {
  return sdk::fallback();
}

std::unique_ptr<sdk::Plan> build(const Environment& /*environment*/,
                                 const sdk::BuildRequest& request) {
  if (request.preload) load_general_kernels();
  return std::make_unique<GeneralCopy>();
}

}  // namespace

void load_general_kernels() {
  for (const int bytes : {2, 4, 8}) load_kernel(kernel_for(bytes));
}

void launch_general(const sdk::Launch& launch, const copying::Indices& indices) {
  Arguments args{launch.buffer(kX), launch.buffer(kOut), conversion_of(launch),
                 indices.volume(),  indices.size(),      {}};
  for (int dim = 0; dim < indices.size(); ++dim) {
    args.dimensions[dim] = {indices[dim].extent, indices[dim].strides[kX],
                            indices[dim].strides[kOut]};
  }
  launch_kernel(kernel_for(sdk::element_size(args.conversion.from)),
                capped_grid(ceil_div(args.count, kThreads)), kThreads, launch.stream(), args);
}

const Algorithm kGeneral{
    HOTPLAN_OP_COPY, device_table::kGeneralCandidate, HOTPLAN_REACH_FAMILY, judge, build,
    &support::kCopy};

}  // namespace hotplan::cuda::copy
