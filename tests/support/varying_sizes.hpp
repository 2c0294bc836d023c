// Problems of every op in which several sizes vary, for a real device.
#pragma once

#include <gtest/gtest.h>
#include <hotplan/hotplan.hpp>

#include <array>
#include <cstdint>
#include <string>

namespace hotplan::test {

inline constexpr std::array kVaryingLines{
    "gemm dtype=f64 m=1..39 n=1..39 k=1..39",
    "gemm dtype=bf16 batch=1..4 m=1..40 n=1..40 k=1..70 b=transposed bias=1 activation=gelu",
    "gemm dtype=f16 batch=1..3 batch2=1..5 m=1..9 n=1..9 k=1..9 a=order:1,0,2,3 bias=1",
    "contract dtype=f64 spec=asb,btc->astc extent=1..39 extent_s=2 extent_t=2 c=out",
    "contract spec=zik,zjk->zji extent=1..14",
    "contract dtype=bf16 spec=acbd,cdef->abef extent=1..6 c=1",
    "contract spec=acbd,cdef->abef extent=13..20",
    "copy size=1..3 size2=1..3 size3=1..3 size4=1..3 size5=1..3 size6=1..3 size7=1..3 size8=1..3 "
    "x=order:3,1,7,0,2,6,5,4",
    "batch_norm batch=2..4 channels=1..2000 spatial=1..3 training=1",
    "attention dtype=f16 batch=1..2 heads=1..8 s_q=1..9 s_kv=1..20 d_qk=8..128"};

/// Envelopes whose coarsest buckets pass the default prepare_budget.
inline constexpr std::array kLinesPastTheBudget{"batch_norm batch=1..8 channels=3..512 spatial=49",
                                                "contract spec=abcd,cdef->abef extent=1..16"};

/// Calls the envelope's problems of these seeds, and checks one in `stride`. Returns the misses.
inline std::uint64_t run_draws(Context& context, const Envelope& envelope, int first, int end,
                               int stride, const CallOptions& options = {}) {
  const std::uint64_t before = context.stats().misses;
  Sample sample(context, envelope);
  for (int seed = first; seed < end; ++seed) {
    const Problem problem = envelope.draw(seed);
    sample.select(problem);
    if (seed % stride != 0) {
      sample.run(context, options);
    } else {
      EXPECT_EQ(sample.check(context, options).failure, "") << problem.line();
    }
  }
  return context.stats().misses - before;
}

inline void expect_misses_to_end(Context& context, const CallOptions& options = {}) {
  for (const char* line : kVaryingLines) {
    const Envelope envelope(line);
    context.clear();
    run_draws(context, envelope, 1, 500, 500, options);
    EXPECT_LE(run_draws(context, envelope, 500, 700, 4, options), 4) << line;
  }
}

inline void expect_prepared_past_the_budget(Context& context, const CallOptions& options = {}) {
  for (const char* line : kLinesPastTheBudget) {
    const Envelope envelope(line);
    const Prepared prepared = context.prepare(envelope, options);
    EXPECT_EQ(run_draws(context, envelope, 0, 200, 20, options), 0) << line;
  }
}

}  // namespace hotplan::test
