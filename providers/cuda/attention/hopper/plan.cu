// Attention on Hopper's warpgroup products and bulk copies.
#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "cuda/attention/hopper/variant.cuh"

namespace hotplan::cuda::attention {
namespace hopper {
namespace {

/// More rows make better use of the tensor cores, and fewer spread a small problem further. The
/// times are microseconds on an H200.
template <class Element>
std::vector<Variant> variants_for(std::int64_t depth) {
  if (depth <= 64) {
    return {Variant::of<Shape<Element, 64, 1, 128>>(0.85),
            Variant::of<Shape<Element, 64, 2, 128>>(1.10),
            Variant::of<Shape<Element, 64, 3, 128>>(1.40)};
  }
  if (depth <= 128) {
    return {Variant::of<Shape<Element, 128, 1, 128>>(1.08),
            Variant::of<Shape<Element, 128, 2, 128>>(1.52),
            Variant::of<Shape<Element, 128, 3, 80>>(1.33)};
  }
  return {Variant::of<Shape<Element, 256, 2, 80>>(1.8)};
}

class Plan final : public sdk::Plan {
 public:
  Plan(const Environment& environment, const sdk::Problem& problem)
      : environment_(environment), built_to_decode_(decodes(problem)) {
    const std::int64_t depth =
        std::max(problem.size(HOTPLAN_ATTENTION_D_QK), problem.size(HOTPLAN_ATTENTION_D_V));
    variants_ = problem.operand(HOTPLAN_ATTENTION_Q).dtype == HOTPLAN_DTYPE_F16
                    ? variants_for<__half>(depth)
                    : variants_for<__nv_bfloat16>(depth);
    for (const Variant& variant : variants_) {
      allow_shared_memory(variant.kernel, variant.shared_bytes);
    }
    overlaps_ = can_overlap_previous(variants_.front().kernel);
  }

  bool accepts(const sdk::Problem& problem) const override {
    return fits_32_bits(problem) && has_tensor_maps(problem) &&
           (built_to_decode_ || !decodes(problem));
  }

  void run(const sdk::Launch& launch) const override {
    const Arguments args = with_boxed_teams(read_arguments(launch));
    const Variant fastest = std::ranges::min(variants_, {}, [&](const Variant& variant) {
      return variant.time(args, environment_.multiprocessors);
    });
    fastest.launch(launch.problem(), args, environment_, launch.stream(), overlaps_);
  }

 private:
  Environment environment_;
  bool built_to_decode_;
  std::vector<Variant> variants_;
  bool overlaps_;
};

sdk::Verdict judge(const Environment& environment, const sdk::Problem& problem) {
  if (environment.compute_capability != 90) return sdk::decline("it needs compute capability 9.0");
  if (problem.has(HOTPLAN_ATTENTION_MASK)) return sdk::decline("it takes no mask");
  if (std::string refusal = tensor_core_refusal(problem); !refusal.empty()) {
    return sdk::decline(std::move(refusal));
  }
  if (!has_tensor_maps(problem)) {
    return sdk::decline("a stride is negative or from 2^40 bytes, or q or a length is broadcast");
  }
  // Where it has been measured to be at least as fast as cuDNN.
  constexpr std::array kFastDepths{64, 96, 128, 256};
  const std::int64_t depth = problem.size(HOTPLAN_ATTENTION_D_QK);
  const bool fast =
      depth == problem.size(HOTPLAN_ATTENTION_D_V) && std::ranges::count(kFastDepths, depth) != 0;
  return fast ? sdk::preferred() : sdk::adequate();
}

std::unique_ptr<sdk::Plan> build(const Environment& environment, const sdk::BuildRequest& request) {
  return std::make_unique<Plan>(environment, request.problem);
}

}  // namespace
}  // namespace hopper

const Algorithm kHopper{HOTPLAN_OP_ATTENTION, "hopper", HOTPLAN_REACH_FAMILY, hopper::judge,
                        hopper::build};

}  // namespace hotplan::cuda::attention
