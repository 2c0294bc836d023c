// The shape of a block, and how its shared memory is laid out.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/cuda/launch.cuh"
#include "cuda/sm90/pipeline.cuh"

namespace hotplan::cuda::attention::hopper {

/// `Consumers` warpgroups multiply 64 rows each, by `Keys` keys a step. One more moves the data.
template <class TheElement, int Depth, int Columns, int Consumers, int Keys, int Resident = 1>
struct BlockShape {
  using Element = TheElement;
  static constexpr int kDepth = Depth;
  static constexpr int kColumns = Columns;
  static constexpr int kConsumers = Consumers;
  static constexpr int kConsumerWarps = Consumers * kWarpgroupThreads / kWarpSize;
  static constexpr int kRows = Consumers * kWgmmaRows;
  static constexpr int kKeys = Keys;
  static constexpr int kKeyStages = Depth == 64 ? 3 : 2;
  static constexpr int kValueStages = kKeyStages;
  static constexpr int kResident = Resident;  ///< Blocks on a multiprocessor.
  static constexpr bool kHasSoftmaxOptions = false;
  static_assert(Columns <= Depth, "results take the place of their queries");
};

/// The same shape for a soft cap, sinks and lse, whose code would slow short jobs that have none.
template <class S>
struct WithSoftmaxOptions : S {
  static constexpr bool kHasSoftmaxOptions = true;
};

/// `S` is a BlockShape that also names its `QueuedJob`, and the `kExtraBytes` that only its kernel
/// uses.
template <class S>
struct Shared {
  using QueuedJob = typename S::QueuedJob;
  using Keys = TilePipeline<S::kKeyStages, S::kKeys, S::kDepth>;
  using Values = TilePipeline<S::kValueStages, S::kKeys, S::kColumns>;

  /// With two, a job's first step overlaps the last of the one before. More let the queries of
  /// short jobs arrive in time. A block leaves 1 KiB to the system, and as much to the barriers and
  /// jobs.
  static constexpr int kRowStages =
      std::min((228 * 1024 / S::kResident - 2048 - Keys::kBytes - Values::kBytes - S::kExtraBytes) /
                   TilePipeline<1, S::kRows, S::kDepth>::kBytes,
               4);
  using Rows = TilePipeline<kRowStages, S::kRows, S::kDepth>;
  static constexpr int kJobStages = kRowStages + 1;
  using Jobs = Pipeline<kJobStages>;

  static constexpr int kExtraAt = Rows::kBytes + Keys::kBytes + Values::kBytes;
  static constexpr int kJobsAt = kExtraAt + S::kExtraBytes;
  static constexpr int kBarriersAt = kJobsAt + kJobStages * sizeof(QueuedJob);
  static constexpr int kBytes = kBarriersAt + Jobs::kBarrierBytes + Rows::kBarrierBytes +
                                Keys::kBarrierBytes + Values::kBarrierBytes;
  static_assert(kRowStages > 0 && kBytes - kJobsAt <= 1024);

  /// `memory` is aligned to 1024 bytes.
  __device__ explicit Shared(char* memory)
      : start(shared_address(memory)),
        queue(reinterpret_cast<QueuedJob*>(memory + kJobsAt)),
        jobs(start + kBarriersAt),
        rows(start, start + kBarriersAt + Jobs::kBarrierBytes),
        keys(start + Rows::kBytes, start + kBytes - Keys::kBarrierBytes - Values::kBarrierBytes),
        values(start + Rows::kBytes + Keys::kBytes, start + kBytes - Values::kBarrierBytes) {}

  /// With the arrivals that release a job, and those that fill a stage of keys or values.
  __device__ void initialize(int job_consumers, int key_producers) const {
    jobs.initialize(1, job_consumers);
    rows.initialize(1, S::kConsumers * kWarpgroupThreads);
    keys.initialize(key_producers, S::kConsumerWarps);
    values.initialize(key_producers, S::kConsumerWarps);
  }

  /// Calls `serve` with each job of the queue. The thread that `releases` then does so.
  template <class Serve>
  __device__ void serve_jobs(bool releases, const Serve& serve) const {
    pdl_wait();
    for (typename Jobs::State at;; at.advance()) {
      jobs.wait_until_full(at);
      if (queue[at.stage].ends_queue()) return;
      serve(queue[at.stage]);
      if (releases) jobs.empty(at.stage).arrive();
    }
  }

  /// Of the job that was queued as this number, if there is one. Jobs are released in their order.
  __device__ void wait_for_release(int number) const {
    if (number >= 0) jobs.empty(number % kJobStages).wait(number / kJobStages % 2);
  }

  std::uint32_t start;
  QueuedJob* queue;
  Jobs jobs;  ///< A job is released once its results have left their stage of rows.
  Rows rows;  ///< A stage comes with queries, and is released with their results.
  Keys keys;
  Values values;
};

}  // namespace hotplan::cuda::attention::hopper
