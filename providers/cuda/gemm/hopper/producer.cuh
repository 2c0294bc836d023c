// The warp that fills the stages, by TMA.
#pragma once

#include "cuda/gemm/hopper/block.cuh"

namespace hotplan::cuda::gemm::hopper {

template <class V>
class Producer {
 public:
  __device__ Producer(const Work& work, const Block& block) : work_(work), block_(block) {}

  __device__ void run() {
    TileOrder::Cursor cursor;
    Tile tile;
    int number = block_.first_tile();
    // Only the starts of groups have to wait for the stream's previous kernel.
    if (work_.order.grouped()) pdl_wait();
    bool found = block_.find(number, cursor, tile);
    if (found && elect_one()) prefetch(tile);
    pdl_wait();
    pdl_launch_dependents();
    while (found) {
      load(tile);
      number += work_.clusters;
      found = V::kLarge && block_.find(number, cursor, tile);
    }
  }

 private:
  /// The maps count 16-bit elements, also where those are pairs of FP8.
  __device__ TmaCoordinates b_panel(const Tile& tile, int panel, int step) const {
    const bool gated = work_.epilogue.gated;
    const int column = tile.first_column + (gated ? panel / 2 : panel) * kPanelColumns;
    const int half = gated ? panel % 2 : 0;
    const int batch = work_.b_batched ? tile.batch : 0;
    if constexpr (V::kBMajor == Major::k) return {step * kPanelColumns, column, half, batch};
    return {column, step * kPanelColumns, half, batch};
  }

  /// L2 stays coherent, so b may be fetched there while the previous kernel still runs.
  __device__ void prefetch(const Tile& tile) const {
    prefetch_tensor_map(work_.a);
    prefetch_tensor_map(work_.b);
    const int steps = min(block_.steps(tile), work_.prefetched_steps);
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
#pragma unroll 1
      for (int panel = 0; panel < work_.panels; ++panel) {
        tma_prefetch(work_.b, b_panel(tile, panel, block_.first_step() + step));
      }
    }
  }

  __device__ void load(const Tile& tile) {
    const int first = block_.first_step();
    const int last = first + block_.steps(tile);
#pragma unroll 1
    for (int step = first; step < last; ++step, at_.advance(work_)) {
      block_.empty(at_.stage).wait(at_.phase ^ 1U);
      if (elect_one()) load_step(tile, step);
    }
  }

  __device__ void load_step(const Tile& tile, int step) const {
    const MBarrier full = block_.full(at_.stage);
    const std::uint32_t stage = block_.stage(at_);
    const int place = block_.place_in_pair();
    const auto pair = static_cast<std::uint16_t>(3U << (cluster_rank() - place));
    full.arrive_expecting(work_.stage_bytes);
#pragma unroll
    for (int panel = 0; panel < 2 * V::kConsumers; ++panel) {
      if (panel >= work_.panels) break;
      const std::uint32_t to = stage + panel * kPanelBytes;
      if (work_.multicast != Multicast::b) {
        tma_load(to, work_.b, b_panel(tile, panel, step), full);
      } else if (panel % 2 == place) {
        tma_load_multicast(to, work_.b, b_panel(tile, panel, step), full, pair);
      }
    }
#pragma unroll
    for (int panel = 0; panel < V::kAPanels; ++panel) {
      const std::uint32_t to = stage + work_.panels * kPanelBytes + panel * work_.a_panel_bytes;
      TmaCoordinates from{(step * V::kAPanels + panel) * kPanelColumns, tile.first_row, 0,
                          work_.a_batched ? tile.batch : 0};
      if (work_.multicast != Multicast::a) {
        tma_load(to, work_.a, from, full);
      } else {
        const int skipped_bytes = place * (work_.a_panel_bytes >> 1);
        from.y += skipped_bytes / kPanelRowBytes;
        tma_load_multicast(to + skipped_bytes, work_.a, from, full, pair);
      }
    }
  }

  const Work& work_;
  Block block_;
  Position at_;
};

}  // namespace hotplan::cuda::gemm::hopper
