#include "cudnn/support.hpp"

#include <hotplan/ops/attention.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

namespace hotplan::cudnn {
namespace {

constexpr std::int64_t kMostElements = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t kMostBlocks = 65535;

struct KnownFault {
  std::size_t first_version;
  std::size_t last_version;
  int first_capability;
  int last_capability;
  bool one_query_only;
  const char* what;
};

constexpr auto kKnownFaults = std::to_array<KnownFault>({
    {0, 90599, 0, 99, false, "cuDNN before 9.6 lacks some causal masks"},
    {91000, 91001, 0, 99, false, "cuDNN 9.10.0 and 9.10.1 have faults in attention"},
    // PyTorch issue 193893.
    {91900, 92400, 10, 11, true, "this cuDNN decodes wrongly on this GPU"},
    {92500, 92500, 10, 11, true, "this cuDNN decodes wrongly on this GPU"},
});

const char* known_fault(const Platform& platform, const sdk::Problem& problem) {
  for (const KnownFault& fault : kKnownFaults) {
    if (platform.cudnn_version >= fault.first_version &&
        platform.cudnn_version <= fault.last_version &&
        platform.major_capability >= fault.first_capability &&
        platform.major_capability <= fault.last_capability &&
        (!fault.one_query_only || problem.size(HOTPLAN_ATTENTION_S_Q) == 1)) {
      return fault.what;
    }
  }
  return nullptr;
}

const char* layout_fault(const hotplan_layout& layout) {
  if (layout.strides[3] != 1 || sdk::row_alignment(layout) < 16) {
    return " has rows that are not contiguous and aligned to 16 bytes";
  }
  std::int64_t span = layout.sizes[3];
  for (int dim = 0; dim < 3; ++dim) {
    if (layout.sizes[dim] > 1 && layout.strides[dim] < layout.sizes[3]) {
      return " is broadcast, reversed or overlapping";
    }
    span += (layout.sizes[dim] - 1) * layout.strides[dim];
  }
  return span > kMostElements ? " spans 2^31 elements or more" : nullptr;
}

bool has_empty_rows(const sdk::Problem& problem) {
  const std::int64_t surplus =
      problem.size(HOTPLAN_ATTENTION_S_Q) - problem.size(HOTPLAN_ATTENTION_S_KV);
  const std::int64_t window = problem.option(HOTPLAN_ATTENTION_WINDOW);
  if (problem.option(HOTPLAN_ATTENTION_CAUSAL) == HOTPLAN_CAUSAL_BOTTOM_RIGHT) return surplus > 0;
  return window != 0 && surplus >= window;
}

/// cuDNN wants a plausible stride also for a dimension of size 1.
View view_of(const hotplan_layout& layout) {
  View view{};
  std::copy_n(layout.sizes, 4, view.sizes.begin());
  std::copy_n(layout.strides, 4, view.strides.begin());
  std::int64_t inside = view.sizes[3];
  for (int dim = 2; dim >= 0; --dim) {
    if (view.sizes[dim] == 1) view.strides[dim] = inside;
    inside = std::max(inside, view.strides[dim] * view.sizes[dim]);
  }
  return view;
}

}  // namespace

std::string refusal(const Platform& platform, const sdk::Problem& problem) {
  if (const char* const fault = known_fault(platform, problem)) return fault;
  if (const std::int32_t dtype = problem.operand(HOTPLAN_ATTENTION_Q).dtype;
      dtype != HOTPLAN_DTYPE_F16 && dtype != HOTPLAN_DTYPE_BF16) {
    return "it takes f16 and bf16 only";
  }
  if (problem.has(HOTPLAN_ATTENTION_MASK)) {
    return "a mask can leave a row without keys, for which cuDNN does not promise zeros";
  }
  if (problem.has(HOTPLAN_ATTENTION_KV_LENGTHS)) {
    return "cuDNN does not promise to handle a length of 0, or NaN past a length";
  }
  if (problem.size(HOTPLAN_ATTENTION_S_KV) < 2) return "it needs two keys or more";
  if (has_empty_rows(problem)) return "some rows have no key, and cuDNN does not promise zeros";
  if (std::max(problem.size(HOTPLAN_ATTENTION_BATCH), problem.size(HOTPLAN_ATTENTION_HEADS)) >
      kMostBlocks) {
    return "batch or heads is above 65535";
  }
  for (const int slot : {HOTPLAN_ATTENTION_D_QK, HOTPLAN_ATTENTION_D_V}) {
    if (const std::int64_t size = problem.size(slot); size % 8 != 0 || size > 256) {
      return "the head size " + std::to_string(size) + " is not a multiple of 8 up to 256";
    }
  }
  for (const auto& [slot, name] : {std::pair{HOTPLAN_ATTENTION_Q, "q"},
                                   {HOTPLAN_ATTENTION_K, "k"},
                                   {HOTPLAN_ATTENTION_V, "v"},
                                   {HOTPLAN_ATTENTION_OUT, "out"}}) {
    if (const char* const fault = layout_fault(problem.operand(slot))) {
      return std::string(name) + fault;
    }
  }
  return {};
}

Attention translate(const sdk::Problem& problem) {
  const std::int64_t queries = problem.size(HOTPLAN_ATTENTION_S_Q);
  const std::int64_t keys = problem.size(HOTPLAN_ATTENTION_S_KV);
  std::int64_t causal = problem.option(HOTPLAN_ATTENTION_CAUSAL);
  std::int64_t window = problem.option(HOTPLAN_ATTENTION_WINDOW);
  // The simplest mask that means the same has the most engines.
  if (window >= std::max(queries, keys)) window = 0;
  if (causal == HOTPLAN_CAUSAL_BOTTOM_RIGHT && queries == keys) causal = HOTPLAN_CAUSAL_TOP_LEFT;
  if (causal == HOTPLAN_CAUSAL_BOTTOM_RIGHT && queries == 1 && window == 0) {
    causal = HOTPLAN_CAUSAL_NONE;
  }
  return {.dtype = problem.operand(HOTPLAN_ATTENTION_Q).dtype,
          .q = view_of(problem.operand(HOTPLAN_ATTENTION_Q)),
          .k = view_of(problem.operand(HOTPLAN_ATTENTION_K)),
          .v = view_of(problem.operand(HOTPLAN_ATTENTION_V)),
          .out = view_of(problem.operand(HOTPLAN_ATTENTION_OUT)),
          .causal = static_cast<std::int32_t>(causal),
          .window = static_cast<std::int32_t>(window)};
}

}  // namespace hotplan::cudnn
