#pragma once

#include <hotplan/ops/attention.h>

#include "core/op.hpp"

namespace hotplan::impl {

const Reference& attention_reference();
std::vector<std::string> attention_cases();

namespace attention {

inline constexpr int kQ = HOTPLAN_ATTENTION_Q;
inline constexpr int kK = HOTPLAN_ATTENTION_K;
inline constexpr int kV = HOTPLAN_ATTENTION_V;
inline constexpr int kMask = HOTPLAN_ATTENTION_MASK;
inline constexpr int kLengths = HOTPLAN_ATTENTION_KV_LENGTHS;
inline constexpr int kOut = HOTPLAN_ATTENTION_OUT;
inline constexpr int kSinks = HOTPLAN_ATTENTION_SINKS;
inline constexpr int kLse = HOTPLAN_ATTENTION_LSE;

inline constexpr int kBatch = HOTPLAN_ATTENTION_BATCH;
inline constexpr int kHeads = HOTPLAN_ATTENTION_HEADS;
inline constexpr int kKHeads = HOTPLAN_ATTENTION_KV_HEADS;
inline constexpr int kVHeads = HOTPLAN_ATTENTION_V_HEADS;
inline constexpr int kQueries = HOTPLAN_ATTENTION_S_Q;
inline constexpr int kKeys = HOTPLAN_ATTENTION_S_KV;
inline constexpr int kDepth = HOTPLAN_ATTENTION_D_QK;
inline constexpr int kValueDepth = HOTPLAN_ATTENTION_D_V;

}  // namespace attention
}  // namespace hotplan::impl
