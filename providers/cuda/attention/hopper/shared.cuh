// The shape of a block, and how its shared memory is laid out.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cuda/attention/hopper/work.cuh"
#include "cuda/attention/mask_rows.cuh"
#include "cuda/sm90/pipeline.cuh"

namespace hotplan::cuda::attention::hopper {

/// `Consumers` warpgroups multiply 64 rows each, by `Keys` keys a step. One more moves the data.
template <class TheElement, bool Masked, int Depth, int Columns, int Consumers, int Keys,
          int Resident = 1>
struct Shape {
  using Element = TheElement;
  static constexpr bool kMasked = Masked;
  static constexpr int kDepth = Depth;
  static constexpr int kColumns = Columns;
  static constexpr int kConsumers = Consumers;
  static constexpr int kRows = Consumers * kWgmmaRows;
  static constexpr int kKeys = Keys;
  static constexpr int kThreads = (Consumers + 1) * kWarpgroupThreads;
  static constexpr int kResident = Resident;  ///< Blocks on a multiprocessor.
  static_assert(Columns <= Depth, "results take the place of their queries");
};

template <class S>
struct Shared {
  static constexpr int kConsumerWarps = S::kConsumers * kWarpgroupThreads / kWarpSize;
  static constexpr int kKeyStages = S::kDepth == 64 ? 3 : 2;
  using Keys = TilePipeline<kKeyStages, S::kKeys, S::kDepth>;
  using Values = TilePipeline<kKeyStages, S::kKeys, S::kColumns>;
  static constexpr int kMaskRowBytes = S::kKeys * sizeof(typename S::Element);
  static constexpr int kMaskBytes =
      S::kMasked ? kConsumerWarps * MaskBuffer::bytes(kMaskRowBytes) : 0;

  /// With two, a job's first step overlaps the last of the one before. More let the queries of
  /// short jobs arrive in time. A block leaves 1 KiB to the system, and as much to the barriers and
  /// jobs.
  static constexpr int kRowStages =
      std::min((228 * 1024 / S::kResident - 2048 - Keys::kBytes - Values::kBytes - kMaskBytes) /
                   TilePipeline<1, S::kRows, S::kDepth>::kBytes,
               4);
  using Rows = TilePipeline<kRowStages, S::kRows, S::kDepth>;
  static constexpr int kJobStages = kRowStages + 1;
  using Jobs = Pipeline<kJobStages>;

  static constexpr int kMasksAt = Rows::kBytes + Keys::kBytes + Values::kBytes;
  static constexpr int kJobsAt = kMasksAt + kMaskBytes;
  static constexpr int kBarriersAt = kJobsAt + kJobStages * sizeof(QueuedJob);
  static constexpr int kBytes =
      kBarriersAt + Jobs::kBarrierBytes + Rows::kBarrierBytes + 2 * Keys::kBarrierBytes;
  static_assert(kRowStages > 0 && kBytes - kJobsAt <= 1024);

  /// `memory` is aligned to 1024 bytes.
  __device__ explicit Shared(char* memory)
      : start(shared_address(memory)),
        queue(reinterpret_cast<QueuedJob*>(memory + kJobsAt)),
        jobs(start + kBarriersAt),
        rows(start, start + kBarriersAt + Jobs::kBarrierBytes),
        keys(start + Rows::kBytes, start + kBytes - 2 * Keys::kBarrierBytes),
        values(start + Rows::kBytes + Keys::kBytes, start + kBytes - Keys::kBarrierBytes) {}

  __device__ void initialize() const {
    constexpr int kTmaThreads = 3;
    jobs.initialize(1, kTmaThreads);
    rows.initialize(1, S::kConsumers * kWarpgroupThreads);
    keys.initialize(1, kConsumerWarps);
    values.initialize(1, kConsumerWarps);
  }

  __device__ MaskBuffer mask_buffer(int consumer_warp) const {
    return {start + kMasksAt + consumer_warp * MaskBuffer::bytes(kMaskRowBytes), kMaskRowBytes};
  }

  std::uint32_t start;
  QueuedJob* queue;
  Jobs jobs;  ///< A job is released once its results have left their stage of rows.
  Rows rows;  ///< A stage comes with queries, and is released with their results.
  Keys keys;
  Values values;
};

/// The first key of the tile after the one at `key`.
template <class S>
__device__ int next_tile(const KeyTiles& tiles, int key, const Arguments& args) {
  return S::kMasked ? tiles.seek<S::kKeys>(key + S::kKeys, args) : key + S::kKeys;
}

}  // namespace hotplan::cuda::attention::hopper
