#include "cuda/attention/arguments.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>

namespace hotplan::cuda::attention {
namespace {

constexpr std::array kDataSlots{HOTPLAN_ATTENTION_Q, HOTPLAN_ATTENTION_K, HOTPLAN_ATTENTION_V,
                                HOTPLAN_ATTENTION_OUT};

constexpr std::ptrdiff_t kMostBytesOfSmallMask = 128 << 10;

Operand strides_of(const sdk::Problem& problem, std::uint32_t slot) {
  if (!problem.has(slot)) return {};
  const std::int64_t* const strides = problem.operand(slot).strides;
  return {nullptr, strides[0], strides[1], strides[2], strides[3]};
}

const char* end_of(const void* data, const hotplan_layout& layout) {
  std::int64_t last = 0;
  for (int dim = 0; dim < layout.rank; ++dim) {
    last += std::max<std::int64_t>((layout.sizes[dim] - 1) * layout.strides[dim], 0);
  }
  return static_cast<const char*>(data) + ((last + 1) * sdk::element_size(layout.dtype));
}

}  // namespace

int row_alignment(const sdk::Problem& problem) {
  std::int64_t bits = 16;
  for (const int slot : kDataSlots) {
    const hotplan_layout& layout = problem.operand(slot);
    bits |= layout.alignment;
    bits |= (layout.strides[0] | layout.strides[1] | layout.strides[2] | layout.sizes[3]) *
            sdk::element_size(layout.dtype);
  }
  return static_cast<int>(bits & -bits);
}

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
  args.has_lengths = problem.has(HOTPLAN_ATTENTION_KV_LENGTHS);
  if (args.has_lengths) {
    args.lengths_stride = problem.operand(HOTPLAN_ATTENTION_KV_LENGTHS).strides[0];
  }
  if (problem.has(HOTPLAN_ATTENTION_MASK)) {
    args.mask_dtype = problem.operand(HOTPLAN_ATTENTION_MASK).dtype;
    args.mask_element_bytes = sdk::element_size(args.mask_dtype);
  }
  args.dtype = problem.operand(HOTPLAN_ATTENTION_Q).dtype;
  args.alignment = row_alignment(problem);
  args.batch = problem.size(HOTPLAN_ATTENTION_BATCH);
  args.group_size = std::gcd(k_group, v_group);
  args.one_mask_row =
      args.mask.row_stride == 0 && (args.mask.head_stride == 0 || args.group_size == 1);
  args.by_group_size = Divisor(std::min<std::int64_t>(args.group_size, 1 << 30));
  args.groups = heads / args.group_size;
  args.groups_per_k_head = k_group / args.group_size;
  args.groups_per_v_head = v_group / args.group_size;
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
  if (args.mask.data != nullptr) {
    args.mask_end = end_of(args.mask.data, launch.problem().operand(HOTPLAN_ATTENTION_MASK));
    args.small_mask =
        args.mask_end - static_cast<const char*>(args.mask.data) <= kMostBytesOfSmallMask;
  }
  args.out.data = launch.buffer(HOTPLAN_ATTENTION_OUT);
  args.lengths = launch.buffer<const std::int32_t>(HOTPLAN_ATTENTION_KV_LENGTHS);
  args.scale = static_cast<float>(launch.scalar(HOTPLAN_ATTENTION_SCALE));
  return args;
}

bool fits_decode_kernel(const sdk::Problem& problem) {
  constexpr std::int64_t kMostRowBytes = 512;
  return std::max(problem.size(HOTPLAN_ATTENTION_D_QK), problem.size(HOTPLAN_ATTENTION_D_V)) *
             sdk::element_size(problem.operand(HOTPLAN_ATTENTION_Q).dtype) <=
         kMostRowBytes;
}

const char* tensor_core_refusal(const sdk::Problem& problem) {
  if (problem.size(HOTPLAN_ATTENTION_S_KV) == 0) return "there are no keys";
  for (const int slot : kDataSlots) {
    const hotplan_layout& layout = problem.operand(slot);
    if (layout.strides[3] != 1 && layout.sizes[3] != 1) {
      return "the rows of q, k, v and out are not all contiguous";
    }
  }
  if (std::max(problem.size(HOTPLAN_ATTENTION_D_QK), problem.size(HOTPLAN_ATTENTION_D_V)) > 1024) {
    return "a head size is above 1024";
  }
  return fits_32_bits(problem) ? nullptr : "it has 2^29 keys, or queries in all, or more";
}

bool fits_32_bits(const sdk::Problem& problem) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 29;
  return problem.size(HOTPLAN_ATTENTION_S_KV) < kLimit &&
         problem.size(HOTPLAN_ATTENTION_BATCH) * problem.size(HOTPLAN_ATTENTION_HEADS) *
                 problem.size(HOTPLAN_ATTENTION_S_Q) <
             kLimit;
}

}  // namespace hotplan::cuda::attention
