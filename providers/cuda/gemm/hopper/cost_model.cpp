#include "cuda/gemm/hopper/cost_model.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace hotplan::cuda::gemm::hopper {
namespace {

// The constants are in microseconds. They were fitted on an H200, to the times of the plausible
// tilings at 350 shapes; the choice is then 1.4% slower than the best, on average.

/// Of a step on one panel of b.
struct PanelCost {
  double per_row;
  double fixed;
  double unhidden;  ///< More, if no other warpgroup fills the pauses.
};

constexpr PanelCost k16Bit{0.00102, 0, 0};
constexpr PanelCost kFloat8Weights{0.00167, 0.19, 0.0715};
constexpr PanelCost kFloat8{0.00143, 0.0144, 0.0793};
constexpr double kSmallKernelFactor = 1.1;
constexpr double kTallPanelFactor = 1.37;

// What else limits the mainloop.
constexpr double kShortestStep = 0.0986;
constexpr double kLoadLatency = 0.812;
constexpr double kPerMissingLine = 0.006;
constexpr double kPerByteOfMultiprocessor = 4.51e-6;
constexpr double kPerByteFromMemory = 7.44e-6;
constexpr double kPerByteOfL2 = 4.64e-8;
constexpr double kPerByteOfSharedLine = 1.02e-7;
constexpr double kMemoryFactor = 1.09;

// What comes before and after it.
constexpr double kSmallLaunch = 3.04;
constexpr double kPerResidentBlock = 0.0807;
constexpr double kLargeLaunch = 4.11;
constexpr double kPerTile = 0.937;
constexpr double kMulticast = 0.576;
constexpr double kSplit = 0.205;
constexpr double kPerSplit = 0.169;
constexpr double kPerSplitSum = 1.34e-4;
constexpr double kPerLastResult = 9.37e-6;
constexpr double kPerLastCooperativeResult = 2.1e-5;
constexpr double kPerCooperativeResult = 1.32e-4;
constexpr double kPerActivation = 7e-5;

/// The limits overlap, but never fully. This is their 4-norm.
double smooth_maximum(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += time * time * time * time;
  return std::sqrt(std::sqrt(sum));
}

std::int64_t blocks_of(const Shape& shape, const Tiling& tiling) {
  return tiles_along(shape.width(), std::int64_t{tiling.columns} * tiling.blocks_across()) *
         tiles_along(shape.m, std::int64_t{tiling.rows} * tiling.blocks_down()) * shape.batch *
         tiling.cluster_blocks();
}

/// The share of the busiest multiprocessor.
struct Load {
  double tiles;
  double resident;  ///< Of those, at a time.
  double rounds;
};

double panel_microseconds(const Shape& shape, const Tiling& tiling, const Load& load) {
  const PanelCost& float8 = shape.a_dtype == shape.b_dtype ? kFloat8 : kFloat8Weights;
  const PanelCost& cost = shape.b_dtype == HOTPLAN_DTYPE_F8_E4M3 ? float8 : k16Bit;
  // Below 64 rows, WGMMA waits for b to come from shared memory.
  double time = std::max(2 * tiling.rows, tiling.rows + 64) * cost.per_row / 2;
  if (!tiling.large) time *= kSmallKernelFactor * (tiling.rows > 64 ? kTallPanelFactor : 1);
  const bool alone = tiling.large ? tiling.columns == 128 : load.resident == 1;
  return time + cost.fixed + (alone ? cost.unhidden : 0);
}

/// The more blocks read a line of L2 at once, the less each pays for it.
double per_byte_of_l2(double readers, bool multicast) {
  return kPerByteOfL2 + (multicast ? 0 : kPerByteOfSharedLine / readers);
}

double mainloop_microseconds(const Shape& shape, const Environment& environment,
                             const Tiling& tiling, const Load& load) {
  const double a_size = sdk::element_size(shape.a_dtype);
  const double b_size = sdk::element_size(shape.b_dtype);
  const auto m = static_cast<double>(shape.m);
  const auto k = static_cast<double>(shape.k);
  const auto width = static_cast<double>(shape.width());
  const double across = std::ceil(width / tiling.columns);
  const double down = std::ceil(m / tiling.rows);
  const double steps = std::ceil(std::ceil(k * b_size / 128) / tiling.splits);
  const SharedLayout layout(shape, tiling, tiling.large && load.tiles > 1);
  const double b_bytes = tiling.columns * 128;
  const double a_bytes = (layout.stage_bytes - b_bytes) * std::min(1.0, m / tiling.rows);

  const double l2 = (a_bytes * per_byte_of_l2(across, tiling.multicast == Multicast::a)) +
                    (b_bytes * per_byte_of_l2(down, tiling.multicast == Multicast::b));
  const double arrival =
      (layout.stage_bytes * kPerByteOfMultiprocessor) + (b_bytes * kPerByteFromMemory / down);
  const double memory_bytes = static_cast<double>(shape.batch) *
                              ((width * k * b_size) + (m * k * a_size) + (m * width * 2));
  return smooth_maximum(
      {steps * load.tiles * tiling.columns / 64 * panel_microseconds(shape, tiling, load),
       steps * load.rounds * std::max(kShortestStep, kLoadLatency / layout.stages),
       steps * ((across * tiling.columns) - width) * kPerMissingLine, steps * load.tiles * arrival,
       steps * static_cast<double>(blocks_of(shape, tiling)) * l2,
       1e6 * kMemoryFactor * memory_bytes / environment.memory_bytes_per_second});
}

double epilogue_microseconds(const Shape& shape, const Tiling& tiling, const Load& load) {
  const bool cheap =
      shape.activation == HOTPLAN_ACTIVATION_NONE || shape.activation == HOTPLAN_ACTIVATION_RELU;
  const double activation = cheap ? 0 : kPerActivation / tiling.splits / (shape.gated ? 2 : 1);
  // Ping-pong hides every epilogue but the last.
  const double per_result = tiling.columns == 256 ? kPerLastCooperativeResult +
                                                        ((load.tiles - 1) * kPerCooperativeResult) +
                                                        (load.tiles * activation)
                                                  : load.resident * (kPerLastResult + activation);
  const double time = tiling.rows * tiling.columns * per_result;
  if (tiling.splits == 1) return time;
  const auto rows = static_cast<double>(std::min<std::int64_t>(tiling.rows, shape.m));
  return time + kSplit + (kPerSplit * tiling.splits) +
         (kPerSplitSum * rows * tiling.columns * load.resident);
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
  const auto tiles = static_cast<double>(tiles_per_multiprocessor(shape, environment, tiling));
  const double resident = tiling.large ? 1 : std::min<double>(tiles, kMostResident);
  const Load load{tiles, resident, std::ceil(tiles / resident)};
  const double start = tiling.large
                           ? kLargeLaunch + (kPerTile * tiles)
                           : (kSmallLaunch * load.rounds) + (kPerResidentBlock * (resident - 1));
  return start + (tiling.multicast == Multicast::none ? 0 : kMulticast) +
         mainloop_microseconds(shape, environment, tiling, load) +
         epilogue_microseconds(shape, tiling, load);
}

}  // namespace hotplan::cuda::gemm::hopper
