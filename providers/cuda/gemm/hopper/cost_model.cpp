#include "cuda/gemm/hopper/cost_model.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace hotplan::cuda::gemm::hopper {
namespace {

// The constants are in microseconds. They were fitted to the times of every tiling at some 280
// shapes.

/// Of a step on one panel of b.
struct PanelCost {
  double per_row;
  double fixed;
  double unhidden;  ///< More, if no other warpgroup fills the pauses.
};

constexpr PanelCost k16Bit{0.00102, 0, 0};
constexpr PanelCost kFloat8Weights{0.00148, 0.155, 0.0561};
constexpr PanelCost kFloat8{0.00121, 0.0195, 0.0608};
constexpr double kSmallKernelFactor = 1;
constexpr double kShortestStep = 0.097;
constexpr double kLoadLatency = 0.187;
constexpr double kPerByteOfMultiprocessor = 6.59e-06;
constexpr double kPerByteOfL2 = 5.31e-08;
constexpr double kMemoryFactor = 1.14;
constexpr double kSmallLaunch = 2.53;
constexpr double kLargeLaunch = 2.98;
constexpr double kPerTile = 0.907;
constexpr double kMulticast = 0.469;
constexpr double kSplit = 0.568;
constexpr double kPerSplitSum = 0.000238;
constexpr double kPerLastResult = 2.3e-05;
constexpr double kPerLastCooperativeResult = 2.56e-05;
constexpr double kPerCooperativeResult = 9e-05;
constexpr double kPerByteOfSharedLine = 1.2e-07;
constexpr double kMulticastShare = 0.833;
constexpr double kNarrowTileMemoryFactor = 0.642;
constexpr double kPerActivation = 7e-5;
constexpr double kPerMissingLine = 0.006;

/// The limits overlap, but never fully. This is their 8-norm.
double smooth_maximum(std::initializer_list<double> times) {
  double sum = 0;
  for (double time : times) {
    time *= time;
    time *= time;
    sum += time * time;
  }
  return std::sqrt(std::sqrt(std::sqrt(sum)));
}

std::int64_t blocks_of(const Shape& shape, const Tiling& tiling) {
  return tiles_along(shape.width(), std::int64_t{tiling.columns} * tiling.blocks_across()) *
         tiles_along(shape.m, std::int64_t{tiling.rows} * tiling.blocks_down()) * shape.batch *
         tiling.cluster_blocks();
}

}  // namespace

int usable_multiprocessors(const Environment& environment, bool large, int cluster_blocks) {
  // Of 132. They are not asked of the driver, so that all GPUs of a model give the same bits.
  constexpr std::array kLarge{132, 132, 117, 120, 110, 102, 105, 120};
  constexpr std::array kSmall{132, 132, 118, 124, 117, 117, 112, 120};
  return std::max(
      (large ? kLarge : kSmall).at(cluster_blocks - 1) * environment.multiprocessors / 132, 1);
}

std::int64_t tiles_per_multiprocessor(const Shape& shape, const Environment& environment,
                                      const Tiling& tiling) {
  return tiles_along(blocks_of(shape, tiling),
                     usable_multiprocessors(environment, tiling.large, tiling.cluster_blocks()));
}

double estimate_microseconds(const Shape& shape, const Environment& environment,
                             const Tiling& tiling) {
  const double a_size = sdk::element_size(shape.a_dtype);
  const double b_size = sdk::element_size(shape.b_dtype);
  const auto m = static_cast<double>(shape.m);
  const auto k = static_cast<double>(shape.k);
  const auto width = static_cast<double>(shape.width());
  const double rows = tiling.rows;
  const double columns = tiling.columns;
  const bool cooperative = tiling.columns == 256;

  const auto tiles = static_cast<double>(tiles_per_multiprocessor(shape, environment, tiling));
  const double resident = tiling.large ? 1 : std::min<double>(tiles, kMostResident);
  const double rounds = std::ceil(tiles / resident);
  const double steps = std::ceil(std::ceil(k * b_size / 128) / tiling.splits);
  const SharedLayout layout(shape, tiling, tiling.large && tiles > 1);
  const double b_bytes = columns * 128;
  const double a_bytes = layout.stage_bytes - b_bytes;

  const PanelCost& cost = b_size == 2 ? k16Bit : a_size == 2 ? kFloat8Weights : kFloat8;
  const bool alone = tiling.large ? !cooperative : resident == 1;
  // Below 64 rows, WGMMA waits for b to come from shared memory.
  const double panel =
      (std::max(rows, (rows + 64) / 2) * cost.per_row * (tiling.large ? 1 : kSmallKernelFactor)) +
      cost.fixed + (alone ? cost.unhidden : 0);
  // The more blocks read a line of L2 at once, the less each pays for it.
  const auto cost_in_l2 = [](double bytes, double readers, bool multicast) {
    return bytes * (kPerByteOfL2 + (kPerByteOfSharedLine / readers)) *
           (multicast ? kMulticastShare : 1);
  };
  const double l2 = cost_in_l2(a_bytes * std::min(1.0, m / rows), std::ceil(width / columns),
                               tiling.multicast == Multicast::a) +
                    cost_in_l2(b_bytes, std::ceil(m / rows), tiling.multicast == Multicast::b);
  const double missing_columns = (std::ceil(width / columns) * columns) - width;
  const double memory_bytes = static_cast<double>(shape.batch) *
                              ((width * k * b_size) + (m * k * a_size) + (m * width * 2));
  const double mainloop =
      smooth_maximum({steps * tiles * columns / 64 * panel,
                      steps * rounds * std::max(kShortestStep, kLoadLatency / layout.stages),
                      steps * missing_columns * kPerMissingLine,
                      steps * tiles * (a_bytes + b_bytes) * kPerByteOfMultiprocessor,
                      steps * static_cast<double>(blocks_of(shape, tiling)) * l2,
                      1e6 * kMemoryFactor * (tiling.columns == 64 ? kNarrowTileMemoryFactor : 1) *
                          memory_bytes / environment.memory_bytes_per_second});

  double time = mainloop;
  time += tiling.large ? kLargeLaunch + (kPerTile * tiles) : kSmallLaunch * rounds;
  if (tiling.multicast != Multicast::none) time += kMulticast;
  if (tiling.splits > 1) time += kSplit + (kPerSplitSum * std::min(rows, m) * columns * resident);
  // Ping-pong hides every epilogue but the last.
  const bool cheap =
      shape.activation == HOTPLAN_ACTIVATION_NONE || shape.activation == HOTPLAN_ACTIVATION_RELU;
  const double per_cooperative_result = kPerCooperativeResult + (cheap ? 0 : kPerActivation);
  return time + (rows * columns *
                 (((cooperative ? kPerLastCooperativeResult : kPerLastResult) * resident) +
                  (cooperative ? (tiles - 1) * per_cooperative_result : 0)));
}

}  // namespace hotplan::cuda::gemm::hopper
