// A warpgroup that multiplies. Each step starts the scores of new keys together with the weighted
// sum of the last step's values, and takes the softmax of those scores while the sum still runs.
#pragma once

#include <cstdint>

#include "cuda/attention/hopper/bulk_copy.cuh"
#include "cuda/attention/hopper/shared.cuh"
#include "cuda/attention/softmax.cuh"

namespace hotplan::cuda::attention::hopper {

/// The groups start their products in turn, so that one's softmax falls beside another's products.
template <class S>
class Turns {
 public:
  __device__ explicit Turns(int group) : group_(group) {
    if (group == S::kGroups - 1) pass();
  }

  __device__ void take() const {
    if constexpr (S::kGroups > 1) asm volatile("bar.sync %0, %1;" ::"r"(1 + group_), "n"(kBoth));
  }
  __device__ void pass() const {
    const int next = group_ == S::kGroups - 1 ? 0 : group_ + 1;
    if constexpr (S::kGroups > 1) asm volatile("bar.arrive %0, %1;" ::"r"(1 + next), "n"(kBoth));
  }
  /// Leaves no barrier with arrivals that nobody waits for.
  __device__ void finish() const {
    if (group_ == 0) take();
  }

 private:
  static constexpr int kBoth = 2 * kGroupThreads;

  int group_;
};

template <class S>
class Consumer {
 public:
  __device__ Consumer(const Work& work, const Shared<S>& shared, int group)
      : work_(work),
        shared_(shared),
        turns_(group),
        group_(group),
        factor_(exponent_factor(work.args)) {}

  __device__ void run() {
    const Deal deal(work_.order);
    for (int round = 0; deal.has(round);) {
      begin_tile();
      step<true, false>([] {});
      for (;;) {
#pragma unroll 1
        while (--sweep_.steps > 0) step<true, true>([&] { shrink_sums(); });
        const Finished finished{rows_.slot,
                                {Normalizer(softmax_.total(0)), Normalizer(softmax_.total(1))}};
        rows_.advance();
        ++round;
        if (S::kRowSlots == 1 || !deal.has(round)) {
          step<false, true>([&] { hand_over(finished); });
          break;
        }
        begin_tile();
        step<true, true>([&] { hand_over(finished); });
      }
    }
    turns_.finish();
  }

 private:
  using Element = typename S::Element;
  using RowRing = typename Shared<S>::RowRing;
  using KeyRing = typename Shared<S>::KeyRing;

  /// A tile whose last values are still to be added.
  struct Finished {
    int slot;
    Normalizer normalizers[2];
  };

  __device__ static int lane() { return threadIdx.x % kWarpSize; }
  __device__ int warps_row() const {
    return group_ * kGroupRows + threadIdx.x % kGroupThreads / kWarpSize * 16;
  }
  /// This lane's part in storing 16 columns of the warp's rows.
  __device__ std::uint32_t block_address(int slot, int block) const {
    const int row = warps_row() + lane() % 16;
    return shared_.rows.buffer(slot) + block / 4 * RowRing::kPanelBytes + row * kPanelRowBytes +
           ((block % 4 * 2 + lane() / 16) ^ lane() % 8) * 16;
  }

  __device__ void begin_tile() {
    shared_.rows.filled(rows_.slot).wait(rows_.parity);
    sweep_ = shared_.sweeps[rows_.slot];
    softmax_ = {};
  }

  /// `use_sums` is called while no product touches them.
  template <bool Scores, bool Values, class UseSums>
  __device__ void step(const UseSums& use_sums) {
    float scores[S::kKeys / 8][4];
    if constexpr (Scores) shared_.keys.filled(keys_.slot).wait(keys_.parity);
    turns_.take();
    if constexpr (Scores) start_scores(scores);
    if constexpr (Values) start_values();
    turns_.pass();
    if constexpr (Scores) {
      wait_for_products<Values ? 1 : 0>();
      pin(scores);
      give_back(shared_.keys, keys_);
      weigh(scores);
    }
    if constexpr (Scores && Values) {
      // This wait is long over, but its loop keeps ptxas from putting the exponentials after the
      // next one.
      pin(scores);
      shared_.values.filled(values_.slot).wait(values_.parity);
    }
    if constexpr (Values) {
      wait_for_products<0>();
      pin(sums_);
      give_back(shared_.values, values_);
      use_sums();
    }
    if constexpr (Scores) {
#pragma unroll
      for (int block = 0; block < S::kKeys / 16; ++block) {
        pack_tiles<Element>(weights_[block], scores[2 * block], scores[2 * block + 1]);
      }
    }
  }

  __device__ void start_scores(float (&scores)[S::kKeys / 8][4]) const {
    const Matrix queries =
        shared_.rows.matrix(rows_.slot).moved(group_ * kGroupRows * kPanelRowBytes);
    const Matrix keys = shared_.keys.matrix(keys_.slot);
    begin_products();
#pragma unroll
    for (int block = 0; block < S::kDepth / 16; ++block) {
      const auto part = [&](Matrix whole, int panel_bytes) {
        return whole.moved(block / 4 * panel_bytes + block % 4 * 16 * sizeof(Element));
      };
      multiply_transposed<Element>(scores, part(queries, RowRing::kPanelBytes),
                                   part(keys, KeyRing::kPanelBytes), block > 0);
    }
    commit_products();
  }

  __device__ void start_values() {
    const Matrix values = shared_.values.matrix(values_.slot);
    shared_.values.filled(values_.slot).wait(values_.parity);
    pin(sums_);
    begin_products();
#pragma unroll
    for (int block = 0; block < S::kKeys / 16; ++block) {
      multiply_add<Element>(sums_, weights_[block], values.moved(block * 16 * kPanelRowBytes));
    }
    commit_products();
  }

  __device__ static void give_back(const KeyRing& ring, RingPlace<S::kStages>& place) {
    if (lane() == 0) ring.returned(place.slot).arrive();
    place.advance();
  }

  /// Turns scores into weights.
  __device__ void weigh(float (&scores)[S::kKeys / 8][4]) {
    const int key = sweep_.first_key;
    const int first_row = group_ * kGroupRows;
    if (key < seen_by(first_row + kGroupRows - 1).begin ||
        key + S::kKeys > seen_by(first_row).end || scales_early(work_.args)) {
      if (scales_early(work_.args)) scale_scores(scores, work_.args.scale);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        hide_unseen(scores, half, seen_by(warps_row() + lane() / 4 + half * 8), key);
      }
    }
    sweep_.first_key += S::kKeys;
    rebased_ = false;
    softmax_.absorb(scores, factor_, [&](int half, float shrink) {
      rebased_ = true;
      shrinks_[half] = shrink;
    });
  }

  __device__ KeyRange<int> seen_by(int row) const {
    return keys_before(sweep_.past_diagonal + (row >> work_.team_shift), sweep_.length, work_.args);
  }

  __device__ void shrink_sums() {
    if (!rebased_) return;
#pragma unroll
    for (int at = 0; at < S::kDepth / 2; ++at) sums_[at / 4][at % 4] *= shrinks_[at % 4 / 2];
  }

  /// Puts the results in place of their queries, and starts the sums over.
  __device__ void hand_over(const Finished& tile) {
#pragma unroll
    for (int block = 0; block < S::kDepth / 16; ++block) {
      float results[2][4];
#pragma unroll
      for (int at = 0; at < 8; ++at) {
        float& sum = sums_[2 * block + at / 4][at % 4];
        results[at / 4][at % 4] = tile.normalizers[at % 4 / 2](sum);
        sum = 0;
      }
      std::uint32_t packed[4];
      pack_tiles<Element>(packed, results[0], results[1]);
      store_matrices(block_address(tile.slot, block), packed);
    }
    publish_to_bulk_copies();
    shared_.rows.returned(tile.slot).arrive();
  }

  const Work& work_;
  const Shared<S>& shared_;
  Turns<S> turns_;
  int group_;
  float factor_;
  RingPlace<S::kRowSlots> rows_;
  RingPlace<S::kStages> keys_;
  RingPlace<S::kStages> values_;
  Sweep sweep_;  ///< What is left of it.
  Softmax softmax_;
  bool rebased_;
  float shrinks_[2];
  std::uint32_t weights_[S::kKeys / 16][4];
  float sums_[S::kDepth / 8][4] = {};
};

}  // namespace hotplan::cuda::attention::hopper
