// An f32 rms_norm and a trivial attention on the CPU, written with the SDK alone. The provider
// states ABI version STATED_VERSION.
#include <hotplan/ops/attention.h>
#include <hotplan/ops/norm.h>
#include <hotplan/sdk/algorithm.hpp>
#include <hotplan/sdk/scalar.hpp>

#include <algorithm>
#include <array>
#include <cmath>

namespace {

namespace sdk = hotplan::sdk;

struct Environment {};

sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& problem) {
  const hotplan_layout& x = problem.operand(HOTPLAN_NORM_X);
  if (x.dtype != HOTPLAN_DTYPE_F32) return sdk::decline("x is not f32");
  if (x.rank != 2) return sdk::decline("the rows do not fold into one dimension");
  return sdk::preferred();
}

class RmsNorm final : public sdk::Plan {
 public:
  explicit RmsNorm(const sdk::Problem& problem) : epsilon_(problem, HOTPLAN_NORM_EPSILON) {
    if (STATED_VERSION < HOTPLAN_ABI_RUNTIME_SCALARS && !epsilon_.constant()) {
      throw std::logic_error("a provider of version 1 was given a runtime scalar");
    }
  }

  bool accepts(const sdk::Problem& problem) const override {
    return judge({}, problem).refusal.empty();
  }

  void run(const sdk::Launch& launch) const override {
    for (std::int64_t row = 0; row < launch.problem().size(HOTPLAN_NORM_ROWS); ++row) {
      run_row(launch, row);
    }
  }

 private:
  void run_row(const sdk::Launch& launch, std::int64_t row) const {
    const sdk::Problem problem = launch.problem();
    const std::int64_t width = problem.size(HOTPLAN_NORM_WIDTH);
    const auto at = [&](std::uint32_t slot, std::int64_t i) -> float& {
      const hotplan_layout& layout = problem.operand(slot);
      const std::int64_t start = layout.rank == 2 ? row * layout.strides[0] : 0;
      return launch.buffer<float>(slot)[start + i * layout.strides[layout.rank - 1]];
    };
    const auto sum_at = [&](std::int64_t i) {
      const bool added = problem.has(HOTPLAN_NORM_RESIDUAL);
      return at(HOTPLAN_NORM_X, i) + (added ? at(HOTPLAN_NORM_RESIDUAL, i) : 0);
    };
    double squares = 0;
    for (std::int64_t i = 0; i < width; ++i) squares += std::pow(sum_at(i), 2);
    const double root = std::sqrt(squares / static_cast<double>(width) + epsilon_.value(launch));
    for (std::int64_t i = 0; i < width; ++i) {
      const float sum = sum_at(i);
      const float weight = problem.has(HOTPLAN_NORM_WEIGHT) ? at(HOTPLAN_NORM_WEIGHT, i) : 1;
      if (problem.has(HOTPLAN_NORM_SUM_OUT)) at(HOTPLAN_NORM_SUM_OUT, i) = sum;
      at(HOTPLAN_NORM_OUT, i) = static_cast<float>(sum / root * weight);
    }
  }

  sdk::Scalar<float> epsilon_;
};

std::unique_ptr<sdk::Plan> build(const Environment& /*environment*/,
                                 const sdk::BuildRequest& request) {
  return std::make_unique<RmsNorm>(request.problem);
}

constexpr sdk::Algorithm<Environment> kPlain{HOTPLAN_OP_RMS_NORM, "plain", HOTPLAN_REACH_FAMILY,
                                             judge, build};

/// With one key, the result is its value.
class OneKey final : public sdk::Plan {
 public:
  void run(const sdk::Launch& launch) const override {
    *launch.buffer<float>(HOTPLAN_ATTENTION_OUT) = *launch.buffer<float>(HOTPLAN_ATTENTION_V);
  }
};

constexpr sdk::Algorithm<Environment> kOneKey{
    HOTPLAN_OP_ATTENTION, "one_key", HOTPLAN_REACH_EXACT,
    [](const Environment& /*environment*/, const sdk::Problem& problem) {
      if (problem.option(HOTPLAN_ATTENTION_TF32) != 0) return sdk::decline("an unknown option");
      for (const int slot : {HOTPLAN_ATTENTION_V, HOTPLAN_ATTENTION_OUT}) {
        const hotplan_layout& layout = problem.operand(slot);
        if (layout.dtype != HOTPLAN_DTYPE_F32 || std::count(layout.sizes, layout.sizes + 4, 1) != 4)
          return sdk::decline("v and out are not one f32 each");
      }
      return sdk::preferred();
    },
    [](const Environment& /*environment*/, const sdk::BuildRequest& /*request*/)
        -> std::unique_ptr<sdk::Plan> { return std::make_unique<OneKey>(); }};
constexpr std::array kAlgorithms{&kPlain, &kOneKey};
constexpr hotplan_op_support kRmsNorm =
    sdk::op_support(HOTPLAN_OP_RMS_NORM, sdk::first_slots(HOTPLAN_NORM_OUT + 1), 0,
                    HOTPLAN_SLOT(HOTPLAN_NORM_EPSILON));
constexpr hotplan_op_support kAttention =
    sdk::op_support(HOTPLAN_OP_ATTENTION,
                    HOTPLAN_SLOT(HOTPLAN_ATTENTION_Q) | HOTPLAN_SLOT(HOTPLAN_ATTENTION_K) |
                        HOTPLAN_SLOT(HOTPLAN_ATTENTION_V) | HOTPLAN_SLOT(HOTPLAN_ATTENTION_OUT),
                    0, HOTPLAN_SLOT(HOTPLAN_ATTENTION_SCALE));
constexpr std::array kOps{&kRmsNorm, &kAttention};

class Provider final : public sdk::TableProvider<Environment> {
 public:
  explicit Provider(int /*device_index*/) : TableProvider("1.0", {}, kAlgorithms) {}
};

}  // namespace

const hotplan_provider* hotplan_provider_entry(std::uint32_t /*host_abi_version*/,
                                               hotplan_message* /*message*/) {
  static const hotplan_provider table = sdk::with_abi_version(
      sdk::make_provider<Provider>(PROVIDER_NAME, "cpu", kOps), STATED_VERSION);
  return &table;
}
