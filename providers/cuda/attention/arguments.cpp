#include "cuda/attention/arguments.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numbers>
#include <numeric>

namespace hotplan::cuda::attention {
namespace {

constexpr std::ptrdiff_t kMostBytesOfSmallMask = 128 << 10;

Operand strides_of(const sdk::Problem& problem, std::uint32_t slot) {
  if (!problem.has(slot)) return {};
  const hotplan_layout& layout = problem.operand(slot);
  const std::int64_t* const strides = layout.strides;
  return {nullptr, strides[0], strides[1], strides[2], layout.rank > 3 ? strides[3] : 0};
}

const char* end_of(const void* data, const hotplan_layout& layout) {
  std::int64_t last = 0;
  for (int dim = 0; dim < layout.rank; ++dim) {
    last += std::max<std::int64_t>((layout.sizes[dim] - 1) * layout.strides[dim], 0);
  }
  return static_cast<const char*>(data) + ((last + 1) * sdk::element_size(layout.dtype));
}

CapPolynomial polynomial_for(double scale, double cap) {
  // A minimax fit of tanh(x) / x in x^2, up to this x.
  constexpr double kMostInCap = 0.6;
  constexpr std::array kFit{1.0, -0.330859, 0.11005};
  constexpr double kVanishingLogWeight = 14;
  const double inner = cap == 0 ? 0 : scale / cap;
  // Beyond these a coefficient would leave f32's range.
  if (scale < 1e-6 || inner < 1e-7 || inner > 1e3)
    return {{}, 0, std::numeric_limits<float>::infinity()};
  const auto coefficient = [&](int at) {
    return static_cast<float>(scale * std::numbers::log2e * kFit.at(at) * std::pow(inner, 2 * at));
  };
  return {{coefficient(0), coefficient(1), coefficient(2)},
          static_cast<float>(kMostInCap / inner),
          static_cast<float>(kVanishingLogWeight - (cap * std::tanh(kMostInCap)))};
}

}  // namespace

void read_softmax(Arguments& args, const sdk::Launch& launch, std::uint32_t sinks_slot,
                  double key_scale, double value_scale) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  const double scale = launch.scalar(HOTPLAN_ATTENTION_SCALE) * key_scale;
  const double cap = launch.problem().option(HOTPLAN_ATTENTION_CAPPED) != 0
                         ? launch.scalar(HOTPLAN_ATTENTION_SOFTCAP)
                         : 0;
  args.capped = cap != 0;
  args.scale = static_cast<float>(args.capped ? cap : scale);
  if (args.capped)
    args.scale_in_cap = static_cast<float>(std::clamp(scale / cap, -kLargest, kLargest));
  args.cap_polynomial = polynomial_for(scale, cap);
  args.plain_scores = !args.capped && folds_scale(args.scale);
  args.value_scale = static_cast<float>(value_scale);
  args.sinks = read_parameter(launch, sinks_slot);
  args.plain_results = args.sinks.data == nullptr && args.lse.data == nullptr && value_scale == 1;
}

void read_band(Arguments& args, const sdk::Problem& problem) {
  args.causal = static_cast<std::int32_t>(problem.option(HOTPLAN_ATTENTION_CAUSAL));
  const std::int64_t widest = args.queries + args.keys;
  const std::int64_t window = problem.option(HOTPLAN_ATTENTION_WINDOW);
  args.window = window == 0 ? widest : std::min(window, widest);
}

int row_alignment(const sdk::Problem& problem, const std::array<int, 4>& slots) {
  std::int64_t bits = 16;
  for (const int slot : slots) {
    const hotplan_layout& layout = problem.operand(slot);
    std::int64_t elements = layout.sizes[layout.rank - 1];
    for (int dim = 0; dim < layout.rank - 1; ++dim) elements |= layout.strides[dim];
    bits |= layout.alignment | (elements * sdk::element_size(layout.dtype));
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
  args.lse = strides_of(problem, HOTPLAN_ATTENTION_LSE);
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
  read_band(args, problem);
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
  args.lse.data = launch.buffer(HOTPLAN_ATTENTION_LSE);
  read_softmax(args, launch, HOTPLAN_ATTENTION_SINKS);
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
  if (problem.size(HOTPLAN_ATTENTION_D_V) == 0) return "v has no columns";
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
