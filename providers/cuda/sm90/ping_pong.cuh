#pragma once

#include "cuda/sm90/wgmma.cuh"

namespace hotplan::cuda {

/// Lets consumer warpgroups start their WGMMAs in turn, so that one's softmax or epilogue falls
/// beside another's products. It uses the named barriers 1 to `Warpgroups`.
template <int Warpgroups>
class PingPong {
 public:
  __device__ explicit PingPong(int warpgroup) : warpgroup_(warpgroup) {
    if (warpgroup == Warpgroups - 1) pass_turn();
  }

  __device__ void wait_for_turn() const {
    if constexpr (Warpgroups > 1)
      asm volatile("bar.sync %0, %1;" ::"r"(1 + warpgroup_), "n"(kBoth));
  }
  __device__ void pass_turn() const {
    const int next = warpgroup_ == Warpgroups - 1 ? 0 : warpgroup_ + 1;
    if constexpr (Warpgroups > 1) asm volatile("bar.arrive %0, %1;" ::"r"(1 + next), "n"(kBoth));
  }
  /// Leaves no barrier with arrivals that nobody waits for.
  __device__ void finish() const {
    if (warpgroup_ == 0) wait_for_turn();
  }

 private:
  static constexpr int kBoth = 2 * kWarpgroupThreads;

  int warpgroup_;
};

}  // namespace hotplan::cuda
