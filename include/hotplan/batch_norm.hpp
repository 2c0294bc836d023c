#pragma once

#include <hotplan/ops/batch_norm.h>
#include <hotplan/context.hpp>
#include <hotplan/tensor.hpp>

namespace hotplan {

/// out = (x - mean) / sqrt(variance + epsilon) * weight + bias, for each channel.
struct BatchNormArgs {
  Tensor x{};             ///< [batch, channels, ...], in any layout. It may be out.
  Tensor running_mean{};  ///< [channels], of x's type or f32, like the next three.
  Tensor running_var{};
  Tensor weight{};  ///< Optional.
  Tensor bias{};    ///< Optional.
  Tensor out{};
  /// Normalizes by the batch's own statistics, and moves the running ones towards them:
  /// running = (1 - momentum) * running + momentum * batch, with the unbiased variance.
  bool training = false;
  double momentum = 0.1;
  double epsilon = 1e-5;
};

namespace detail {
inline Slots<6, 1, 2> pack(const BatchNormArgs& args) {
  return {HOTPLAN_OP_BATCH_NORM,
          {&args.x, &args.running_mean, &args.running_var, &args.weight, &args.bias, &args.out},
          {args.training ? 1 : 0},
          {args.epsilon, args.momentum}};
}
}  // namespace detail

inline void batch_norm(Context& context, const BatchNormArgs& args,
                       const CallOptions& options = {}) {
  context.run(detail::pack(args).call(), detail::pack(options));
}

/// The problem that batch_norm() would solve. A null pointer counts as aligned.
inline Problem batch_norm_problem(const BatchNormArgs& args, const CallOptions& options = {}) {
  return {detail::pack(args).call(), detail::pack(options)};
}

/// Every size from its value in `smallest` to that in `largest`. Pointers may be null.
inline Envelope batch_norm_envelope(const BatchNormArgs& smallest, const BatchNormArgs& largest) {
  return {batch_norm_problem(smallest), batch_norm_problem(largest)};
}

}  // namespace hotplan
