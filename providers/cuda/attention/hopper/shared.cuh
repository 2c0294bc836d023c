// The shape of a block, and how its shared memory is laid out.
#pragma once

#include <cstdint>

#include "common/cuda/barrier.cuh"
#include "common/cuda/tensor_core.cuh"
#include "cuda/attention/hopper/warpgroup.cuh"
#include "cuda/attention/hopper/work.cuh"

namespace hotplan::cuda::attention::hopper {

/// `Groups` warpgroups multiply 64 rows each, by `Keys` keys a step. One more moves the data.
template <class TheElement, int Depth, int Groups, int Keys>
struct Shape {
  using Element = TheElement;
  static constexpr int kDepth = Depth;
  static constexpr int kPanels = Depth / kPanelColumns;
  static constexpr int kGroups = Groups;
  static constexpr int kRows = Groups * kGroupRows;
  static constexpr int kKeys = Keys;
  static constexpr int kThreads = (Groups + 1) * kGroupThreads;
  static constexpr int kStages = Depth == 64 ? 3 : 2;
  /// With two, the next tile's first step overlaps this one's last.
  static constexpr int kRowSlots = Depth <= 128 ? 2 : 1;
};

/// Buffers of one tile each, which the producers fill and the consumers give back.
template <int Slots, int Rows, int Panels>
struct Ring {
  static constexpr int kPanelBytes = Rows * kPanelRowBytes;
  static constexpr int kSlotBytes = Panels * kPanelBytes;
  static constexpr int kBytes = Slots * kSlotBytes;
  static constexpr int kBarrierBytes = 2 * Slots * Barrier::kBytes;

  __device__ std::uint32_t buffer(int slot) const { return buffers + slot * kSlotBytes; }
  __device__ Matrix matrix(int slot) const {
    return Matrix(buffers, kPanelBytes).moved(slot * kSlotBytes);
  }
  __device__ Barrier filled(int slot) const { return Barrier(barriers + slot * Barrier::kBytes); }
  __device__ Barrier returned(int slot) const { return filled(Slots + slot); }

  __device__ void initialize(int consumers) const {
    for (int slot = 0; slot < Slots; ++slot) {
      filled(slot).initialize(1);
      returned(slot).initialize(consumers);
    }
  }

  std::uint32_t buffers;
  std::uint32_t barriers;
};

template <class S>
struct Shared {
  using RowRing = Ring<S::kRowSlots, S::kRows, S::kPanels>;
  using KeyRing = Ring<S::kStages, S::kKeys, S::kPanels>;
  static constexpr int kBarriersAt = RowRing::kBytes + 2 * KeyRing::kBytes;
  static constexpr int kSweepsAt =
      kBarriersAt + RowRing::kBarrierBytes + 2 * KeyRing::kBarrierBytes;
  static constexpr int kBytes = kSweepsAt + S::kRowSlots * sizeof(Sweep);
  static_assert(kBytes <= 227 * 1024);

  /// `memory` is aligned to 8 rows of a panel.
  __device__ explicit Shared(char* memory)
      : rows{shared_address(memory), shared_address(memory) + kBarriersAt},
        keys{rows.buffers + RowRing::kBytes, rows.barriers + RowRing::kBarrierBytes},
        values{keys.buffers + KeyRing::kBytes, keys.barriers + KeyRing::kBarrierBytes},
        sweeps(reinterpret_cast<Sweep*>(memory + kSweepsAt)) {}

  __device__ void initialize() const {
    rows.initialize(S::kGroups * kGroupThreads);
    keys.initialize(S::kGroups * kGroupThreads / kWarpSize);
    values.initialize(S::kGroups * kGroupThreads / kWarpSize);
  }

  RowRing rows;  ///< A buffer comes with queries, and is returned with their results.
  KeyRing keys;
  KeyRing values;
  Sweep* sweeps;  ///< One for each buffer of rows.
};

}  // namespace hotplan::cuda::attention::hopper
