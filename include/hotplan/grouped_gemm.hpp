#pragma once

#include <hotplan/ops/grouped_gemm.h>
#include <hotplan/gemm.hpp>

#include <cstdint>

namespace hotplan {

/// A gemm for each group of a's rows, with the group's own b, in the real types of GemmArgs.
struct GroupedGemmArgs {
  Tensor a{};  ///< [rows, k]
  Tensor b{};  ///< [groups, k, n]
  /// i32, [groups + 1], on the device: group g has the rows from starts[g] up to starts[g + 1].
  Tensor starts{};
  Tensor bias{};  ///< Optional, [groups, n] or [n].
  Tensor out{};   ///< [rows, n]. The rows of no group get zeros.
  /// These four are as in GemmArgs. b_scale broadcasts to [groups, n].
  Activation activation = Activation::none;
  bool gated = false;
  Tensor a_scale{};
  Tensor b_scale{};
};

namespace detail {
inline Slots<7, 3, 0> pack(const GroupedGemmArgs& args) {
  return {HOTPLAN_OP_GROUPED_GEMM,
          {&args.a, &args.b, &args.starts, &args.bias, &args.out, &args.a_scale, &args.b_scale},
          {static_cast<std::int64_t>(args.activation), 0, args.gated ? 1 : 0},
          {}};
}
}  // namespace detail

inline void grouped_gemm(Context& context, const GroupedGemmArgs& args,
                         const CallOptions& options = {}) {
  context.run(detail::pack(args).call(), detail::pack(options));
}

/// The problem that grouped_gemm() would solve. A null pointer counts as aligned.
inline Problem grouped_gemm_problem(const GroupedGemmArgs& args, const CallOptions& options = {}) {
  return {detail::pack(args).call(), detail::pack(options)};
}

/// Every size from its value in `smallest` to that in `largest`. Pointers may be null.
inline Envelope grouped_gemm_envelope(const GroupedGemmArgs& smallest,
                                      const GroupedGemmArgs& largest) {
  return {grouped_gemm_problem(smallest), grouped_gemm_problem(largest)};
}

}  // namespace hotplan
