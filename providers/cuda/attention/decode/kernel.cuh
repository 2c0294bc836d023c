// A block streams one split of the keys, once for up to 64 rows of a head group.
#pragma once

#include "common/cuda/launch.cuh"
#include "cuda/attention/block_jobs.cuh"
#include "cuda/attention/mask_rows.cuh"
#include "cuda/attention/partial.cuh"
#include "cuda/attention/warp_mma.cuh"
#include "cuda/attention/warp_queries.cuh"

namespace hotplan::cuda::attention::decode {

inline constexpr int kRows = kWarps * 16;
inline constexpr int kStageBytes = 32 << 10;
inline constexpr int kMostStages = 3;

template <class Element, int Depth>
inline constexpr int kKeysOfStage = kStageBytes / 2 / Tile<Element, Depth>::kRowBytes;

struct Work {
  Arguments args;
  Schedule schedule;
  TileOrder order;
  int stages;  ///< Their K and V come first in shared memory, and then their masks.
};

/// Merges the warps that shared the keys, through shared memory.
template <class Element, int Depth>
__device__ void store_rows(const Work& work, const Job& job, const HeadGroup<int>& group,
                           const float (&sums)[Depth / 8][4], const Softmax& softmax,
                           char* shared) {
  const Arguments& args = work.args;
  const int rows = min(group.rows() - job.first_row, kRows);
  const int row_warps = row_warps_for(rows);
  const int warp = threadIdx.x / kWarpSize;
  const PartialRows by_warp{reinterpret_cast<float*>(shared), Depth};
  __syncthreads();
  const ConsecutiveRows own{warp * 16, rows - warp % row_warps * 16};
  store_partial_stats(by_warp, own, softmax);
  store_partial_sums(by_warp, own, 0, sums);
  __syncthreads();
  merge_warps<kThreads, kRows, Depth>(
      args, by_warp, rows, row_warps, [&](const Partial& partial, int row, int column) {
        if (job.split.count == 1) {
          partial.finish<Element>(args, group, job.first_row + row, column);
        } else {
          partial.store(work.schedule.partials,
                        job.split.partial_row(args, job.group, job.first_row + row), column);
        }
      });
}

template <class Element, int Depth>
__device__ void run_job(const Work& work, const Job& job, char* shared) {
  using Mma = MmaFor<Element>;
  using Rows = Tile<Element, Depth>;
  constexpr int kKeys = kKeysOfStage<Element, Depth>;
  constexpr int kSlice = Mma::kLeastKeys;
  const Arguments& args = work.args;
  const HeadGroup<int> group(args, job.split.batch, job.group);
  KeyTiles tiles = key_tiles_of<kRows>(args, group, job.first_row);
  tiles.range = tiles.range.share(job.split.index, job.split.count, kSlice);
  const int end = tiles.range.end;
  const int row_warps = row_warps_for(group.rows() - job.first_row);
  const int warp = threadIdx.x / kWarpSize;
  const int warps_row = job.first_row + warp % row_warps * 16;
  const int depth = static_cast<int>(args.depth);
  const int value_depth = static_cast<int>(args.value_depth);
  const int alignment = args.alignment;
  const Element* const k = group.keys<Element>();
  const Element* const v = group.values<Element>();
  MaskRows mask;
  if (tiles.mixed_blocks != 0) mask = MaskRows(args, group, warps_row);

  const auto keys_in = [&](int stage) {
    return Rows(shared_address(shared) + stage * kStageBytes);
  };
  const auto mask_in = [&](int stage) {
    const int row_bytes = kKeys * args.mask_element_bytes;
    return MaskBuffer{keys_in(work.stages).address() +
                          (stage * row_warps + warp % row_warps) * MaskBuffer::bytes(row_bytes),
                      row_bytes};
  };
  const auto after = [&](int stage) { return stage + 1 == work.stages ? 0 : stage + 1; };
  const int first_key = tiles.seek<kKeys>(tiles.range.begin, args);
  int loading_key = first_key;
  int loading_stage = 0;
  const auto load_next = [&] {
    if (loading_key < end) {
      fill_from<kKeys>(keys_in(loading_stage), k, args.k.row_stride, loading_key, end, depth,
                       alignment);
      fill_from<kKeys>(keys_in(loading_stage).from_row(kKeys), v, args.v.row_stride, loading_key,
                       end, value_depth, alignment);
      if (warp < row_warps && tiles.reads_mask(loading_key, kKeys, args)) {
        mask.stage(args, mask_in(loading_stage), loading_key, kKeys);
      }
      loading_key = tiles.seek<kKeys>(loading_key + kKeys, args);
      loading_stage = after(loading_stage);
    }
    cp_async_commit();
  };
  pdl_wait();
  // With one stage, the keys all fit it.
#pragma unroll 1
  for (int ahead = 0; ahead < max(work.stages - 1, 1); ++ahead) load_next();
  std::uint32_t queries[Rows::kUsedBytes / 32][4];
  load_queries<Element>(queries, args, group, warps_row,
                        [](int word, int lane) { return word * 16 + lane * 4; });
  const KeyRange<int> unhidden = group.seen_by_all(job.first_row, kRows).within(tiles.shown_to_all);

  float sums[1][Depth / 8][4] = {};
  Softmax softmax;
  for (int key = first_key, stage = 0; key < end;
       key = tiles.seek<kKeys>(key + kKeys, args), stage = after(stage)) {
    work.stages == kMostStages ? cp_async_wait<1>() : cp_async_wait<0>();
    __syncthreads();
    load_next();
    const bool reads_mask = tiles.reads_mask(key, kKeys, args);
    for (int at = warp / row_warps * kSlice; at < min(kKeys, end - key);
         at += kWarps / row_warps * kSlice) {
      const Rows keys = keys_in(stage).from_row(at);
      float scores[1][kSlice / 8][4] = {};
      Mma::add_scores(
          scores, [&](std::uint32_t (&a)[4], int, int step) { memcpy(a, queries[step], sizeof a); },
          keys, depth);
      float scale = prepare_scores<Element>(scores[0], args);
      if (reads_mask) mask.apply<Element>(args, mask_in(stage), key, key + at, scores[0], scale);
      if (!unhidden.has_all(key + at, kSlice))
        hide_unseen(scores[0], args, group, tiles, warps_row, key + at);
      softmax.absorb(scores[0], sums[0], scale);
      Mma::add_values(sums, scores, keys.from_row(kKeys), value_depth);
    }
  }
  store_rows<Element, Depth>(work, job, group, sums[0], softmax, shared);
}

template <class Element, int Depth>
__global__ void __launch_bounds__(kThreads) decode(const __grid_constant__ Work work) {
  extern __shared__ __align__(128) char shared[];
  pdl_launch_dependents();
  // Otherwise a job finds its keys before the previous kernel has ended.
  if (work.args.ragged()) pdl_wait();
  for_each_job(work.args, work.schedule, work.order,
               [&](const Job& job) { run_job<Element, Depth>(work, job, shared); });
}

}  // namespace hotplan::cuda::attention::decode
