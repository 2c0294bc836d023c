// Attention for many queries, on the tensor cores of any GPU and within 99 KB of shared memory.
#include <algorithm>
#include <memory>
#include <vector>

#include "cuda/attention/algorithms.hpp"
#include "cuda/attention/flash/kernel.cuh"
#include "cuda/attention/split_policy.hpp"

namespace hotplan::cuda::attention {
namespace flash {
namespace {

struct Variant {
  /// `cost` is that of a product, in those of 16-bit operands.
  template <class Operands>
  static Variant of(float cost = 1) {
    static_assert(Operands::kBytes + kMaskBytes<Operands> <= 98 << 10);
    return {flash<Operands>,      {Operands::kRows, Operands::kColumns},
            Operands::kKeys,      Operands::kBytes,
            kMaskBytes<Operands>, cost};
  }

  SplitModel model(const Arguments& args, int multiprocessors) const {
    // Of one multiprocessor of an H100.
    constexpr float kFlopsPerMicrosecond = 2.8e6;
    const float flops =
        2.0F * shape.rows * (args.depth + std::min<std::int64_t>(args.value_depth, shape.columns));
    return {.slots = resident * multiprocessors,
            .busy_slots = std::min(resident, 2) * multiprocessors,
            .tiles = shape.tiles_of_sequence(args),
            .granule = keys,
            .job_keys = 1.5F * keys,
            .key_microseconds = flops * cost * resident / kFlopsPerMicrosecond};
  }

  void (*kernel)(Work);
  TileShape shape;
  int keys;
  int shared_bytes;
  int mask_bytes;
  float cost;
  int resident = 0;  ///< Blocks on one multiprocessor.
};

/// The second, if there is one, is for short sequences.
template <class Element>
std::vector<Variant> half_variants(std::int64_t depth, bool aligned) {
  using Mma = HalfMma<Element>;
  using Trimming = HalfMma<Element, true>;
  if (depth > 256) return {Variant::of<SlicedHeads<Trimming>>(1.5)};
  if (depth <= 64) {
    const Variant short_one = Variant::of<WholeHeads<Mma, 64, 1, 64, false>>();
    return {aligned ? Variant::of<WholeHeads<Mma, 64, 2, 64, true>>()
                    : Variant::of<WholeHeads<Trimming, 64, 2, 64, false>>(),
            short_one};
  }
  if (!aligned) {
    return {depth <= 128 ? Variant::of<WholeHeads<Trimming, 128, 2, 64, false>>()
                         : Variant::of<WholeHeads<Trimming, 256, 1, 48, false>>()};
  }
  if (depth <= 96) return {Variant::of<WholeHeads<Mma, 96, 2, 64, true>>()};
  if (depth <= 128) return {Variant::of<WholeHeads<Mma, 128, 2, 64, true>>()};
  return {depth <= 192 ? Variant::of<WholeHeads<Mma, 192, 1, 64, true>>()
                       : Variant::of<WholeHeads<Mma, 256, 1, 48, true>>()};
}

template <bool Exact>
Variant f32_variant(std::int64_t depth) {
  using Mma = Tf32Mma<Exact>;
  constexpr float kCost = Exact ? 6 : 3;
  if (depth <= 64) return Variant::of<WholeHeads<Mma, 64, 1, 64, false>>(kCost);
  return depth <= 128 ? Variant::of<WholeHeads<Mma, 128, 1, 32, false>>(kCost)
                      : Variant::of<SlicedHeads<Mma>>(kCost);
}

std::vector<Variant> variants_for(const sdk::Problem& problem) {
  const Arguments shape = read_shape(problem);
  const std::int64_t depth = std::max(shape.depth, shape.value_depth);
  std::vector<Variant> variants;
  if (shape.dtype == HOTPLAN_DTYPE_F32) {
    variants = {problem.option(HOTPLAN_ATTENTION_TF32) != 0 ? f32_variant<false>(depth)
                                                            : f32_variant<true>(depth)};
  } else {
    variants = with_16_bit_type(shape.dtype, [&]<class Element>(Element) {
      return half_variants<Element>(depth, shape.alignment == 16);
    });
  }
  for (Variant& variant : variants) {
    allow_shared_memory(variant.kernel, variant.shared_bytes + variant.mask_bytes);
    if (shape.mask_dtype != HOTPLAN_DTYPE_NONE) variant.shared_bytes += variant.mask_bytes;
    variant.resident = blocks_per_multiprocessor(variant.kernel, kThreads, variant.shared_bytes);
  }
  return variants;
}

class Plan final : public sdk::Plan {
 public:
  Plan(const Environment& environment, const sdk::Problem& problem)
      : environment_(environment),
        variants_(variants_for(problem)),
        passes_(read_shape(problem), environment.multiprocessors,
                workspace_for(problem, environment.multiprocessors)),
        aligned_(row_alignment(problem) == 16),
        built_to_decode_(decodes(problem)),
        pdl_(supports_pdl(variants_.front().kernel)) {}

  std::uint64_t workspace_bytes() const override { return passes_.workspace_bytes(); }

  std::optional<std::int32_t> grade_for(const sdk::Problem& problem,
                                        std::int32_t grade) const override {
    if (aligned_ != (row_alignment(problem) == 16)) return std::nullopt;
    return suits(passes_, built_to_decode_, problem, environment_.multiprocessors)
               ? grade
               : HOTPLAN_GRADE_FALLBACK;
  }

  void run(const sdk::Launch& launch) const override {
    Arguments args = read_arguments(launch);
    const Variant& variant = variant_for(args);
    const SplitModel model = variant.model(args, environment_.multiprocessors);
    const Schedule schedule = passes_.before(args, model, launch);
    const TileOrder order(args, schedule, variant.shape, environment_.l2_bytes);
    launch_kernel(variant.kernel, order.grid(args, schedule, model.slots), kThreads,
                  launch.stream(), {args, schedule, order}, variant.shared_bytes,
                  {.pdl = pdl_ && schedule.tile_counter != nullptr});
    passes_.after(args, schedule, launch);
  }

 private:
  const Variant& variant_for(const Arguments& args) const {
    return args.rows() <= variants_.back().shape.rows ? variants_.back() : variants_.front();
  }

  Environment environment_;
  std::vector<Variant> variants_;
  Passes passes_;
  bool aligned_;
  bool built_to_decode_;
  bool pdl_;
};

const char* refusal(const Environment& /*environment*/, const sdk::Problem& problem) {
  return tensor_core_refusal(problem);
}

sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& /*problem*/) {
  return sdk::adequate();
}

std::unique_ptr<sdk::Plan> build(const Environment& environment, const sdk::BuildRequest& request) {
  return std::make_unique<Plan>(environment, request.problem);
}

}  // namespace
}  // namespace flash

const Algorithm kFlash{HOTPLAN_OP_ATTENTION, "flash",      HOTPLAN_REACH_FAMILY,
                       flash::judge,         flash::build, &support::kAttentionWithSoftmaxOptions,
                       flash::refusal};

}  // namespace hotplan::cuda::attention
