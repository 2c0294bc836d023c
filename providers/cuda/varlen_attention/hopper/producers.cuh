// The other warps that work ahead of the consumers.
#pragma once

#include <cstdint>

#include "common/cuda/float8.cuh"
#include "cuda/attention/partial.cuh"
#include "cuda/varlen_attention/hopper/work.cuh"

namespace hotplan::cuda::attention::varlen::hopper {

/// `scratch` is a stage, which is free until the first job is queued.
template <class S>
__device__ void queue_jobs(const Work& work, const Shared<S>& shared, std::int32_t* scratch) {
  constexpr int kJobs = Shared<S>::kJobStages;
  const Batch& args = work.args;
  Scheduler<S> scheduler;
  std::uint32_t awaited = 0;
  int keys_ahead = 0;
  for (int queued = 0;;) {
    const Job job = scheduler.next(work, scratch);
    if (!job.ends_queue() && job.range.empty()) {
      const HeadGroup<int> group = job.head_group(args);
      finish_without_keys<typename S::Element, S::kColumns>(
          args, group, job.first_row, min(job.first_row + S::kRows, group.rows()), job.first_column,
          job.splits > 1, work.schedule.space.partials,
          [&](int row) { return job.partial_row(args, row); });
      continue;
    }
    keys_ahead += job.range.end - job.range.begin;
    const bool is_awaited = keys_ahead > kKeysAhead && work.schedule.space.counters != nullptr;
    if (is_awaited) keys_ahead = 0;
    shared.wait_for_release(queued - kJobs);
    if (threadIdx.x == 0) {
      shared.queue[queued % kJobs] = {job, is_awaited};
      shared.jobs.full(queued % kJobs).arrive();
    }
    if (job.ends_queue()) return scheduler.finish(work);
    if (is_awaited) Extras<S>(shared).nearly_loaded.wait(awaited++ % 2);
    ++queued;
  }
}

/// TMA's boxes would not fit a group of any size, nor end with a sequence. Eight lanes share a row,
/// and the rows of an idle consumer warp stay as they are.
template <class S>
__device__ void load_queries(const Work& work, const Shared<S>& shared) {
  using Rows = typename Shared<S>::Rows;
  const int lane = threadIdx.x % kWarpSize;
  const int columns = static_cast<int>(work.args.depth) - lane % 8 * 8;
  typename Rows::State state;
  shared.serve_jobs(lane == 0, [&](const Job& job) {
    const HeadGroup<int> group = job.head_group(work.args);
    const int first_row = job.first_row;
    const int rows = min(group.rows() - first_row, S::kRows);
    // A short job's stage comes free only shortly before it is needed.
    for (int row = lane; row < rows; row += kWarpSize) {
      const auto* const from = group.row<const typename S::Element>(work.args.q, first_row + row);
      for (int column = 0; column < work.args.depth; column += kPanelColumns)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(from + column));
    }
    shared.rows.wait_until_empty(state);
#pragma unroll 1
    for (int first = 0; first < rows; first += 16) {
      const auto* const own =
          group.row<const typename S::Element>(work.args.q, first_row + first + lane % 16);
#pragma unroll
      for (int pass = 0; pass < 4; ++pass) {
        const int row = pass * 4 + lane / 8;
        const auto* const from = pointer_of_lane(own, row) + lane % 8 * 8;
        const std::uint32_t to =
            shared.rows.chunk(state.stage, row, lane % 8) + first * kPanelRowBytes;
#pragma unroll
        for (int panel = 0; panel < Rows::kPanels; ++panel) {
          cp_async(to + panel * Rows::kPanelBytes, from + panel * kPanelColumns,
                   first + row < rows && panel * kPanelColumns < columns);
        }
      }
    }
    finish_copies();
    if (lane == 0) shared.rows.full(state.stage).arrive();
    state.advance();
  });
}

inline constexpr int kWideningWarps = 2;

template <class Element>
__device__ uint4 widen_eight(std::uint32_t first, std::uint32_t second) {
  const uint2 left = widen_float8_quad<Element>(first);
  const uint2 right = widen_float8_quad<Element>(second);
  return {left.x, left.y, right.x, right.y};
}

/// Two warps turn each tile of FP8 keys, or values, into one that WGMMA can multiply by the
/// queries.
template <class S, int Columns, class Raw, class Tiles>
__device__ void widen_cache(const Shared<S>& shared, const Raw& raw, const Tiles& tiles) {
  constexpr int kThreads = kWideningWarps * kWarpSize;
  constexpr int kChunks = S::kKeys * Columns / 16 / kThreads;
  constexpr int kAtOnce = kChunks % 4 == 0 ? 4 : 2;
  static_assert(kChunks % kAtOnce == 0 && kChunks * kThreads * 16 == S::kKeys * Columns);
  const bool leads = threadIdx.x % kWarpSize == 0;
  typename Raw::State from;
  typename Tiles::State to;
  shared.serve_jobs(leads, [&](const Job& job) {
#pragma unroll 1
    for (int key = job.range.begin; key < job.range.end; key += S::kKeys) {
      raw.wait_until_full(from);
      tiles.wait_until_empty(to);
#pragma unroll 1
      for (int first = 0; first < kChunks; first += kAtOnce) {
        const auto item = [&](int at) -> unsigned {
          return (first + at) * kThreads + threadIdx.x % kThreads;
        };
        uint4 chunks[kAtOnce];
#pragma unroll
        for (int at = 0; at < kAtOnce; ++at)
          chunks[at] = load_shared_chunk(raw.chunk(0, item(at) % S::kKeys, item(at) / S::kKeys));
#pragma unroll
        for (int at = 0; at < kAtOnce; ++at) {
          const std::uint32_t left =
              tiles.chunk(to.stage, item(at) % S::kKeys, item(at) / S::kKeys * 2);
          *shared_pointer<uint4>(left) =
              widen_eight<typename S::Element>(chunks[at].x, chunks[at].y);
          *shared_pointer<uint4>(left ^ 16U) =
              widen_eight<typename S::Element>(chunks[at].z, chunks[at].w);
        }
      }
      fence_async_proxy();
      __syncwarp();
      if (leads) {
        raw.empty(0).arrive();
        tiles.full(to.stage).arrive();
      }
      from.advance();
      to.advance();
    }
    __syncwarp();
  });
}

}  // namespace hotplan::cuda::attention::varlen::hopper
