// Attention on tensor cores for a few queries, where reading K and V is all that counts. The keys
// are split over enough blocks to fill the GPU, each streams its share once for a whole team of
// heads, and a second kernel merges the splits.
#include <algorithm>
#include <memory>

#include "common/cuda/launch.cuh"
#include "cuda/algorithms.hpp"
#include "cuda/attention/partial.cuh"
#include "cuda/attention/tile.cuh"

namespace hotplan::cuda::attention {
namespace {

/// A warp takes 16 rows and 16 keys at a time. With fewer rows than kRows, warps share the keys.
constexpr int kSlice = 16;
constexpr int kRows = kWarps * 16;
constexpr int kStageBytes = 32 << 10;

struct Work {
  Arguments args;
  PartialRows partials;  ///< By batch, team, row and split.
  int row_tiles;
  int splits;
  int stages;
};

template <class Element, int Depth>
__device__ void load_queries(std::uint32_t (&queries)[Depth / 16][1][4], const Arguments& args,
                             const Team<int>& team, int first_row) {
  const int lane = threadIdx.x % kWarpSize;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = first_row + lane / 4 + half * 8;
    const auto* const pairs =
        reinterpret_cast<const std::uint32_t*>(team.row<const Element>(args.q, row)) + lane % 4;
#pragma unroll
    for (int chunk = 0; chunk < Depth / 8; ++chunk) {
      const bool present = row < team.rows() && chunk * kChunk < args.depth;
      queries[chunk / 2][0][chunk % 2 * 2 + half] = present ? pairs[chunk * 4] : 0;
    }
  }
}

__device__ KeyRange<int> share_of(KeyRange<int> all, int split, int splits) {
  const std::int64_t slices = ceil_div(max(all.end - all.begin, 0), kSlice);
  const auto start = [&](int at) {
    return all.begin + static_cast<int>(slices * at / splits) * kSlice;
  };
  return {start(split), min(start(split + 1), all.end)};
}

template <int Depth>
__device__ void store_warps_rows(PartialRows rows, const float (&sums)[Depth / 8][4],
                                 const Softmax& softmax) {
  const int lane = threadIdx.x % kWarpSize;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = threadIdx.x / kWarpSize * 16 + lane / 4 + half * 8;
    const float total = softmax.total(half);
    if (lane % 4 == 0) rows.stats(row) = {softmax.base(half), total};
#pragma unroll
    for (int chunk = 0; chunk < Depth / 8; ++chunk) {
      reinterpret_cast<float2*>(rows.sums(row))[chunk * 4 + lane % 4] = {sums[chunk][half * 2],
                                                                         sums[chunk][half * 2 + 1]};
    }
  }
}

template <class Element, int Depth>
__global__ void __launch_bounds__(kThreads) decode(const __grid_constant__ Work work) {
  constexpr int kKeys = kStageBytes / 2 / Tile<Depth>::kRowBytes;
  extern __shared__ __align__(128) char shared[];
  let_next_kernel_start();
  const Arguments& args = work.args;
  // Teams vary before splits, since in a BSHD cache they lie side by side.
  const int teams = static_cast<int>(args.teams);
  const int team_index = blockIdx.x / work.row_tiles % teams;
  const int split = blockIdx.x / work.row_tiles / teams % work.splits;
  const int batch = blockIdx.x / work.row_tiles / teams / work.splits;
  const Team<int> team(args, batch, team_index);
  const int first_row = blockIdx.x % work.row_tiles * kRows;
  const int rows = min(team.rows() - first_row, kRows);
  const int row_warps = rows <= 16 ? 1 : rows <= 32 ? 2 : 4;
  const int warp = threadIdx.x / kWarpSize;
  const int warps_row = first_row + warp % row_warps * 16;
  const KeyRange<int> range = share_of(team.seen_by_any(first_row, kRows), split, work.splits);
  const KeyRange<int> unmasked =
      scales_early(args) ? KeyRange<int>{0, 0} : team.seen_by_all(first_row, kRows);
  const Element* const k = team.keys<Element>();
  const Element* const v = team.values<Element>();
  const float factor = exponent_factor(args);

  const auto stage_of = [&](int turn) {
    return Tile<Depth>(shared_address(shared) + turn % work.stages * kStageBytes);
  };
  const auto start_loading = [&](int turn) {
    if (const int key = range.begin + turn * kKeys; key < range.end) {
      fill_from<kKeys>(stage_of(turn), k, args.k.row_stride, key, range.end,
                       static_cast<int>(args.depth));
      fill_from<kKeys>(stage_of(turn).from_row(kKeys), v, args.v.row_stride, key, range.end,
                       static_cast<int>(args.value_depth));
    }
    commit_copies();
  };
  for (int turn = 0; turn < work.stages - 1; ++turn) start_loading(turn);
  std::uint32_t queries[Depth / 16][1][4];
  load_queries<Element, Depth>(queries, args, team, warps_row);

  float sums[1][Depth / 8][4] = {};
  Softmax softmax;
  for (int turn = 0; range.begin + turn * kKeys < range.end; ++turn) {
    work.stages == 3 ? wait_for_copies<1>() : wait_for_copies<0>();
    __syncthreads();
    start_loading(turn + work.stages - 1);
    const int first_key = range.begin + turn * kKeys;
    for (int at = warp / row_warps * kSlice; at < min(kKeys, range.end - first_key);
         at += kWarps / row_warps * kSlice) {
      const Tile<Depth> keys = stage_of(turn).from_row(at);
      float scores[1][kSlice / 8][4] = {};
#pragma unroll
      for (int step = 0; step < Depth / 16; ++step) {
        add_scores<Element>(scores, queries[step], keys, step);
      }
      if (const int key = first_key + at; key < unmasked.begin || key + kSlice > unmasked.end) {
        mask_scores<Element>(scores[0], args, team, warps_row, key, range.end);
      }
      softmax.absorb(scores[0], sums[0], factor);
      add_values<Element>(sums, scores, keys.from_row(kKeys));
    }
  }

  __syncthreads();
  const PartialRows by_warp{reinterpret_cast<float*>(shared), Depth};
  store_warps_rows<Depth>(by_warp, sums[0], softmax);
  __syncthreads();
  for (int at = threadIdx.x * 4; at < rows * Depth; at += kThreads * 4) {
    const int row = at / Depth;
    const int column = at % Depth;
    if (column >= args.value_depth) continue;
    Partial partial;
    for (int from = row; from < kRows; from += row_warps * 16) {
      partial.merge(by_warp.load(from, column), factor);
    }
    if (work.splits == 1) {
      partial.finish(team.row<Element>(args.out, first_row + row) + column);
    } else {
      const int number = (batch * teams + team_index) * team.rows() + first_row + row;
      work.partials.store(number * work.splits + split, column, partial);
    }
  }
}

/// A warp takes 8 columns of a row, with 16 lanes for the splits so that their loads overlap.
template <class Element>
__global__ void __launch_bounds__(kThreads) merge_splits(const __grid_constant__ Work work) {
  const Arguments& args = work.args;
  const int teams = static_cast<int>(args.teams);
  const int rows = static_cast<int>(args.queries * args.team_size);
  const int chunks = work.partials.width / kChunk;
  const int warp = blockIdx.x * kWarps + threadIdx.x / kWarpSize;
  const int lane = threadIdx.x % kWarpSize;
  const int number = warp / chunks;
  const int column = warp % chunks * kChunk + lane % 2 * 4;
  const float factor = exponent_factor(args);
  wait_for_previous_kernel();
  if (number >= args.batch * teams * rows) return;
  Partial partial;
#pragma unroll 4
  for (int split = lane / 2; split < work.splits; split += kWarpSize / 2) {
    partial.merge(work.partials.load(number * work.splits + split, column), factor);
  }
#pragma unroll
  for (int bits = 2; bits < kWarpSize; bits *= 2) partial.merge(partial.of_lane_xor(bits), factor);
  const Team<int> team(args, number / rows / teams, number / rows % teams);
  if (lane < 2) partial.finish(team.row<Element>(args.out, number % rows) + column);
}

struct Variant {
  void (*decode)(Work);
  void (*merge)(Work);
  int depth;
};

template <class Element>
Variant variant(std::int64_t depth) {
  if (depth <= 64) return {decode<Element, 64>, merge_splits<Element>, 64};
  if (depth <= 128) return {decode<Element, 128>, merge_splits<Element>, 128};
  return {decode<Element, 256>, merge_splits<Element>, 256};
}

class Decode final : public sdk::Plan {
 public:
  Decode(const Environment& environment, const sdk::Problem& problem)
      : multiprocessors_(environment.multiprocessors) {
    const Arguments shape = read_shape(problem);
    const std::int64_t depth = std::max(shape.depth, shape.value_depth);
    variant_ = problem.operand(HOTPLAN_ATTENTION_Q).dtype == HOTPLAN_DTYPE_F16
                   ? variant<__half>(depth)
                   : variant<__nv_bfloat16>(depth);
    // Two blocks to a multiprocessor come before a third stage.
    stages_ = environment.shared_bytes_per_block >= 2 * 3 * kStageBytes ? 3 : 2;
    shared_bytes_ = std::max(stages_ * kStageBytes, kRows * PartialRows::row_bytes(variant_.depth));
    allow_shared_memory(variant_.decode, shared_bytes_);
    overlaps_ = can_overlap_previous(variant_.merge);
    resident_blocks_ = environment.multiprocessors *
                       blocks_per_multiprocessor(variant_.decode, kThreads, shared_bytes_);
    const std::int64_t most_rows =
        std::min<std::int64_t>(kRows, shape.team_size * kMostDecodeQueries);
    workspace_bytes_ = std::min<std::uint64_t>(
        problem.workspace_limit(),
        resident_blocks_ * most_rows * PartialRows::row_bytes(static_cast<int>(shape.value_depth)));
  }

  std::uint64_t workspace_bytes() const override { return workspace_bytes_; }

  bool accepts(const sdk::Problem& problem) const override {
    return problem.size(HOTPLAN_ATTENTION_S_Q) <= kMostDecodeQueries && fits_32_bits(problem);
  }

  void run(const sdk::Launch& launch) const override {
    const Arguments args = read_arguments(launch);
    const std::int64_t row_tiles = ceil_div(args.rows(), kRows);
    const std::int64_t tiles = args.batch * args.teams * row_tiles;
    const Work work{
        .args = args,
        .partials = {static_cast<float*>(launch.workspace()), static_cast<int>(args.value_depth)},
        .row_tiles = static_cast<int>(row_tiles),
        .splits = choose_splits(args, tiles),
        .stages = stages_};
    launch_kernel(variant_.decode, capped_grid(tiles * work.splits), kThreads, launch.stream(),
                  work, shared_bytes_);
    if (work.splits == 1) return;
    const std::int64_t warps = args.batch * args.teams * args.rows() * args.value_depth / kChunk;
    launch_kernel(variant_.merge, capped_grid(ceil_div(warps, kWarps)), kThreads, launch.stream(),
                  work, 0, overlaps_);
  }

 private:
  /// The number that takes the least time. That is counted in keys read at the memory's full rate.
  int choose_splits(const Arguments& args, std::int64_t tiles) const {
    constexpr std::int64_t kBlockCost = 64;
    constexpr std::int64_t kMergeCost = 12000;
    constexpr std::int64_t kLeastKeys = 64;
    const std::int64_t keys = std::min(args.keys, args.window + args.queries);
    const std::int64_t split_bytes = args.batch * args.teams * args.rows() *
                                     PartialRows::row_bytes(static_cast<int>(args.value_depth));
    const std::int64_t most = std::max<std::int64_t>(
        1, std::min(keys / kLeastKeys, static_cast<std::int64_t>(workspace_bytes_) / split_bytes));
    // A wave takes no less time for having fewer blocks than keep the memory, or with many rows
    // the tensor cores, busy.
    const std::int64_t busy = args.rows() <= 16 ? multiprocessors_ / 2 : resident_blocks_;
    const auto cost = [&](std::int64_t splits) {
      const std::int64_t blocks = tiles * splits;
      const std::int64_t last_wave = (blocks - 1) % resident_blocks_ + 1;
      return (blocks - last_wave + std::max(last_wave, busy)) * (keys / splits + kBlockCost) +
             (splits > 1 ? kMergeCost : 0);
    };
    std::int64_t best = 1;
    for (const std::int64_t blocks : {multiprocessors_, resident_blocks_, 2 * resident_blocks_,
                                      3 * resident_blocks_, 4 * resident_blocks_}) {
      const std::int64_t splits = std::clamp<std::int64_t>(blocks / tiles, 1, most);
      if (splits != best && cost(splits) < cost(best)) best = splits;
    }
    return static_cast<int>(best);
  }

  Variant variant_;
  int stages_;
  int shared_bytes_;
  bool overlaps_;
  std::int64_t multiprocessors_;
  std::int64_t resident_blocks_;
  std::uint64_t workspace_bytes_;
};

sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& problem) {
  if (problem.size(HOTPLAN_ATTENTION_S_Q) > kMostDecodeQueries) {
    return sdk::decline("it takes at most " + std::to_string(kMostDecodeQueries) + " queries");
  }
  std::string refusal = tensor_core_refusal(problem);
  return refusal.empty() ? sdk::preferred() : sdk::decline(std::move(refusal));
}

std::unique_ptr<sdk::Plan> build(const Environment& environment, const sdk::BuildRequest& request) {
  return std::make_unique<Decode>(environment, request.problem);
}

}  // namespace

const Algorithm kDecode{HOTPLAN_OP_ATTENTION, "decode", HOTPLAN_REACH_FAMILY, judge, build};

}  // namespace hotplan::cuda::attention
