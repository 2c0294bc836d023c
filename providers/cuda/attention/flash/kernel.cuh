// A block takes a tile of a head group's rows through the keys that they see.
#pragma once

#include "common/cuda/launch.cuh"
#include "cuda/attention/block_jobs.cuh"
#include "cuda/attention/flash/operands.cuh"
#include "cuda/attention/mask_rows.cuh"
#include "cuda/attention/partial.cuh"

namespace hotplan::cuda::attention::flash {

struct Work {
  Arguments args;
  Schedule schedule;
  TileOrder order;
};

template <class Operands>
inline constexpr int kMaskRowBytes = Operands::kKeys * sizeof(typename Operands::Element);
/// After the operands' shared memory, if there is a mask.
template <class Operands>
inline constexpr int kMaskBytes = Operands::kRows / 16 * MaskBuffer::bytes(kMaskRowBytes<Operands>);

/// Goes through the warp's own rows of shared memory, so that global stores are 16 bytes wide.
template <class Element, int Depth>
__device__ void store_aligned_rows(const float (&sums)[Depth / 8][4], const Softmax& softmax,
                                   Tile<Element, Depth> staging, const Arguments& args,
                                   const HeadGroup<int>& group, int first_row) {
  const int lane = threadIdx.x % kWarpSize;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const auto normalized = Normalizer::of<Element>(args, group, first_row, softmax, half, true);
#pragma unroll
    for (int chunk = 0; chunk < Depth / 8; ++chunk) {
      const float* const pair = &sums[chunk][half * 2];
      store_shared(staging.at(lane / 4 + half * 8, chunk) + lane % 4 * 4,
                   pack_pair<Element>(normalized(pair[0]), normalized(pair[1])));
    }
  }
  __syncwarp();
  for (int row = lane / 8; row < 16 && first_row + row < group.rows(); row += 4) {
    auto* const out = reinterpret_cast<uint4*>(group.row<Element>(args.out, first_row + row));
    for (int chunk = lane % 8; chunk * 8 < args.value_depth; chunk += 8) {
      out[chunk] = load_shared_chunk(staging.at(row, chunk));
    }
  }
}

template <class Element, int Tiles>
__device__ void store_rows(const float (&sums)[Tiles][4], const Softmax& softmax,
                           const Arguments& args, const HeadGroup<int>& group, int first_row,
                           int first_column) {
  const int lane = threadIdx.x % kWarpSize;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const auto normalized =
        Normalizer::of<Element>(args, group, first_row, softmax, half, first_column == 0);
    const int row = first_row + lane / 4 + half * 8;
    if (row >= group.rows()) continue;
    Element* const out = group.row<Element>(args.out, row);
#pragma unroll
    for (int tile = 0; tile < Tiles; ++tile) {
      store_results(args, out, first_column + tile * 8 + lane % 4 * 2,
                    {normalized(sums[tile][half * 2]), normalized(sums[tile][half * 2 + 1])});
    }
  }
}

template <class Operands>
__device__ void run_job(const Work& work, const Job& job, std::uint32_t shared) {
  using Element = typename Operands::Element;
  constexpr int kBlocks = Operands::kBlocks;
  constexpr int kKeys = Operands::kKeys;
  const Arguments& args = work.args;
  const HeadGroup<int> group(args, job.split.batch, job.group);
  // What the loop needs only now and then stays out of the registers.
  __shared__ KeyTiles tiles;
  __shared__ Job own_job;
  KeyTiles found = key_tiles_of<Operands::kRows>(args, group, job.first_row);
  found.range = found.range.share(job.split.index, job.split.count, kKeys);
  if (threadIdx.x == 0) tiles = found, own_job = job;
  const KeyRange<int> unhidden =
      group.seen_by_all(job.first_row, Operands::kRows).within(found.shown_to_all);
  const auto block_in_tile = [](int block) {
    return static_cast<int>(threadIdx.x / kWarpSize) * kBlocks + block;
  };
  const auto first_row_of = [&](int block) { return job.first_row + block_in_tile(block) * 16; };
  const auto mask_buffer = [&](int block) {
    constexpr int kRowBytes = kMaskRowBytes<Operands>;
    return MaskBuffer{
        shared + Operands::kBytes + block_in_tile(block) * MaskBuffer::bytes(kRowBytes), kRowBytes};
  };

  const Sources<Element> sources(args, group, job, found.range.end);
  Operands operands(sources, shared);
  int key = found.seek<kKeys>(found.range.begin, args);
  if (key < sources.end) operands.start(key);
  float sums[kBlocks][Operands::kColumns / 8][4] = {};
  Softmax softmax[kBlocks];
  const bool has_mask = args.mask_dtype != HOTPLAN_DTYPE_NONE;
  while (key < sources.end) {
    float scores[kBlocks][kKeys / 8][4] = {};
    bool reads_mask = false;
    operands.scores(scores, key, [&] {
      reads_mask = has_mask && tiles.reads_mask(key, kKeys, args);
      if (!reads_mask) return;
#pragma unroll 1
      for (int block = 0; block < kBlocks; ++block) {
        MaskRows(args, group, first_row_of(block)).stage(args, mask_buffer(block), key, kKeys);
      }
    });
    const int next_key = has_mask ? tiles.seek<kKeys>(key + kKeys, args) : key + kKeys;
    operands.start_keys(next_key);
    float scale = args.scale;
    if (reads_mask || !unhidden.has_all(key, kKeys) || !args.plain_scores) {
#pragma unroll
      for (int block = 0; block < kBlocks; ++block) {
        scale = prepare_scores<Element>(scores[block], args);
        if (reads_mask) {
          MaskRows(args, group, first_row_of(block))
              .apply_to_tile<Element>(args, mask_buffer(block), key, scores[block], scale);
        }
        if (!unhidden.has_all(key, kKeys)) {
          hide_unseen(scores[block], args, group, tiles, first_row_of(block), key);
        }
      }
    }
#pragma unroll
    for (int block = 0; block < kBlocks; ++block)
      softmax[block].absorb(scores[block], sums[block], scale);
    operands.values(sums, scores, key, next_key);
    key = next_key;
  }

  __syncthreads();
#pragma unroll
  for (int block = 0; block < kBlocks; ++block) {
    const int row = first_row_of(block);
    if (own_job.split.count > 1) {
      const ConsecutiveRows own{own_job.split.partial_row(args, own_job.group, row),
                                group.rows() - row};
      if (own_job.first_column == 0)
        store_partial_stats(work.schedule.partials, own, softmax[block]);
      store_partial_sums(work.schedule.partials, own, own_job.first_column, sums[block]);
    } else if constexpr (Operands::kAligned) {
      const typename Operands::Rows staging(shared);
      store_aligned_rows(sums[block], softmax[block], staging.from_row(block_in_tile(block) * 16),
                         args, group, row);
    } else {
      store_rows<Element>(sums[block], softmax[block], args, group, row, own_job.first_column);
    }
  }
}

template <class Operands>
__global__ void __launch_bounds__(kThreads) flash(const __grid_constant__ Work work) {
  extern __shared__ __align__(128) char shared[];
  pdl_launch_dependents();
  pdl_wait();
  for_each_job(work.args, work.schedule, work.order,
               [&](const Job& job) { run_job<Operands>(work, job, shared_address(shared)); });
}

}  // namespace hotplan::cuda::attention::flash
