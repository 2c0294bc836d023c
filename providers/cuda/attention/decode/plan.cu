// Attention on tensor cores for a few queries, where reading K and V is all that counts. The keys
// are split over enough blocks to fill the GPU.
#include <algorithm>
#include <memory>
#include <string>

#include "cuda/attention/algorithms.hpp"
#include "cuda/attention/decode/kernel.cuh"
#include "cuda/attention/passes.hpp"

namespace hotplan::cuda::attention {
namespace decode {
namespace {

struct Variant {
  template <class Element, int Depth>
  static Variant of() {
    return {decode<Element, Depth>, Depth, kKeysOfStage<Element, Depth>};
  }

  int shared_bytes(const Arguments& args, std::int64_t rows, int stages) const {
    const int mask_bytes =
        args.mask_dtype == HOTPLAN_DTYPE_NONE
            ? 0
            : row_warps_for(rows) * MaskBuffer::bytes(keys * args.mask_element_bytes);
    return std::max(stages * (kStageBytes + mask_bytes), kRows * PartialRows::row_bytes(depth));
  }

  void (*kernel)(Work);
  int depth;
  int keys;  ///< Of a stage.
};

Variant variant_for(const Arguments& shape) {
  const std::int64_t depth = std::max(shape.depth, shape.value_depth);
  return with_type_up_to_f32(shape.dtype, [&]<class Element>(Element) {
    if constexpr (sizeof(Element) == 2) {
      if (depth > 128) return Variant::of<Element, 256>();
    }
    return depth <= 64 ? Variant::of<Element, 64>() : Variant::of<Element, 128>();
  });
}

std::int64_t most_rows(const Arguments& shape) {
  return std::min<std::int64_t>(kRows, shape.group_size * kMostDecodeQueries);
}

/// What is left beside the kernel's own variables.
int shared_limit(const Environment& environment) {
  return environment.shared_bytes_per_block - 128;
}

/// Two blocks to a multiprocessor come before a third stage.
int stages_for(const Environment& environment, const Variant& variant, const Arguments& args) {
  constexpr int kReservedForBlock = 1024;
  return 2 * variant.shared_bytes(args, args.rows(), kMostStages) + kReservedForBlock <=
                 shared_limit(environment)
             ? kMostStages
             : 2;
}

/// Whether unsplit jobs draw all of the memory's bandwidth, each from a multiprocessor of its own.
bool lone_blocks_suffice(const Environment& environment, const Arguments& args) {
  constexpr double kPeakBytesPerSecondOfBlock = 44e9;
  constexpr int kLeastKeys = 1024;
  const std::int64_t blocks = args.batch * args.groups;
  // With more rows, or in f32, the tensor cores set a block's pace.
  return args.rows() <= 16 && args.dtype != HOTPLAN_DTYPE_F32 && !args.ragged() &&
         longest_key_range(args) > kLeastKeys && blocks <= environment.multiprocessors &&
         blocks * kPeakBytesPerSecondOfBlock >= environment.memory_bytes_per_second;
}

class Plan final : public sdk::Plan {
 public:
  Plan(const Environment& environment, const sdk::Problem& problem, const Arguments& shape)
      : environment_(environment),
        variant_(variant_for(shape)),
        most_resident_(load(environment, variant_)),
        passes_(shape, environment.multiprocessors, workspace_for(problem, shape)),
        pdl_(supports_pdl(variant_.kernel)) {}

  std::uint64_t workspace_bytes() const override { return passes_.workspace_bytes(); }

  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }

  void run(const sdk::Launch& launch) const override {
    // Of an H100. Other GPUs are slower, and would gain a little more from splitting.
    constexpr float kBytesPerMicrosecond = 3e6;
    Arguments args = read_arguments(launch);
    // More blocks then fit a multiprocessor, and hide each other's starts.
    const int stages = args.keys <= variant_.keys ? 1 : stages_for(environment_, variant_, args);
    const int shared_bytes = variant_.shared_bytes(args, args.rows(), stages);
    const int slots =
        environment_.multiprocessors *
        std::clamp(environment_.shared_bytes_per_block / shared_bytes, 1, most_resident_);
    const TileShape shape{kRows, variant_.depth};
    const float key_bytes = (args.depth + args.value_depth) * sdk::element_size(args.dtype);
    const bool lone = lone_blocks_suffice(environment_, args);
    const SplitModel model{
        .slots = slots,
        .busy_slots = lone ? 1 : std::min(slots, environment_.multiprocessors * 3 / 2),
        .tiles = shape.tiles_of_sequence(args),
        .granule = 16,
        .job_keys = static_cast<float>(variant_.keys),
        .key_microseconds = slots * key_bytes / kBytesPerMicrosecond};
    const Schedule schedule = passes_.before(args, model, launch);
    const TileOrder order(args, schedule, shape, 0);
    // Blocks that start early share the multiprocessors that the previous kernel has left free.
    launch_kernel(variant_.kernel, order.grid(args, schedule, slots), kThreads, launch.stream(),
                  {args, schedule, order, stages}, shared_bytes, {.pdl = pdl_ && !lone});
    passes_.after(args, schedule, launch);
  }

 private:
  /// Returns how many blocks the registers of a multiprocessor hold.
  static int load(const Environment& environment, const Variant& variant) {
    allow_shared_memory(variant.kernel, shared_limit(environment));
    return blocks_per_multiprocessor(variant.kernel, kThreads, 0);
  }

  std::int64_t workspace_for(const sdk::Problem& problem, const Arguments& shape) const {
    const std::int64_t one_wave = 2 * environment_.multiprocessors * most_rows(shape) *
                                  PartialRows::row_bytes(static_cast<int>(shape.value_depth));
    return std::min(workspace_allowance(problem), shape.ragged() ? kMostWorkspaceBytes : one_wave);
  }

  Environment environment_;
  Variant variant_;
  int most_resident_;
  Passes passes_;
  bool pdl_;
};

const char* refusal(const Environment& environment, const sdk::Problem& problem) {
  static_assert(kMostDecodeQueries == 16);
  if (problem.size(HOTPLAN_ATTENTION_S_Q) > kMostDecodeQueries)
    return "it takes at most 16 queries";
  if (!fits_decode_kernel(problem)) return "a head takes more than 512 bytes";
  if (const char* const reason = tensor_core_refusal(problem)) return reason;
  const Arguments shape = read_shape(problem);
  return variant_for(shape).shared_bytes(shape, most_rows(shape), 2) > shared_limit(environment)
             ? "the mask does not fit this GPU's shared memory"
             : nullptr;
}

sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& /*problem*/) {
  return sdk::preferred();
}

std::unique_ptr<sdk::Plan> build(const Environment& environment, const sdk::BuildRequest& request) {
  return std::make_unique<Plan>(environment, request.problem, read_shape(request.problem));
}

}  // namespace
}  // namespace decode

const Algorithm kDecode{HOTPLAN_OP_ATTENTION, "decode",      HOTPLAN_REACH_FAMILY,
                        decode::judge,        decode::build, &support::kAttentionWithSoftmaxOptions,
                        decode::refusal};

}  // namespace hotplan::cuda::attention
