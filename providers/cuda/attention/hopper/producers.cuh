// The threads that start TMA copies: one for keys, one for values and one for results, so that none
// waits for another's stage.
#pragma once

#include "cuda/attention/hopper/scheduler_warp.cuh"

namespace hotplan::cuda::attention::hopper {

template <class S, class Tiles>
__device__ void load_tiles(const Work& work, const Shared<S>& shared, const Tiles& pipeline,
                           bool values) {
  const Arguments& args = work.args;
  const CUtensorMap& map = values ? work.v : work.k;
  const Operand& operand = values ? args.v : args.k;
  const int groups_per_head =
      static_cast<int>(values ? args.groups_per_v_head : args.groups_per_k_head);
  prefetch_tensor_map(map);
  typename Tiles::State state;
  shared.serve_jobs(true, [&](const QueuedJob& queued) {
    const Job& job = queued.job;
    TmaCoordinates at{values ? job.first_column : 0,
                      operand.head_stride == 0 ? 0 : job.group / groups_per_head,
                      queued.tiles.range.begin, operand.batch_stride == 0 ? 0 : job.split.batch};
#pragma unroll 1
    for (const int end = queued.tiles.range.end; at.z < end;
         at.z = next_tile<S>(queued.tiles, at.z, args)) {
      pipeline.wait_until_empty(state);
      pipeline.load(state.stage, map, at);
      state.advance();
    }
  });
}

template <class S>
__device__ void store_results(const Work& work, const Shared<S>& shared) {
  using Rows = typename Shared<S>::Rows;
  prefetch_tensor_map(work.q);
  prefetch_tensor_map(work.out);
  typename Rows::State state;
  shared.serve_jobs(true, [&](const QueuedJob& queued) {
    shared.rows.empty(state.stage).wait(state.phase);
    if (queued.job.split.count == 1) {
      TmaCoordinates at = coordinates_of_rows(work, queued.job, queued.job.first_column);
#pragma unroll
      for (int panel = 0; panel < Shared<S>::Values::kPanels; ++panel, at.x += kPanelColumns) {
        tma_store(shared.rows.tile(state.stage) + panel * Rows::kPanelBytes, work.out, at);
      }
      tma_store_wait();
    }
    state.advance();
  });
}

}  // namespace hotplan::cuda::attention::hopper
