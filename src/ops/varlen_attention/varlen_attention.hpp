#pragma once

#include <hotplan/ops/varlen_attention.h>

#include "core/op.hpp"

namespace hotplan::impl::varlen {

const Reference& reference();
std::vector<std::string> cases();

inline constexpr int kQ = HOTPLAN_VARLEN_Q;
inline constexpr int kQStarts = HOTPLAN_VARLEN_Q_STARTS;
inline constexpr int kKvStarts = HOTPLAN_VARLEN_KV_STARTS;
inline constexpr int kLengths = HOTPLAN_VARLEN_KV_LENGTHS;
inline constexpr int kPageTable = HOTPLAN_VARLEN_PAGE_TABLE;
inline constexpr int kK = HOTPLAN_VARLEN_K;
inline constexpr int kV = HOTPLAN_VARLEN_V;
inline constexpr int kSinks = HOTPLAN_VARLEN_SINKS;
inline constexpr int kOut = HOTPLAN_VARLEN_OUT;
inline constexpr int kLse = HOTPLAN_VARLEN_LSE;

inline constexpr int kSequences = HOTPLAN_VARLEN_SEQUENCES;
inline constexpr int kTokens = HOTPLAN_VARLEN_TOKENS;
inline constexpr int kHeads = HOTPLAN_VARLEN_HEADS;
inline constexpr int kKvHeads = HOTPLAN_VARLEN_KV_HEADS;
inline constexpr int kDepth = HOTPLAN_VARLEN_D_QK;
inline constexpr int kValueDepth = HOTPLAN_VARLEN_D_V;
inline constexpr int kKvTokens = HOTPLAN_VARLEN_KV_TOKENS;
inline constexpr int kPages = HOTPLAN_VARLEN_PAGES;
inline constexpr int kPageSize = HOTPLAN_VARLEN_PAGE_SIZE;
inline constexpr int kMostPages = HOTPLAN_VARLEN_MOST_PAGES;

}  // namespace hotplan::impl::varlen
