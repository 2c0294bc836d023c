#pragma once

#include <hotplan/ops/norm.h>
#include <hotplan/context.hpp>
#include <hotplan/tensor.hpp>

namespace hotplan {

/// out = (s - mean(s)) / sqrt(variance(s) + epsilon) * weight + bias over the last dimension, where
/// s = x + residual. x and residual may each be out or sum_out.
struct LayerNormArgs {
  Tensor x{};         ///< [..., width]
  Tensor weight{};    ///< Optional, [width], of x's type or f32.
  Tensor bias{};      ///< The same.
  Tensor residual{};  ///< Optional. Broadcasts to x.
  Tensor sum_out{};   ///< Optional, with a residual: gets s.
  Tensor out{};
  double epsilon = 1e-5;
};

/// out = s / sqrt(mean(s * s) + epsilon) * weight, with the operands of LayerNormArgs.
struct RmsNormArgs {
  Tensor x{};
  Tensor weight{};
  Tensor residual{};
  Tensor sum_out{};
  Tensor out{};
  double epsilon = 1e-5;
};

namespace detail {
inline Slots<6, 0, 1> pack(const LayerNormArgs& args) {
  return {HOTPLAN_OP_LAYER_NORM,
          {&args.x, &args.weight, &args.residual, &args.sum_out, &args.out, &args.bias},
          {},
          {args.epsilon}};
}
inline Slots<5, 0, 1> pack(const RmsNormArgs& args) {
  return {HOTPLAN_OP_RMS_NORM,
          {&args.x, &args.weight, &args.residual, &args.sum_out, &args.out},
          {},
          {args.epsilon}};
}
}  // namespace detail

inline void layer_norm(Context& context, const LayerNormArgs& args,
                       const CallOptions& options = {}) {
  context.run(detail::pack(args).call(), detail::pack(options));
}

/// The problem that layer_norm() would solve. A null pointer counts as aligned.
inline Problem layer_norm_problem(const LayerNormArgs& args, const CallOptions& options = {}) {
  return {detail::pack(args).call(), detail::pack(options)};
}

/// Every size from its value in `smallest` to that in `largest`. Pointers may be null.
inline Envelope layer_norm_envelope(const LayerNormArgs& smallest, const LayerNormArgs& largest) {
  return {layer_norm_problem(smallest), layer_norm_problem(largest)};
}

inline void rms_norm(Context& context, const RmsNormArgs& args, const CallOptions& options = {}) {
  context.run(detail::pack(args).call(), detail::pack(options));
}

/// The problem that rms_norm() would solve. A null pointer counts as aligned.
inline Problem rms_norm_problem(const RmsNormArgs& args, const CallOptions& options = {}) {
  return {detail::pack(args).call(), detail::pack(options)};
}

/// Every size from its value in `smallest` to that in `largest`. Pointers may be null.
inline Envelope rms_norm_envelope(const RmsNormArgs& smallest, const RmsNormArgs& largest) {
  return {rms_norm_problem(smallest), rms_norm_problem(largest)};
}

}  // namespace hotplan
