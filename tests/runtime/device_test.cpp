#include <optional>

#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

using Devices = MockTest;

Candidate stateful() { return {.name = "stateful", .owns_device_state = true}; }

TEST_F(Devices, EachHasItsOwnPlanAndTheCurrentOneIsLeftAsFound) {
  script().offer({needing(512, exact())});
  set_current_device(1);
  std::vector<Context> contexts{open({.device = "mock:0"}), open({.device = "mock:1"})};
  for (const int device : {0, 1, 0}) {
    const Product product({}, 0, device);
    product.run(contexts[device]);
    EXPECT_TRUE(product.correct());
    EXPECT_EQ(current_device(), 1);
  }
  EXPECT_EQ(contexts[1].device().name, "mock:1");
  EXPECT_EQ(contexts[1].device().model, "Mock GPU");
  std::vector<int> built_on;
  for (const Build& build : script().record().builds) built_on.push_back(build.device);
  EXPECT_EQ(built_on, (std::vector{0, 1}));
  contexts.clear();
  EXPECT_EQ(current_device(), 1);
}

TEST_F(Devices, OneThatDoesNotExistIsRefused) {
  EXPECT_TRUE(
      fails_with(ErrorCode::device_unavailable, "mock:2", [] { open({.device = "mock:2"}); }));
  for (const char* name : {"tpu", "mock:", "mock:-1", "mock:x", ""}) {
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "not a device", [&] {
      open({.device = name});
    })) << name;
  }
}

TEST_F(Devices, APointerOfAnotherDeviceIsRefusedEvenOnAHit) {
  Context context = open();
  Product().run(context);
  const Product here;
  const Product there({}, 0, 1);
  set_current_device(1);
  for (const auto& [name, operand] : {std::pair{"a is", &GemmArgs::a},
                                      {"b is", &GemmArgs::b},
                                      {"bias is", &GemmArgs::bias},
                                      {"out is", &GemmArgs::out}}) {
    GemmArgs args = here.args();
    args.*operand = there.args().*operand;
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, name, [&] { gemm(context, args); }));
  }
  std::vector<std::byte> host(1024);
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "workspace",
                         [&] { here.run(context, {.workspace = {host.data(), host.size()}}); }));
  EXPECT_TRUE(here.untouched() && there.untouched());
  EXPECT_EQ(current_device(), 1);
}

TEST_F(Devices, TheCpuRefusesDeviceMemory) {
  Context context = open({.device = "cpu"});
  const Product product;
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "cpu", [&] { product.run(context); }));
  EXPECT_TRUE(product.untouched());
}

TEST_F(Devices, AnErrorOfTheDriverArrivesAsAHotplanError) {
  Context context = open();
  int not_a_stream = 0;
  EXPECT_TRUE(fails_with(ErrorCode::provider_failure, "not a stream",
                         [&] { call(context, {}, {.stream = &not_a_stream}); }));
}

TEST_F(Devices, APlainCallIsAsynchronousAndCostsNoEvent) {
  Context context = open();
  const Stream stream;
  const Product product;
  product.run(context, {.stream = stream.handle()});
  context.wait();
  context.clear();
  EXPECT_TRUE(product.untouched());
  EXPECT_EQ(ledger().recorded_events, 0);
  stream.finish();
  EXPECT_TRUE(product.correct());
}

TEST_F(Devices, APlanEvictedInFlightLivesUntilItsKernelsEnd) {
  script().offer({stateful()});
  Context context = open({.capacity = 1});
  const Stream stream;
  sweep(context, 1, 200, {.stream = stream.handle()});
  call(context, {}, {.stream = stream.handle(), .cache = false});
  context.clear();
  EXPECT_EQ(script().record().live_plans, 201);
  EXPECT_EQ(ledger().synchronizations, 0);
  stream.finish();
  EXPECT_TRUE(eventually([] { return script().record().live_plans == 0; }));
}

TEST_F(Devices, APlanIsFreedEvenIfItsStreamsFirstLaunchFailed) {
  script().offer({{.name = "broken", .owns_device_state = true, .flaw = Flaw::launch_fails}});
  Context context = open({.capacity = 0});
  EXPECT_THROW(call(context), Error);
  EXPECT_TRUE(eventually([] { return script().record().live_plans == 0; }));
}

TEST_F(Devices, AContextMayBeDestroyedWithWorkInFlight) {
  script().offer({needing(512, stateful())});
  std::optional<Context> context = open();
  const Stream stream;
  const Product product;
  product.run(*context, {.stream = stream.handle()});
  context.reset();
  stream.finish();
  EXPECT_TRUE(product.correct());
}

TEST_F(Devices, TheMockNoticesWhatTheseTestsRelyOn) {
  script().offer({needing(512, exact())});
  Context context = open();
  const Stream left;
  const Stream right;
  std::optional<Memory> memory(512);
  const auto call_on = [&](const Stream& stream) {
    call(context, {}, {.stream = stream.handle(), .workspace = {memory->data(), 512}});
  };
  call_on(left);
  call_on(right);
  finish_together({left.queue(), right.queue()});
  EXPECT_EQ(take_violations().at(0), "two launches shared a workspace");
  call_on(left);
  memory.reset();
  left.finish();
  EXPECT_EQ(take_violations().at(0), "a kernel ran after the end of its workspace");
}

}  // namespace
}  // namespace hotplan::mock
