// Runs every batch_norm, a block of channels at a time. The sizes alone decide how a block's
// positions are split, so the sums do not depend on the threads.
#include <hotplan/ops/batch_norm.h>

#include <algorithm>
#include <cmath>

#include "common/device_table.hpp"
#include "cpu/batch_norm/algorithms.hpp"
#include "cpu/batch_norm/kernels.hpp"
#include "cpu/thread_buffer.hpp"
#include "cpu/threads.hpp"

namespace hotplan::cpu::batch_norm {
namespace {

/// Along positions, a block has enough channels to read about this many neighbouring elements.
constexpr std::int64_t kNeighbours = 4096;
constexpr std::int64_t kTileElements = 32768;
/// The partial moments of a block.
constexpr std::int64_t kMostPartials = 2048;

class Call {
 public:
  explicit Call(const sdk::Launch& launch)
      : launch_(launch),
        kernels_(launch),
        training_(launch.problem().option(HOTPLAN_BATCH_NORM_TRAINING) != 0) {}

  void run() const {
    const std::int64_t channels = launch_.problem().size(HOTPLAN_BATCH_NORM_CHANNELS);
    std::int64_t block = training_ ? kMostTrainedChannels : kMostChannels;
    if (!kernels_.across_channels()) {
      block = std::min(block, ceil_div(kNeighbours, kernels_.positions().longest_stretch()));
    }
    const std::int64_t blocks = ceil_div(channels, block);
    // Threads share out the blocks if that keeps them all busy, and else each block's parts.
    const std::int64_t threads = available_threads();
    const bool by_block = blocks >= 8 * threads || (blocks % threads == 0 && channels % block == 0);
    parallel_for(blocks, by_block ? cost_of(channels) : 0, [&](std::int64_t index) {
      run_block(index * block, std::min(block, channels - index * block));
    });
  }

 private:
  double cost_of(std::int64_t channels) const {
    return kElementCost * static_cast<double>(channels * kernels_.positions().count());
  }

  std::int64_t parts_of(std::int64_t channels) const {
    return ceil_div(channels * kernels_.positions().count(), kTileElements);
  }

  void load(std::uint32_t slot, std::int64_t first, std::int64_t count, float* values) const {
    load_block(vector_operand(launch_, slot).from(0, first), {1, count}, values);
  }

  void run_block(std::int64_t first, std::int64_t channels) const {
    Coefficients coefficients;
    float* const weights = coefficients.scale;
    float* const biases = coefficients.shift;
    std::fill_n(weights, channels, 1.F);
    std::fill_n(biases, channels, 0.F);
    const sdk::Problem problem = launch_.problem();
    if (problem.has(HOTPLAN_BATCH_NORM_WEIGHT)) {
      load(HOTPLAN_BATCH_NORM_WEIGHT, first, channels, weights);
    }
    if (problem.has(HOTPLAN_BATCH_NORM_BIAS))
      load(HOTPLAN_BATCH_NORM_BIAS, first, channels, biases);
    if (training_) {
      fold_in_batch(first, channels, coefficients);
    } else {
      fold_in_running(first, channels, coefficients);
    }
    kernels_.arrange(channels, coefficients);
    const std::int64_t parts = parts_of(channels);
    parallel_for(parts, cost_of(channels), [&](std::int64_t part) {
      kernels_.normalize({first, channels, kernels_.positions().share(part, parts)}, coefficients);
    });
  }

  /// `coefficients` has the channel's weight and bias so far.
  void fold_in(double mean, double variance, std::int64_t i, Coefficients& coefficients) const {
    const double deviation = std::sqrt(variance + launch_.scalar(HOTPLAN_BATCH_NORM_EPSILON));
    const auto standardizer = Standardizer::of(mean, coefficients.scale[i] / deviation);
    coefficients.centre[i] = standardizer.centre;
    coefficients.scale[i] = standardizer.scale;
    // An infinite scale must not turn a correction of 0 into NaN.
    if (standardizer.centre != mean) coefficients.shift[i] += standardizer.shift;
  }

  void fold_in_running(std::int64_t first, std::int64_t channels,
                       Coefficients& coefficients) const {
    float variances[kMostChannels];
    load(HOTPLAN_BATCH_NORM_RUNNING_MEAN, first, channels, coefficients.centre);
    load(HOTPLAN_BATCH_NORM_RUNNING_VAR, first, channels, variances);
    for (std::int64_t i = 0; i < channels; ++i) {
      fold_in(coefficients.centre[i], variances[i], i, coefficients);
    }
  }

  void fold_in_batch(std::int64_t first, std::int64_t channels, Coefficients& coefficients) const {
    const ThreadBuffer buffer;
    auto* const moments = buffer.as<Moments, kMostPartials>();
    const std::int64_t parts = std::min(parts_of(channels), kMostPartials / channels);
    parallel_for(parts, cost_of(channels), [&](std::int64_t part) {
      // Apart from the others until it is done, since neighbouring parts share cache lines.
      Moments own[kMostTrainedChannels];
      kernels_.measure({first, channels, kernels_.positions().share(part, parts)}, own);
      std::copy_n(own, channels, &moments[part * channels]);
    });
    for (std::int64_t i = 0; i < channels; ++i) {
      for (std::int64_t part = 1; part < parts; ++part) {
        moments[i].merge(moments[part * channels + i]);
      }
      fold_in(moments[i].mean, moments[i].squares / moments[i].count, i, coefficients);
    }
    update(HOTPLAN_BATCH_NORM_RUNNING_MEAN, first, channels,
           [&](std::int64_t i) { return moments[i].mean; });
    update(HOTPLAN_BATCH_NORM_RUNNING_VAR, first, channels,
           [&](std::int64_t i) { return moments[i].squares / (moments[i].count - 1); });
  }

  template <class OfBatch>
  void update(std::uint32_t slot, std::int64_t first, std::int64_t channels,
              const OfBatch& of_batch) const {
    const double momentum = launch_.scalar(HOTPLAN_BATCH_NORM_MOMENTUM);
    float running[kMostTrainedChannels];
    load(slot, first, channels, running);
    for (std::int64_t i = 0; i < channels; ++i) {
      running[i] = static_cast<float>((1 - momentum) * running[i] + momentum * of_batch(i));
    }
    store_block(running, {1, channels}, vector_operand(launch_, slot).from(0, first));
  }

  sdk::Launch launch_;
  Kernels kernels_;
  bool training_;
};

class GeneralPlan final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }
  void run(const sdk::Launch& launch) const override { Call(launch).run(); }
};

}  // namespace

constinit const Algorithm kGeneral{HOTPLAN_OP_BATCH_NORM,        device_table::kGeneralCandidate,
                                   HOTPLAN_REACH_FAMILY,         always_preferred,
                                   build_stateless<GeneralPlan>, &support::kBatchNorm};

}  // namespace hotplan::cpu::batch_norm
