#include <string>

#include "support/captured_graph.hpp"
#include "support/conformance.hpp"
#include "support/fixture.hpp"
#include "support/random_lines.hpp"

namespace hotplan::gpu_support {
namespace {

using Contract = GpuTest;

TEST_F(Contract, RandomOnesAreRightOnEveryCandidate) {
  test::RandomLines lines(1);
  for (int round = 0; round < 60; ++round) {
    const std::string line = lines.contract(400000);
    EXPECT_GT(test::count_passes(context(), "cuda", line), 0);
    EXPECT_TRUE(solves(context(), line, {.stream = stream()}));
  }
}

TEST_F(Contract, ALoweringAndItsTemporariesOutliveTheCacheInACapturedGraph) {
  constexpr std::int64_t kExtent = 40;
  DeviceArray<__half> a(kExtent * kExtent * kExtent, 1);
  const DeviceArray<__half> b(kExtent * kExtent, 1);
  const DeviceArray<__half> out(a.size(), kNan);
  const CapturedGraph graph(stream(), [&] {
    contract(context(),
             {.spec = "akb,nk->bna",
              .a = a.view({kExtent, kExtent, kExtent}),
              .b = b.view({kExtent, kExtent}),
              .out = out.view({kExtent, kExtent, kExtent})},
             {.stream = stream(), .use = "lowering/copy_a_b_out"});
  });
  context().clear();
  for (const float value : {2.0F, 3.0F}) {
    a.fill(value);
    graph.launch(stream());
    EXPECT_TRUE(all_are(out.read(), kExtent * value));
  }
}

TEST_F(Contract, ReachesPast2To31Elements) {
  if (!has_free_memory(10)) GTEST_SKIP() << "needs 10 GiB";
  constexpr std::int64_t kRows = (1 << 16) + 8;
  constexpr std::int64_t kColumns = 1 << 15;
  const DeviceArray<__half> left(kRows, 2);
  const DeviceArray<__half> right(kColumns, 3);
  const DeviceArray<__half> product(kRows * kColumns, kNan);
  const DeviceArray<__half> turned(kRows * kColumns, kNan);
  contract(context(),
           {.spec = "i,j->ij",
            .a = left.view({kRows}),
            .b = right.view({kColumns}),
            .out = product.view({kRows, kColumns})},
           {.stream = stream(), .use = "cuda"});
  copy(context(),
       {.x = product.view({kRows, kColumns}).transposed(), .out = turned.view({kColumns, kRows})},
       {.stream = stream()});
  EXPECT_TRUE(all_are(turned.read(turned.size() - (2 * kRows), 2 * kRows), 6));
}

TEST_F(Contract, WhatAWorkspaceHeldDoesNotReachAPaddedProduct) {
  DeviceArray<__half> workspace(32 << 20);
  for (const char* line :
       {"gemm dtype=f16 m=70 n=91 k=45 use=lowering/padded",
        "contract dtype=f16 spec=akb,nk->bna extent=13 use=lowering/copy_a_b_out"}) {
    workspace.fill(kNan);
    EXPECT_TRUE(solves(context(), line,
                       {.stream = stream(), .workspace = {workspace.data(), workspace.bytes()}}));
  }
}

TEST_F(Contract, ALargeGemmWithUnalignedRowsIsPaddedAtEverySize) {
  const Envelope envelope("gemm dtype=bf16 m=400..512 n=8191 k=768 b=transposed bias=1");
  const Prepared prepared = context().prepare(envelope);
  const std::uint64_t queries = context().stats().queries;
  Sample sample(context(), envelope);
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    sample.select(envelope.draw(seed));
    EXPECT_EQ(sample.check(context(), {.stream = stream()}).failure, "");
  }
  EXPECT_EQ(context().stats().queries, queries);
  EXPECT_EQ(context().explain(envelope.largest()).front().provider, "lowering");
}

}  // namespace
}  // namespace hotplan::gpu_support
