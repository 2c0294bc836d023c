#include <hotplan/sdk/scalar.hpp>

#include <gtest/gtest.h>

#include <array>

namespace hotplan::sdk {
namespace {

TEST(SdkScalar, IsTheConstantIfThereIsOneAndElseTheLaunchsValue) {
  const std::array constants{0.0, 3.0};
  hotplan_problem raw{};
  raw.scalar_count = 2;
  raw.constant_slots = HOTPLAN_SLOT(1);
  raw.constants = constants.data();
  const Scalar<float> runtime(Problem(raw), 0);
  const Scalar<int> fixed(Problem(raw), 1);
  EXPECT_EQ(runtime.constant(), std::nullopt);
  EXPECT_EQ(fixed.constant(), 3);

  std::array scalars{0.25, 3.0};
  hotplan_run_args args{};
  args.scalars = scalars.data();
  EXPECT_EQ(runtime.value(Launch(args)), 0.25F);
  scalars[0] = 0.5;
  EXPECT_EQ(runtime.value(Launch(args)), 0.5F);
  EXPECT_EQ(fixed.value(Launch(args)), 3);
}

TEST(SdkScalar, DeclinesAValueThatAnIntegerTypeDoesNotHave) {
  EXPECT_EQ(scalar_as<std::int8_t>(-128), -128);
  EXPECT_EQ(scalar_as<std::uint64_t>(0x1p63), std::uint64_t{1} << 63);
  EXPECT_TRUE(scalar_as<bool>(1));
  EXPECT_THROW(scalar_as<bool>(2), Declined);
  EXPECT_THROW(scalar_as<std::int8_t>(128), Declined);
  EXPECT_THROW(scalar_as<std::int64_t>(0x1p63), Declined);
  EXPECT_THROW(scalar_as<unsigned>(-1), Declined);
  EXPECT_THROW(scalar_as<int>(0.5), Declined);
  EXPECT_THROW(scalar_as<int>(NAN), Declined);
}

}  // namespace
}  // namespace hotplan::sdk
