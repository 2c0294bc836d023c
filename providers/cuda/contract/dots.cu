// The contraction that runs every problem: each element of out is a dot product of its own, taken
// by a thread, a warp or a block. That is also the best way where the inputs are used only once.
#include <algorithm>
#include <memory>

#include "common/contraction.hpp"
#include "common/cuda/launch.cuh"
#include "common/cuda/numeric.cuh"
#include "common/cuda/warp.cuh"
#include "common/device_table.hpp"
#include "common/rates.hpp"
#include "cuda/contract/algorithms.hpp"

namespace hotplan::cuda::contract {
namespace {

using contraction::Index;
using contraction::Indices;
using contraction::kA;
using contraction::kB;
using contraction::kC;
using contraction::kOut;

constexpr int kThreads = 256;

struct Dimension {
  std::int64_t extent;
  std::int64_t strides[4];
};

struct Arguments {
  const void* a;
  const void* b;
  const void* c;  // Null if it must not be read.
  void* out;
  double alpha, beta;
  std::int64_t elements, terms;
  int split_k;  // The threads that share an element.
  int kept, count;
  Dimension dimensions[contraction::kMaxIndices];  // out's, and then the summed ones
};

struct Offsets {
  __device__ void add(const Arguments& args, int first, int last, std::int64_t number) {
    for (int at = first; at < last; ++at) {
      const Dimension& dimension = args.dimensions[at];
      const std::int64_t outer = at + 1 < last ? number / dimension.extent : 0;
#pragma unroll
      for (int operand = 0; operand < 4; ++operand) {
        of[operand] += (number - outer * dimension.extent) * dimension.strides[operand];
      }
      number = outer;
    }
  }

  std::int64_t of[4] = {};
};

/// Every thread of the block calls it. The first thread of an element gets its sum.
template <class Real>
__device__ Real reduce_sum(Real sum, int split_k) {
  if (split_k == 1) return sum;
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(kAllLanes, sum, distance);
  }
  if (split_k == kWarpSize) return sum;
  __shared__ Real of_warps[kThreads / kWarpSize];
  __syncthreads();
  if (threadIdx.x % kWarpSize == 0) of_warps[threadIdx.x / kWarpSize] = sum;
  __syncthreads();
  sum = 0;
  for (const Real part : of_warps) sum += part;
  return sum;
}

template <class In, class Out>
__global__ void __launch_bounds__(kThreads) dot_products(const __grid_constant__ Arguments args) {
  using Real = Accumulator<In>;
  constexpr int kAtOnce = 4;
  const int elements_per_block = kThreads / args.split_k;
  const int split = threadIdx.x % args.split_k;
  for (std::int64_t first = std::int64_t{blockIdx.x} * elements_per_block; first < args.elements;
       first += std::int64_t{gridDim.x} * elements_per_block) {
    const std::int64_t element = first + threadIdx.x / args.split_k;
    const std::int64_t terms = element < args.elements ? args.terms : 0;
    Offsets start;
    if (element < args.elements) start.add(args, 0, args.kept, element);
    Real sum = 0;
    for (std::int64_t term = split; term < terms; term += kAtOnce * args.split_k) {
      In a[kAtOnce];
      In b[kAtOnce];
#pragma unroll
      for (int at = 0; at < kAtOnce; ++at) {
        a[at] = b[at] = narrow<In>(0);
        if (term + at * args.split_k >= terms) continue;
        Offsets offsets = start;
        offsets.add(args, args.kept, args.count, term + at * args.split_k);
        a[at] = static_cast<const In*>(args.a)[offsets.of[kA]];
        b[at] = static_cast<const In*>(args.b)[offsets.of[kB]];
      }
      Real part = 0;
#pragma unroll
      for (int at = 0; at < kAtOnce; ++at) part += widen(a[at]) * widen(b[at]);
      sum += part;
    }
    sum = static_cast<Real>(args.alpha) * reduce_sum(sum, args.split_k);
    if (split != 0 || element >= args.elements) continue;
    if (const auto* c = static_cast<const Out*>(args.c)) {
      sum += static_cast<Real>(args.beta) * widen(c[start.of[kC]]);
    }
    static_cast<Out*>(args.out)[start.of[kOut]] = narrow<Out>(sum);
  }
}

using Kernel = void (*)(Arguments);

Kernel select_kernel(std::int32_t input_dtype, bool wider_output) {
  return with_float_type(input_dtype, [&]<class In>(In /*type*/) -> Kernel {
    if (wider_output) return dot_products<In, Accumulator<In>>;
    return dot_products<In, In>;
  });
}

/// Who takes which terms, so that neighbouring threads read neighbours of the larger input.
struct ThreadMapping {
  explicit ThreadMapping(const sdk::Problem& problem) : groups(problem), kept(groups.batch) {
    for (const Indices* side : {&groups.m, &groups.n}) {
      for (const Index& index : *side) kept.push_back(index);
    }
    elements = kept.volume();
    terms = groups.k.volume();
    const int larger = groups.elements(kA) >= groups.elements(kB) ? kA : kB;
    kept.sort_like(terms > 1 ? larger : kOut);
    groups.k.sort_like(larger);
    if (terms < kWarpSize / 2) return;
    const bool along_k = kept.empty() || groups.k[0].distance(larger) < kept[0].distance(larger);
    if (along_k || elements < kBusyThreads / kWarpSize) split_k = kWarpSize;
    if (split_k > 1 && terms >= 4 * kThreads && elements * kWarpSize < kBusyThreads)
      split_k = kThreads;
  }

  static constexpr std::int64_t kBusyThreads = 1 << 17;

  contraction::Groups groups;
  Indices kept;
  std::int64_t elements;
  std::int64_t terms;
  int split_k = 1;
};

class DotsPlan final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }

  void run(const sdk::Launch& launch) const override {
    const ThreadMapping mapping(launch.problem());
    const double beta = launch.scalar(HOTPLAN_CONTRACT_BETA);
    Arguments args{.a = launch.buffer(kA),
                   .b = launch.buffer(kB),
                   .c = beta == 0 ? nullptr : launch.buffer(kC),
                   .out = launch.buffer(kOut),
                   .alpha = launch.scalar(HOTPLAN_CONTRACT_ALPHA),
                   .beta = beta,
                   .elements = mapping.elements,
                   .terms = mapping.terms,
                   .split_k = mapping.split_k,
                   .kept = mapping.kept.size(),
                   .count = 0,
                   .dimensions = {}};
    for (const Indices* list : {&mapping.kept, &mapping.groups.k}) {
      for (const Index& index : *list) {
        Dimension& dimension = args.dimensions[args.count++];
        dimension.extent = index.extent;
        std::ranges::copy(index.strides, dimension.strides);
      }
    }
    const std::int32_t input = launch.problem().operand(kA).dtype;
    launch_kernel(select_kernel(input, launch.problem().operand(kOut).dtype != input),
                  capped_grid(ceil_div(mapping.elements, kThreads / mapping.split_k)), kThreads,
                  launch.stream(), args);
  }
};

sdk::Verdict judge_dots(const Environment& /*environment*/, const sdk::Problem& problem) {
  constexpr double kSecondsPerTerm = 1.45e-12;
  const ThreadMapping mapping(problem);
  const Indices& across_threads = mapping.split_k > 1 ? mapping.groups.k : mapping.kept;
  double per_term = mapping.groups.k.size() > 1 ? 2 : 1;
  for (const int input : {kA, kB}) {
    if (!across_threads.empty() && std::abs(across_threads[0].strides[input]) > 1) per_term += 2;
  }
  const double threads = static_cast<double>(mapping.elements) * mapping.split_k;
  const double rounds = std::ceil(static_cast<double>(mapping.terms) / mapping.split_k);
  return {.grade = HOTPLAN_GRADE_PREFERRED,
          .estimate = rates::kGpu.launch_seconds +
                      kSecondsPerTerm * (rounds * per_term + 1) *
                          std::max<double>(threads, ThreadMapping::kBusyThreads)};
}

sdk::Verdict judge_general(const Environment& /*environment*/, const sdk::Problem& /*problem*/) {
  return sdk::fallback();
}

std::unique_ptr<sdk::Plan> build(const Environment& /*environment*/,
                                 const sdk::BuildRequest& request) {
  if (request.preload) {
    // As the general path, the plan serves every type.
    for (const std::int32_t dtype : kFloatTypes) {
      for (const bool wider_output : {false, true}) load_kernel(select_kernel(dtype, wider_output));
    }
  }
  return std::make_unique<DotsPlan>();
}

}  // namespace

const Algorithm kDots{HOTPLAN_OP_CONTRACT, "dots", HOTPLAN_REACH_BUCKET,
                      judge_dots,          build,  &support::kContract};
const Algorithm kGeneral{HOTPLAN_OP_CONTRACT,
                         device_table::kGeneralCandidate,
                         HOTPLAN_REACH_FAMILY,
                         judge_general,
                         build,
                         &support::kContract};

}  // namespace hotplan::cuda::contract
