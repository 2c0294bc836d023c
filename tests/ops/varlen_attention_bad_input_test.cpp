#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include "support/bad_input.hpp"

namespace hotplan::test {
namespace {

class VarlenBadInput : public BadInput<VarlenAttentionArgs, varlen_attention> {
 public:
  VarlenBadInput() {
    args = valid = {.q = input({5, 4, 3}),
                    .k = input({2, 4, 2, 3}),
                    .v = input({2, 4, 2, 2}),
                    .q_starts = input({3}, DType::i32),
                    .kv_lengths = input({2}, DType::i32),
                    .page_table = input({2, 6}, DType::i32),
                    .out = Tensor(out.data(), {5, 4, 2})};
  }

  Tensor input(Extents sizes, DType dtype = DType::f32) { return {in.data(), dtype, sizes}; }
};

TEST_F(VarlenBadInput, SizesThatDoNotFit) {
  args.q = input({1, 5, 4, 3});
  EXPECT_TRUE(refused(
      "varlen_attention: q needs the dimensions [tokens, heads, dim], but has sizes [1, 5, 4, 3]"));
  args.k = input({8, 2, 3});
  EXPECT_TRUE(
      refused("k needs the dimensions [pages, page_size, kv_heads, dim] beside a page_table"));
  args.k = input({2, 4, 2, 2});
  EXPECT_TRUE(refused("q has a head size of 3 but k of 2"));
  args.v = input({2, 2, 4, 2});
  EXPECT_TRUE(refused("k has sizes [2, 4, 2, 3] but v has [2, 2, 4, 2]"));
  args.k = input({2, 2, 3, 3});
  args.v = input({2, 2, 3, 2});
  EXPECT_TRUE(refused("k has 3 heads, which do not divide q's 4"));
  args.out = Tensor(out.data(), {5, 4, 3});
  EXPECT_TRUE(refused("the result has sizes [5, 4, 2] but out has [5, 4, 3]"));
  args.lse = Tensor(&out[40], {4, 5});
  EXPECT_TRUE(refused("has sizes [5, 4] but lse has [4, 5]"));
  args.q_starts = input({0}, DType::i32);
  EXPECT_TRUE(refused("q_starts is empty"));
  args.kv_lengths = input({1}, DType::i32);
  EXPECT_TRUE(refused("kv_lengths has sizes [1] but the number of sequences is 2"));
  args.page_table = input({1, 6}, DType::i32);
  EXPECT_TRUE(refused("page_table has 1 rows but q_starts gives 2 sequences"));
}

TEST_F(VarlenBadInput, AFormThatIsNeitherPackedNorPaged) {
  args.kv_lengths = {};
  EXPECT_TRUE(refused("page_table needs kv_lengths"));
  args.kv_starts = args.q_starts;
  EXPECT_TRUE(refused("kv_starts is for packed keys, and page_table for paged ones"));
  args.page_table = {};
  EXPECT_TRUE(refused("v needs the dimensions [kv_tokens, kv_heads, dim] without a page_table"));
  args.page_table = {};
  args.k = input({8, 2, 3});
  args.v = input({8, 2, 2});
  EXPECT_TRUE(refused("k has 8 tokens and q 5, so kv_starts is required"));
  EXPECT_TRUE(is_rejected("page_size is given, but no page_table",
                          [] { Problem("varlen_attention tokens=4 d_qk=8 page_size=16"); }));
}

TEST_F(VarlenBadInput, TypesAndScales) {
  args.k = input({2, 4, 2, 3}, DType::f16);
  EXPECT_TRUE(refused("k is f16, neither f8_e4m3 nor q's f32"));
  args.k = input({2, 4, 2, 3}, DType::f8_e4m3);
  EXPECT_TRUE(refused("v is f32 but k is f8_e4m3"));
  args.page_table = input({2, 6});
  EXPECT_TRUE(refused("page_table is f32, not i32"));
  args.k_scale = 1e30;
  args.scale = 1e30;
  EXPECT_TRUE(refused("scale * k_scale is"));
  args.v_scale = 1e300;
  EXPECT_TRUE(refused("v_scale is 1e+300, which is not finite in f32"));
}

}  // namespace
}  // namespace hotplan::test
