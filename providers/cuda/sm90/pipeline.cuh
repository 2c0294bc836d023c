// mbarrier pipelines: stages that producers fill and consumers release, in a ring.
#pragma once

#include <cstdint>

#include "cuda/sm90/mbarrier.cuh"
#include "cuda/sm90/tma.cuh"
#include "cuda/sm90/wgmma.cuh"

namespace hotplan::cuda {

/// How far one thread has come through a pipeline.
template <int Stages>
struct PipelineState {
  __device__ void advance() {
    if (++stage < Stages) return;
    stage = 0;
    phase ^= 1U;
  }
  __device__ int previous_stage() const { return stage == 0 ? Stages - 1 : stage - 1; }

  int stage = 0;
  std::uint32_t phase = 0;
};

/// A full and an empty barrier for each stage.
template <int Stages>
class Pipeline {
 public:
  using State = PipelineState<Stages>;
  static constexpr int kBarrierBytes = 2 * Stages * MBarrier::kBytes;

  __device__ explicit Pipeline(std::uint32_t barriers) : barriers_(barriers) {}

  /// With the arrivals that fill a stage, and those that release it.
  __device__ void initialize(int producers, int consumers) const {
    for (int stage = 0; stage < Stages; ++stage) {
      full(stage).initialize(producers);
      empty(stage).initialize(consumers);
    }
  }
  __device__ MBarrier full(int stage) const {
    return MBarrier(barriers_ + stage * MBarrier::kBytes);
  }
  __device__ MBarrier empty(int stage) const { return full(Stages + stage); }
  __device__ void wait_until_empty(State at) const { empty(at.stage).wait(at.phase ^ 1U); }
  __device__ void wait_until_full(State at) const { full(at.stage).wait(at.phase); }

 private:
  std::uint32_t barriers_;
};

/// Each stage is a 16-bit tile that TMA loads, panel by panel, and WGMMA reads.
template <int Stages, int Rows, int Columns>
class TilePipeline : public Pipeline<Stages> {
 public:
  static constexpr int kPanels = (Columns + kPanelColumns - 1) / kPanelColumns;
  static constexpr int kPanelBytes = Rows * kPanelRowBytes;
  static constexpr int kStageBytes = kPanels * kPanelBytes;
  static constexpr int kBytes = Stages * kStageBytes;

  /// `tiles` is aligned to 1024 bytes, the period of the swizzle.
  __device__ TilePipeline(std::uint32_t tiles, std::uint32_t barriers)
      : Pipeline<Stages>(barriers), tiles_(tiles) {}

  __device__ std::uint32_t tile(int stage) const { return tiles_ + stage * kStageBytes; }
  /// Where a row's chunk of 16 bytes lies.
  __device__ std::uint32_t chunk(int stage, int row, int number) const {
    return tile(stage) + number / 8 * kPanelBytes + row * kPanelRowBytes +
           ((number ^ row) & 7) * 16;
  }
  __device__ MatrixDescriptor descriptor(int stage) const {
    return MatrixDescriptor(tiles_, kPanelBytes).moved(stage * kStageBytes);
  }
  /// From a descriptor to the 16 columns from 16 * `step` on.
  __device__ static constexpr int column_step_bytes(int step) {
    return step / 4 * kPanelBytes + step % 4 * 32;
  }

  /// As the stage's one producer. The map's box is a panel.
  __device__ void load(int stage, const CUtensorMap& map, TmaCoordinates at) const {
    this->full(stage).arrive_expecting(kStageBytes);
#pragma unroll
    for (int panel = 0; panel < kPanels; ++panel, at.x += kPanelColumns) {
      tma_load(tile(stage) + panel * kPanelBytes, map, at, this->full(stage));
    }
  }

 private:
  std::uint32_t tiles_;
};

}  // namespace hotplan::cuda
