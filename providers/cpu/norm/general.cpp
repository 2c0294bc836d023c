// Runs every layer_norm and rms_norm. A thread takes a group of rows that stays in its cache,
// measures each row, and then writes them.
#include <hotplan/ops/norm.h>

#include <algorithm>
#include <cmath>

#include "common/device_table.hpp"
#include "cpu/moments.hpp"
#include "cpu/norm/algorithms.hpp"
#include "cpu/runs.hpp"
#include "cpu/threads.hpp"

namespace hotplan::cpu::norm {
namespace {

constexpr std::int64_t kGroupElements = 16384;
constexpr std::int64_t kFewestRows = 4;
constexpr std::int64_t kMostRows = 64;
/// Weights and biases are widened this many at a time, once for a whole group.
constexpr std::int64_t kColumns = 2048;
static_assert(kColumns % kLargestPacket == 0);

template <class T>
class Rows {
 public:
  Rows(const sdk::Launch& launch, std::uint32_t slot)
      : data_(launch.buffer<T>(slot)), layout_(&launch.problem().operand(slot)) {}

  Run<T> operator[](std::int64_t row) const {
    const int last = layout_->rank - 1;
    return {data_ + offset_of(*layout_, last, row), layout_->strides[last]};
  }

 private:
  T* data_;
  const hotplan_layout* layout_;
};

/// Where x + residual lies between the two passes. Without a sum_out, it waits in out.
std::uint32_t slot_of_sum(const sdk::Problem& problem) {
  if (!problem.has(HOTPLAN_NORM_RESIDUAL)) return HOTPLAN_NORM_X;
  return problem.has(HOTPLAN_NORM_SUM_OUT) ? HOTPLAN_NORM_SUM_OUT : HOTPLAN_NORM_OUT;
}

template <class T>
class Call {
 public:
  explicit Call(const sdk::Launch& launch)
      : launch_(launch),
        width_(launch.problem().size(HOTPLAN_NORM_WIDTH)),
        sum_(launch, slot_of_sum(launch.problem())),
        out_(launch, HOTPLAN_NORM_OUT),
        weight_(vector_operand(launch, HOTPLAN_NORM_WEIGHT)),
        bias_(vector_operand(launch, HOTPLAN_NORM_BIAS)) {}

  void run() const {
    const hotplan_layout& out = launch_.problem().operand(HOTPLAN_NORM_OUT);
    std::int64_t rows = 1;
    for (int dim = 0; dim + 1 < out.rank; ++dim) rows *= out.sizes[dim];
    const std::int64_t group = std::clamp(ceil_div(kGroupElements, width_), kFewestRows, kMostRows);
    const double cost = kElementCost * static_cast<double>(rows * width_);
    parallel_for(ceil_div(rows, group), cost, [&](std::int64_t index) {
      with_packets<T>([&]<class P>(P /*packets*/) {
        const std::int64_t first = index * group;
        const std::int64_t count = std::min(group, rows - first);
        Standardizer standardizers[kMostRows];
        for (std::int64_t row = 0; row < count; ++row) {
          standardizers[row] = measure<P>(first + row);
        }
        write<P>(first, count, standardizers);
      });
    });
  }

 private:
  template <class P>
  Standardizer measure(std::int64_t row) const {
    const sdk::Problem problem = launch_.problem();
    if (problem.has(HOTPLAN_NORM_RESIDUAL)) {
      compute_run<P>(
          sum_[row], width_, [](auto x, auto residual) { return x + residual; },
          Rows<T>(launch_, HOTPLAN_NORM_X)[row], Rows<T>(launch_, HOTPLAN_NORM_RESIDUAL)[row]);
    }
    const Moments moments = moments_of<P>(sum_[row], width_, problem.op() == HOTPLAN_OP_LAYER_NORM);
    const double variance = moments.squares / moments.count;
    return Standardizer::of(moments.mean,
                            1 / std::sqrt(variance + launch_.scalar(HOTPLAN_NORM_EPSILON)));
  }

  template <class P>
  void write(std::int64_t first_row, std::int64_t rows, const Standardizer* standardizers) const {
    alignas(64) float weight_buffer[kColumns];
    alignas(64) float bias_buffer[kColumns];
    if (!weight_.present()) std::fill_n(weight_buffer, std::min(kColumns, width_ + P::kSize), 1.F);
    for (std::int64_t first = 0; first < width_; first += kColumns) {
      const std::int64_t count = std::min(kColumns, width_ - first);
      const Factors weights = weight_.present()
                                  ? factors_of<P>(weight_, first, count, weight_buffer)
                                  : Factors{weight_buffer};
      const Factors biases =
          bias_.present() ? factors_of<P>(bias_, first, count, bias_buffer) : Factors{};
      for (std::int64_t row = 0; row < rows; ++row) {
        const Standardizer standardize = standardizers[row];
        const auto scaled = [=](auto s, auto weight) { return standardize(s) * weight; };
        const auto biased = [=](auto s, auto weight, auto bias) {
          return scaled(s, weight) + bias;
        };
        const Run<T> out = out_[first_row + row].from(first);
        const Run<T> sum = sum_[first_row + row].from(first);
        if (bias_.present()) {
          compute_run<P>(out, count, biased, sum, weights, biases);
        } else {
          compute_run<P>(out, count, scaled, sum, weights);
        }
      }
    }
  }

  sdk::Launch launch_;
  std::int64_t width_;
  Rows<T> sum_;
  Rows<T> out_;
  Matrix weight_;
  Matrix bias_;
};

class GeneralPlan final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }

  void run(const sdk::Launch& launch) const override {
    with_element_type<float>(launch.problem().operand(HOTPLAN_NORM_X).dtype,
                             [&]<class T>(T /*type*/) { Call<T>(launch).run(); });
  }
};

constexpr Algorithm general(const sdk::Support& support) {
  return {support.op,       device_table::kGeneralCandidate, HOTPLAN_REACH_FAMILY,
          always_preferred, build_stateless<GeneralPlan>,    &support};
}

}  // namespace

constinit const Algorithm kLayer = general(support::kLayerNorm);
constinit const Algorithm kRms = general(support::kRmsNorm);

}  // namespace hotplan::cpu::norm
