#pragma once

#include <hotplan/ops/varlen_attention.h>
#include <hotplan/attention.hpp>

#include <cstdint>
#include <optional>

namespace hotplan {

/// Attention for sequences of any lengths, over packed or paged keys. Index tensors are i32, and
/// are read on the device.
struct VarlenAttentionArgs {
  Tensor q{};  ///< [tokens, heads, d_qk]
  /// Packed: [kv_tokens, kv_heads, d_qk]. Paged: [pages, page_size, kv_heads, d_qk]. Of q's type,
  /// or f8_e4m3.
  Tensor k{};
  Tensor v{};  ///< Like k, with d_v. It may be a view of k.
  /// [sequences + 1]: sequence i has the rows from q_starts[i] up to q_starts[i + 1].
  Tensor q_starts{};
  Tensor kv_starts{};   ///< Packed: the same for the keys. q_starts by default.
  Tensor kv_lengths{};  ///< [sequences]. Paged: required. Packed: optional, to use fewer keys.
  Tensor page_table{};  ///< Paged: [sequences, most_pages].
  Tensor out{};         ///< [tokens, heads, d_v]. The rows of no sequence get zeros.
  /// These five are as in AttentionArgs, for each sequence.
  std::optional<double> scale{};
  Causal causal = Causal::none;
  std::int64_t window = 0;
  std::optional<double> softcap{};
  Tensor sinks{};
  double k_scale = 1;  ///< k stands for k * k_scale.
  double v_scale = 1;
  Tensor lse{};  ///< An optional output, f32, [tokens, heads].
};

namespace detail {
inline Slots<10, 2, 4> pack(const VarlenAttentionArgs& args) {
  return {HOTPLAN_OP_VARLEN_ATTENTION,
          {&args.q, &args.q_starts, &args.kv_starts, &args.kv_lengths, &args.page_table, &args.k,
           &args.v, &args.sinks, &args.out, &args.lse},
          {static_cast<std::int64_t>(args.causal), args.window},
          {pack_optional(args.scale, kUnsetScalar), pack_optional(args.softcap, kUnsetScalar),
           args.k_scale, args.v_scale}};
}
}  // namespace detail

inline void varlen_attention(Context& context, const VarlenAttentionArgs& args,
                             const CallOptions& options = {}) {
  context.run(detail::pack(args).call(), detail::pack(options));
}

/// The problem that varlen_attention() would solve. A null pointer counts as aligned.
inline Problem varlen_attention_problem(const VarlenAttentionArgs& args,
                                        const CallOptions& options = {}) {
  return {detail::pack(args).call(), detail::pack(options)};
}

/// Every size from its value in `smallest` to that in `largest`. Pointers may be null.
inline Envelope varlen_attention_envelope(const VarlenAttentionArgs& smallest,
                                          const VarlenAttentionArgs& largest) {
  return {varlen_attention_problem(smallest), varlen_attention_problem(largest)};
}

}  // namespace hotplan
