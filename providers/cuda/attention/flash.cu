// Attention on tensor cores for many queries. A block takes a tile of a team's rows through all the
// keys that they see, loading V while it multiplies by K and the next K while it multiplies by V.
#include <algorithm>
#include <memory>

#include "common/cuda/launch.cuh"
#include "cuda/algorithms.hpp"
#include "cuda/attention/softmax.cuh"
#include "cuda/attention/tile.cuh"
#include "cuda/attention/tile_order.cuh"

namespace hotplan::cuda::attention {
namespace {

template <int Depth>
struct Shape {
  /// Of 16 rows, for each warp. Two halve the reads of K and V, if the registers can hold them.
  static constexpr int kBlocks = Depth <= 128 ? 2 : 1;
  static constexpr int kRows = kWarps * kBlocks * 16;
  static constexpr int kKeys = 64;
  static constexpr int kSharedBytes = (kRows + 2 * kKeys) * Tile<Depth>::kRowBytes;
};

struct Work {
  Arguments args;
  TileOrder order;
};

/// Goes through the warp's own rows of shared memory, so that global stores are 16 bytes wide.
template <class Element, int Depth>
__device__ void store_rows(const float (&sums)[Depth / 8][4], const Softmax& softmax,
                           Tile<Depth> staging, const Arguments& args, const Team<int>& team,
                           int first_row) {
  const int lane = threadIdx.x % kWarpSize;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const Normalizer normalized(softmax.total(half));
#pragma unroll
    for (int chunk = 0; chunk < Depth / 8; ++chunk) {
      const float* const pair = &sums[chunk][half * 2];
      store_shared(staging.at(lane / 4 + half * 8, chunk) + lane % 4 * 4,
                   pack_pair<Element>(normalized(pair[0]), normalized(pair[1])));
    }
  }
  __syncwarp();
  for (int row = lane / 8; row < 16 && first_row + row < team.rows(); row += 4) {
    auto* const out = reinterpret_cast<uint4*>(team.row<Element>(args.out, first_row + row));
    for (int chunk = lane % 8; chunk * kChunk < args.value_depth; chunk += 8) {
      out[chunk] = load_shared_chunk(staging.at(row, chunk));
    }
  }
}

template <class Element, int Depth>
__global__ void __launch_bounds__(kThreads) flash(const __grid_constant__ Work work) {
  constexpr int kBlocks = Shape<Depth>::kBlocks;
  constexpr int kRows = Shape<Depth>::kRows;
  constexpr int kKeys = Shape<Depth>::kKeys;
  extern __shared__ __align__(128) char shared[];
  const Tile<Depth> queries(shared_address(shared));
  const Tile<Depth> keys = queries.from_row(kRows);
  const Tile<Depth> values = keys.from_row(kKeys);

  const Arguments& args = work.args;
  const RowTile tile = work.order[blockIdx.x];
  const Team<int> team(args, tile.batch, tile.team);
  const int first_row = tile.index * kRows;
  const int warps_row = threadIdx.x / kWarpSize * kBlocks * 16;
  const KeyRange<int> range = team.seen_by_any(first_row, kRows);
  const KeyRange<int> unmasked =
      scales_early(args) ? KeyRange<int>{0, 0} : team.seen_by_all(first_row, kRows);
  const Element* const k = team.keys<Element>();
  const Element* const v = team.values<Element>();
  const int depth = static_cast<int>(args.depth);
  const float factor = exponent_factor(args);

  queries.template fill<kRows>(
      [&](int row) { return team.row<const Element>(args.q, first_row + row); },
      team.rows() - first_row, depth);
  fill_from<kKeys>(keys, k, args.k.row_stride, range.begin, range.end, depth);
  commit_copies();

  float sums[kBlocks][Depth / 8][4] = {};
  Softmax softmax[kBlocks];
  for (int key = range.begin; key < range.end; key += kKeys) {
    wait_for_copies<0>();
    __syncthreads();
    fill_from<kKeys>(values, v, args.v.row_stride, key, range.end,
                     static_cast<int>(args.value_depth));
    commit_copies();
    float scores[kBlocks][kKeys / 8][4] = {};
#pragma unroll
    for (int step = 0; step < Depth / 16; ++step) {
      std::uint32_t a[kBlocks][4];
#pragma unroll
      for (int block = 0; block < kBlocks; ++block) {
        queries.from_row(warps_row + block * 16).load_queries(a[block], step);
      }
      add_scores<Element>(scores, a, keys, step);
    }

    wait_for_copies<0>();
    __syncthreads();
    if (key + kKeys < range.end) {
      fill_from<kKeys>(keys, k, args.k.row_stride, key + kKeys, range.end, depth);
      commit_copies();
    }
    if (key < unmasked.begin || key + kKeys > unmasked.end) {
#pragma unroll
      for (int block = 0; block < kBlocks; ++block) {
        mask_scores<Element>(scores[block], args, team, first_row + warps_row + block * 16, key,
                             range.end);
      }
    }
#pragma unroll
    for (int block = 0; block < kBlocks; ++block) {
      softmax[block].absorb(scores[block], sums[block], factor);
    }
    add_values<Element>(sums, scores, values);
  }

  wait_for_copies<0>();
  __syncthreads();
#pragma unroll
  for (int block = 0; block < kBlocks; ++block) {
    const int row = warps_row + block * 16;
    store_rows<Element>(sums[block], softmax[block], queries.from_row(row), args, team,
                        first_row + row);
  }
}

struct Variant {
  void (*kernel)(Work);
  int rows;
  int shared_bytes;
};

template <int Depth>
Variant variant(std::int32_t dtype) {
  return {dtype == HOTPLAN_DTYPE_F16 ? flash<__half, Depth> : flash<__nv_bfloat16, Depth>,
          Shape<Depth>::kRows, Shape<Depth>::kSharedBytes};
}

Variant variant_for(const sdk::Problem& problem) {
  const std::int32_t dtype = problem.operand(HOTPLAN_ATTENTION_Q).dtype;
  const std::int64_t depth =
      std::max(problem.size(HOTPLAN_ATTENTION_D_QK), problem.size(HOTPLAN_ATTENTION_D_V));
  if (depth <= 64) return variant<64>(dtype);
  if (depth <= 96) return variant<96>(dtype);
  if (depth <= 128) return variant<128>(dtype);
  return depth <= 192 ? variant<192>(dtype) : variant<256>(dtype);
}

class Flash final : public sdk::Plan {
 public:
  Flash(const Environment& environment, const sdk::Problem& problem)
      : variant_(variant_for(problem)),
        l2_bytes_(environment.l2_bytes),
        built_to_decode_(decodes(problem)) {
    allow_shared_memory(variant_.kernel, variant_.shared_bytes);
  }

  bool accepts(const sdk::Problem& problem) const override {
    return fits_32_bits(problem) && (built_to_decode_ || !decodes(problem));
  }

  void run(const sdk::Launch& launch) const override {
    const Arguments args = read_arguments(launch);
    const Work work{args, TileOrder(args, variant_.rows, l2_bytes_)};
    launch_kernel(variant_.kernel, work.order.count(), kThreads, launch.stream(), work,
                  variant_.shared_bytes);
  }

 private:
  Variant variant_;
  std::int64_t l2_bytes_;
  bool built_to_decode_;
};

sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& problem) {
  std::string refusal = tensor_core_refusal(problem);
  return refusal.empty() ? sdk::adequate() : sdk::decline(std::move(refusal));
}

std::unique_ptr<sdk::Plan> build(const Environment& environment, const sdk::BuildRequest& request) {
  return std::make_unique<Flash>(environment, request.problem);
}

}  // namespace

const Algorithm kFlash{HOTPLAN_OP_ATTENTION, "flash", HOTPLAN_REACH_FAMILY, judge, build};

}  // namespace hotplan::cuda::attention
