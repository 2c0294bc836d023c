#include <hotplan/tensor.hpp>

#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "support/errors.hpp"

namespace hotplan::test {
namespace {

using Values = std::vector<std::int64_t>;

Values strides_of(const Tensor& tensor) {
  return {tensor.strides().begin(), tensor.strides().end()};
}

TEST(Tensor, IsRowMajorUnlessMadeColumnMajor) {
  std::array<float, 24> data{};
  EXPECT_EQ(strides_of(Tensor(data.data(), {2, 3, 4})), (Values{12, 4, 1}));
  EXPECT_EQ(strides_of(Tensor::column_major(data.data(), {2, 3, 4})), (Values{1, 2, 6}));
}

TEST(Tensor, TakesSizesOfAnyIntegerType) {
  std::array<float, 24> data{};
  const auto make = [&](std::size_t rows, unsigned columns, std::int64_t depth) {
    return Tensor(data.data(), {rows, columns, depth, 1}, {std::size_t{1}, rows, 0, -depth});
  };
  const Tensor tensor = make(2, 3, 4);
  EXPECT_EQ(Values(tensor.sizes().begin(), tensor.sizes().end()), (Values{2, 3, 4, 1}));
  EXPECT_EQ(strides_of(tensor), (Values{1, 2, 0, -4}));
  const std::initializer_list<std::int64_t> list{4, 6};
  EXPECT_EQ(Tensor(data.data(), list).size(1), 6);
  EXPECT_TRUE(is_rejected("negative", [&] { make(SIZE_MAX, 1, 1); }));
}

TEST(Tensor, ViewsMoveNoData) {
  std::array<double, 24> data{};
  const Tensor tensor(data.data(), {2, 3, 4});
  EXPECT_EQ(strides_of(tensor.transposed()), (Values{12, 1, 4}));
  EXPECT_EQ(strides_of(tensor.permuted({2, 0, -2})), (Values{1, 12, 4}));
  const Tensor slice = tensor.sliced(1, 1, 2);
  EXPECT_EQ(slice.data(), &data[4]);
  EXPECT_EQ(slice.size(1), 2);
  EXPECT_EQ(slice.stride(-3), 12);
}

TEST(Tensor, RemembersConst) {
  float value = 0;
  EXPECT_TRUE(Tensor(&value, {1}).writable());
  EXPECT_FALSE(Tensor(static_cast<const float*>(&value), {1}).writable());
  EXPECT_FALSE(Tensor());
}

TEST(Tensor, RejectsWhatNoMemoryCanBe) {
  const auto make = [](const Values& sizes) { Tensor(nullptr, DType::f32, sizes); };
  EXPECT_TRUE(is_rejected("13 dimensions", [&] { make(Values(13, 1)); }));
  EXPECT_TRUE(is_rejected("[2, -1]", [&] { make({2, -1}); }));
  EXPECT_TRUE(is_rejected("overflow", [&] { make({1LL << 40, 1LL << 40}); }));
  EXPECT_TRUE(is_rejected("differ in number", [] { Tensor(nullptr, DType::f32, {2, 2}, {1}); }));
  EXPECT_TRUE(is_rejected("not a data type", [] { Tensor(nullptr, DType::none, {2}); }));
}

TEST(Tensor, RejectsViewsOutsideItself) {
  const Tensor tensor(nullptr, DType::f16, {2, 3});
  EXPECT_TRUE(is_rejected("no dimension 2", [&] { tensor.size(2); }));
  EXPECT_TRUE(is_rejected("not an order", [&] { tensor.permuted({1, 1}); }));
  EXPECT_TRUE(is_rejected("do not fit", [&] { tensor.sliced(1, 2, 2); }));
}

}  // namespace
}  // namespace hotplan::test
