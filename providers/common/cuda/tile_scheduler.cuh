#pragma once

namespace hotplan::cuda {

/// Deals numbered tiles to the persistent blocks of a grid, or to its clusters.
///
/// Without a counter the tiles are dealt back and forth, which evens out the work if neighbours
/// take about as long as each other. With one, a worker takes the next free tile from its third on.
class TileScheduler {
 public:
  /// `counter` is null, or 0 when the kernel starts.
  __device__ TileScheduler(int worker, int workers, int* counter = nullptr)
      : worker_(worker), workers_(workers), counter_(counter) {}

  /// The numbers rise, so the first one past the last tile ends the work. With a counter, only one
  /// thread of a worker may ask.
  __device__ int next() {
    const int round = round_++;
    if (counter_ != nullptr && round >= 2) return 2 * workers_ + atomicAdd(counter_, 1);
    return round * workers_ + (round % 2 == 0 ? worker_ : workers_ - 1 - worker_);
  }

 private:
  int worker_;
  int workers_;
  int* counter_;
  int round_ = 0;
};

}  // namespace hotplan::cuda
