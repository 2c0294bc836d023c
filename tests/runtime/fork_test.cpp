#include <atomic>
#include <chrono>
#include <latch>
#include <optional>

#include "support/child_process.hpp"
#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

using Fork = MockTest;

TEST_F(Fork, AChildAbandonsABusyContextAndCanMakeANewOne) {
  std::atomic<bool> building = false;
  std::latch may_end(1);
  const auto block = [&](const Problem&) {
    building = true;
    may_end.wait();
  };
  host_script().offer({{.name = "slow", .on_build = block}, bucket(Grade::adequate)});
  std::optional<Context> context(ContextOptions{.device = "cpu",
                                                .providers = {provider_path("working/host")},
                                                .refine_after = std::chrono::milliseconds(0)});
  const CallOptions options{.use = "host"};
  Prepared prepared = context->prepare("gemm m=1..9 n=16 k=16 bias=1", options);
  Product product;
  EXPECT_TRUE(eventually([&] {
    product.run(*context, options);
    return building.load();
  }));
  product.fill(1);

  EXPECT_EQ(0, test::outcome_in_child([&] {
              if (!fails_with(ErrorCode::forked, "fork", [&] { product.run(*context); })) return 1;
              if (!fails_with(ErrorCode::forked, "fork", [&] { context->wait(); })) return 2;
              prepared = {};
              context.reset();
              Context fresh({.device = "cpu"});
              product.run(fresh, {.use = "cpu/general"});
              return product.correct() ? 0 : 3;
            }));

  may_end.count_down();
  context->wait();
  product.run(*context, options);
  EXPECT_TRUE(product.correct());
  EXPECT_EQ(host_script().last_run().candidate, "slow");
}

}  // namespace
}  // namespace hotplan::mock
