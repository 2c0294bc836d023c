// A consumer warp's rows in `varlen_attention`: their diagonal, missing pages and their results.
#pragma once

#include "cuda/attention/hopper/consumer.cuh"
#include "cuda/attention/partial.cuh"
#include "cuda/varlen_attention/hopper/work.cuh"

namespace hotplan::cuda::attention::varlen::hopper {

using attention::hopper::ConsumerPlace;
using attention::hopper::Finished;

template <class S>
class PackedRows {
 public:
  __device__ PackedRows(const Work& work, const Shared<S>& shared, ConsumerPlace place)
      : work_(work),
        shared_(shared),
        place_(place),
        warps_row_(__shfl_sync(kAllLanes, place.warps_row(), 0)) {}

  __device__ bool needs_first_warpgroup_only(const Job& job) const {
    return S::kConsumers > 1 && job.head_group(work_.args).rows() <= kWgmmaRows;
  }
  __device__ void pass(int job_stage, const Job& job) {
    tile_ += (job.range.end - job.range.begin + S::kKeys - 1) / S::kKeys;
    release(job_stage);
  }

  __device__ void begin(const Job& job) {
    const HeadGroup<int> group = job.head_group(work_.args);
    idle_ = first_row(job) >= group.rows();
    unhidden_ = idle_ ? KeyRange<int>{} : group.seen_by_all(first_row(job), 16);
  }

  __device__ bool sees_whole_tile(int key) {
    ++tile_;
    return !misses_pages() & unhidden_.has_all(key, S::kKeys);
  }
  __device__ bool idle() const { return idle_; }

  __device__ int hide(const Job& job, float (&scores)[S::kKeys / 8][4], int key, float& /*scale*/) {
    if (!unhidden_.has_all(key, S::kKeys)) {
      const HeadGroup<int> group = job.head_group(work_.args);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int row = min(first_row(job) + place_.lane() / 4 + half * 8, group.rows() - 1);
        hide_unseen(scores, half, group.seen_by(row), key);
      }
    }
    if (misses_pages()) {
      hide_keys(scores, [&](unsigned own) {
        const unsigned at = own >> work_.box_shift;
        return (*shared_pointer<const std::uint8_t>(missing() + at / 8) >> at % 8 & 1U) != 0;
      });
    }
    return key + S::kKeys;
  }

  __device__ Finished finish(const Job& job, const Softmax& softmax) const {
    if (idle_) return {};
    const bool is_split = job.splits > 1;
    if (is_split && job.first_column == 0)
      store_partial_stats(work_.schedule.space.partials, partial_rows(job), softmax);
    const auto normalizer = [&](int half) {
      return Normalizer::of<Element>(work_.args, job.head_group(work_.args), first_row(job),
                                     softmax, half, !is_split && job.first_column == 0);
    };
    return {{normalizer(0), normalizer(1)}};
  }

  /// Results pass through the place of their queries, so that global stores are 16 bytes wide.
  __device__ void store(int job_stage, int row_stage, const Finished& finished,
                        const float (&sums)[S::kColumns / 8][4]) const {
    const Job& job = shared_.queue[job_stage];
    const HeadGroup<int> group = job.head_group(work_.args);
    if (job.splits > 1) {
      store_partial_sums(work_.schedule.space.partials, partial_rows(job), job.first_column, sums);
    } else if (const int first = first_row(job); first < group.rows()) {
      stage_results(shared_, place_, row_stage, finished, sums);
      __syncwarp();
      const int chunk = place_.lane() % 8;
      const int column = job.first_column + chunk * 8;
      auto* const all = static_cast<Element*>(work_.args.out.data);
      const Operand& strides = work_.args.out;
      const std::int64_t own = group.offset(first + place_.lane() % 16, std::int64_t{0},
                                            strides.head_stride, strides.row_stride);
      const int columns = static_cast<int>(work_.args.value_depth) - column;
#pragma unroll
      for (int pass = 0; pass < 4; ++pass) {
        const int row = pass * 4 + place_.lane() / 8;
        Element* const out = all + __shfl_sync(kAllLanes, own, row) + column;
        const std::uint32_t from = shared_.rows.chunk(row_stage, place_.warps_row() + row, chunk);
#pragma unroll
        for (int panel = 0; panel < Shared<S>::Values::kPanels; ++panel) {
          const uint4 results = load_shared_chunk(from + panel * Shared<S>::Rows::kPanelBytes);
          if (first + row < group.rows() && panel * kPanelColumns < columns)
            *reinterpret_cast<uint4*>(out + panel * kPanelColumns) = results;
        }
      }
    }
    release(job_stage);
  }

 private:
  using Element = typename S::Element;

  __device__ std::uint32_t missing() const { return Extras<S>(shared_).missing_keys(tile_ - 1); }
  __device__ bool misses_pages() const {
    const uint4 words = *shared_pointer<const uint4>(missing());
    return (words.x | words.y | words.z | words.w) != 0;
  }
  __device__ void release(int job_stage) const {
    __syncwarp();
    if (place_.lane() == 0) shared_.jobs.empty(job_stage).arrive();
  }
  __device__ int first_row(const Job& job) const { return job.first_row + warps_row_; }
  __device__ auto partial_rows(const Job& job) const {
    return [&](int row) { return job.partial_row(work_.args, first_row(job) + row); };
  }

  const Work& work_;
  const Shared<S>& shared_;
  ConsumerPlace place_;
  int warps_row_;           ///< The compiler knows that the lanes agree on it.
  KeyRange<int> unhidden_;  ///< From every row of the warp.
  unsigned tile_ = 0;
  bool idle_;
};

}  // namespace hotplan::cuda::attention::varlen::hopper
