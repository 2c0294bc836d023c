#pragma once

#include <hotplan/ops/attention.h>
#include <hotplan/context.hpp>
#include <hotplan/tensor.hpp>

#include <cstdint>
#include <optional>

namespace hotplan {

/// Where the diagonal lies, past which a query sees no key.
enum class Causal : std::int32_t {
  none = HOTPLAN_CAUSAL_NONE,
  top_left = HOTPLAN_CAUSAL_TOP_LEFT,          ///< The first query is at the first key.
  bottom_right = HOTPLAN_CAUSAL_BOTTOM_RIGHT,  ///< The last query is at the last key.
};

/// out = softmax(scale * q k^T + mask) v. A query that sees no key gives zeros.
struct [[gnu::abi_tag("v2")]] AttentionArgs {
  Tensor q{};  ///< [batch, heads, s_q, d_qk], in any layout.
  Tensor k{};  ///< [batch, kv_heads, s_kv, d_qk]; kv_heads divides heads.
  Tensor v{};  ///< [batch, v_heads, s_kv, d_v]; v_heads divides heads.
  /// Optional. Broadcasts to [batch, heads, s_q, s_kv]. Boolean (true = attend), or added.
  Tensor mask{};
  /// Optional, i32, [batch], on the device. Keys past a length are never used.
  Tensor kv_lengths{};
  Tensor out{};                   ///< [batch, heads, s_q, d_v]
  std::optional<double> scale{};  ///< 1 / sqrt(d_qk) by default.
  Causal causal = Causal::none;
  std::int64_t window = 0;  ///< With causal: only the last so many keys. 0 for all of them.
  /// A scaled score becomes softcap * tanh(score / softcap), before the mask. 0 is no cap.
  std::optional<double> softcap{};
  /// Optional, [heads], of q's type or f32: one more logit in each softmax, with no value.
  Tensor sinks{};
  /// An optional output, f32, [batch, heads, s_q]: the log of the softmax's denominator.
  Tensor lse{};
};

namespace detail {
inline Slots<8, 2, 2> pack(const AttentionArgs& args) {
  return {
      HOTPLAN_OP_ATTENTION,
      {&args.q, &args.k, &args.v, &args.mask, &args.kv_lengths, &args.out, &args.sinks, &args.lse},
      {static_cast<std::int64_t>(args.causal), args.window},
      {pack_optional(args.scale, kUnsetScalar), pack_optional(args.softcap, kUnsetScalar)}};
}
}  // namespace detail

inline void attention(Context& context, const AttentionArgs& args,
                      const CallOptions& options = {}) {
  context.run(detail::pack(args).call(), detail::pack(options));
}

/// The problem that attention() would solve. A null pointer counts as aligned.
inline Problem attention_problem(const AttentionArgs& args, const CallOptions& options = {}) {
  return {detail::pack(args).call(), detail::pack(options)};
}

/// Every size from its value in `smallest` to that in `largest`. Pointers may be null.
inline Envelope attention_envelope(const AttentionArgs& smallest, const AttentionArgs& largest) {
  return {attention_problem(smallest), attention_problem(largest)};
}

}  // namespace hotplan
