#include "cuda/attention/arguments.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace hotplan::cuda::attention {
namespace {

Operand strides_of(const sdk::Problem& problem, std::uint32_t slot) {
  if (!problem.has(slot)) return {};
  const std::int64_t* const strides = problem.operand(slot).strides;
  return {nullptr, strides[0], strides[1], strides[2], strides[3]};
}

}  // namespace

Arguments read_shape(const sdk::Problem& problem) {
  const std::int64_t heads = problem.size(HOTPLAN_ATTENTION_HEADS);
  const std::int64_t k_group = heads / problem.size(HOTPLAN_ATTENTION_KV_HEADS);
  const std::int64_t v_group = heads / problem.size(HOTPLAN_ATTENTION_V_HEADS);
  Arguments args{};
  args.q = strides_of(problem, HOTPLAN_ATTENTION_Q);
  args.k = strides_of(problem, HOTPLAN_ATTENTION_K);
  args.v = strides_of(problem, HOTPLAN_ATTENTION_V);
  args.mask = strides_of(problem, HOTPLAN_ATTENTION_MASK);
  args.out = strides_of(problem, HOTPLAN_ATTENTION_OUT);
  if (problem.has(HOTPLAN_ATTENTION_KV_LENGTHS)) {
    args.lengths_stride = problem.operand(HOTPLAN_ATTENTION_KV_LENGTHS).strides[0];
  }
  if (problem.has(HOTPLAN_ATTENTION_MASK)) {
    args.mask_dtype = problem.operand(HOTPLAN_ATTENTION_MASK).dtype;
  }
  args.batch = problem.size(HOTPLAN_ATTENTION_BATCH);
  args.team_size = std::gcd(k_group, v_group);
  args.teams = heads / args.team_size;
  args.teams_per_k_head = k_group / args.team_size;
  args.teams_per_v_head = v_group / args.team_size;
  args.queries = problem.size(HOTPLAN_ATTENTION_S_Q);
  args.keys = problem.size(HOTPLAN_ATTENTION_S_KV);
  args.depth = problem.size(HOTPLAN_ATTENTION_D_QK);
  args.value_depth = problem.size(HOTPLAN_ATTENTION_D_V);
  args.causal = static_cast<std::int32_t>(problem.option(HOTPLAN_ATTENTION_CAUSAL));
  const std::int64_t widest = args.queries + args.keys;
  const std::int64_t window = problem.option(HOTPLAN_ATTENTION_WINDOW);
  args.window = window == 0 ? widest : std::min(window, widest);
  return args;
}

Arguments read_arguments(const sdk::Launch& launch) {
  Arguments args = read_shape(launch.problem());
  args.q.data = launch.buffer(HOTPLAN_ATTENTION_Q);
  args.k.data = launch.buffer(HOTPLAN_ATTENTION_K);
  args.v.data = launch.buffer(HOTPLAN_ATTENTION_V);
  args.mask.data = launch.buffer(HOTPLAN_ATTENTION_MASK);
  args.out.data = launch.buffer(HOTPLAN_ATTENTION_OUT);
  args.lengths = launch.buffer<const std::int32_t>(HOTPLAN_ATTENTION_KV_LENGTHS);
  args.scale = static_cast<float>(launch.scalar(HOTPLAN_ATTENTION_SCALE));
  return args;
}

std::string tensor_core_refusal(const sdk::Problem& problem) {
  if (problem.operand(HOTPLAN_ATTENTION_Q).dtype == HOTPLAN_DTYPE_F32) {
    return "it takes f16 and bf16 only";
  }
  for (const int slot : {HOTPLAN_ATTENTION_D_QK, HOTPLAN_ATTENTION_D_V}) {
    if (const std::int64_t size = problem.size(slot); size % 8 != 0 || size > 256) {
      return "the head size " + std::to_string(size) + " is not a multiple of 8 up to 256";
    }
  }
  if (problem.size(HOTPLAN_ATTENTION_S_KV) == 0) return "there are no keys";
  for (const auto& [slot, name] : {std::pair{HOTPLAN_ATTENTION_Q, "q"},
                                   {HOTPLAN_ATTENTION_K, "k"},
                                   {HOTPLAN_ATTENTION_V, "v"},
                                   {HOTPLAN_ATTENTION_OUT, "out"}}) {
    const hotplan_layout& layout = problem.operand(slot);
    if (layout.strides[3] != 1 || sdk::row_alignment(layout) < 16 ||
        std::count(layout.strides, layout.strides + 3, 1) != 0) {
      return std::string("the rows of ") + name + " are not contiguous and aligned to 16 bytes";
    }
  }
  return fits_32_bits(problem) ? "" : "it has 2^29 keys, or queries in all, or more";
}

bool fits_32_bits(const sdk::Problem& problem) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 29;
  return problem.size(HOTPLAN_ATTENTION_S_KV) < kLimit &&
         problem.size(HOTPLAN_ATTENTION_BATCH) * problem.size(HOTPLAN_ATTENTION_HEADS) *
                 problem.size(HOTPLAN_ATTENTION_S_Q) <
             kLimit;
}

}  // namespace hotplan::cuda::attention
