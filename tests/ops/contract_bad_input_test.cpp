#include <hotplan/hotplan.hpp>

#include "support/bad_input.hpp"

namespace hotplan::test {
namespace {

class BadContract : public BadInput<ContractArgs, contract> {
 public:
  BadContract() {
    args = valid = {.spec = "mk,kn->mn",
                    .a = Tensor(in.data(), {2, 3}),
                    .b = Tensor(in.data(), {3, 4}),
                    .out = Tensor(out.data(), {2, 4})};
  }

  testing::AssertionResult refuses(std::string_view spec, std::string_view words) {
    args.spec = spec;
    return refused(words);
  }
};

TEST_F(BadContract, ABadSpecIsNamedByItsIndex) {
  EXPECT_TRUE(refuses("mk,kn->mq", "out has index 'q', which is in neither a nor b"));
  EXPECT_TRUE(refuses("mk,kn->mm", "out has index 'm' twice"));
  EXPECT_TRUE(refuses("km,kn->mn", "index 'k' has extent 2 in a but 3 in b"));
  EXPECT_TRUE(refuses("mk,kn->nm", "index 'n' has extent 4 in b but 2 in out"));
  EXPECT_TRUE(refuses("mm,kn->mn", "index 'm' has extent 2 in a but 3 in a"));
  EXPECT_TRUE(refuses("m...,k...->m...", "dimension -1 of the ellipsis has extent 3 in a but 4"));
  EXPECT_TRUE(refuses("mkj,kn->mn", "a has sizes [2, 3], but is given 3 indices"));
  EXPECT_TRUE(refuses("m1,1n->mn", "has '1'"));
  EXPECT_TRUE(refuses("m\xc3\xa9,kn->mn", "the byte 0xc3"));
  EXPECT_TRUE(refuses("mk,kn->m->n", "has '-'"));
  EXPECT_TRUE(refuses("mk->mk", "two inputs"));
  EXPECT_TRUE(refuses("mk,kn,nj->mj", "two inputs"));
  EXPECT_TRUE(refuses("abcdefghijklm,kn->mn", "at most 12"));
  EXPECT_TRUE(refuses("", "is given 0 modes"));
}

TEST_F(BadContract, SoAreBadModes) {
  args.a_modes = {1, 2};
  EXPECT_TRUE(refused("either a spec or modes"));
  valid.spec = {};
  valid.a_modes = {-5, 'k'};
  valid.b_modes = {'k', 9};
  args = valid;
  args.out_modes = {-5, 10};
  EXPECT_TRUE(refused("out has mode 10, which is in neither"));
  args.out_modes = {-5, 'k'};
  EXPECT_TRUE(refused("mode 107 ('k') has extent 3 in b but 4 in out"));
}

TEST_F(BadContract, OperandsMustFit) {
  args.b = {};
  EXPECT_TRUE(refused("b is required"));
  args.b = Tensor(in.data(), DType::bf16, {3, 4});
  EXPECT_TRUE(refused("b is bf16 but a is f32"));
  args.c = Tensor(in.data(), {3});
  EXPECT_TRUE(refused("c has sizes [3], which do not broadcast to [2, 4]"));
  args.beta = 1;
  EXPECT_TRUE(refused("there is no c"));
  args.a = Tensor(out.data(), {2, 3});
  EXPECT_TRUE(refused("out overlaps a"));
  args.spec = "mj,kn->mn";
  args.a = Tensor(in.data(), {2, std::int64_t{1} << 40}, {0, 0});
  args.b = Tensor(in.data(), {std::int64_t{1} << 40, 4}, {0, 0});
  EXPECT_TRUE(refused("more than 2^56 terms"));
}

TEST_F(BadContract, LinesAndGraphsNameTheirOwnLetters) {
  const auto bad_line = [](const char* line, const char* words) {
    return fails_with(ErrorCode::syntax, words, [&] { static_cast<void>(Problem(line)); });
  };
  EXPECT_TRUE(bad_line("contract extent=4", "spec is missing"));
  EXPECT_TRUE(bad_line("contract spec=mk,kn->mn extent_m=2 extent_k=2", "extent_n is missing"));
  EXPECT_TRUE(bad_line("contract spec=mk,kn->mn extent=2 extent_a=3", "'extent_a' is not a key"));
  EXPECT_TRUE(is_rejected("index 'z'", [] { Problem("contract spec=mk,kn->mz extent=2"); }));

  Graph graph;
  graph.input("x", DType::f32, {2, 3}).output("y", DType::f32, {2, 3});
  EXPECT_TRUE(is_rejected("spec is required",
                          [&] { graph.add("contract", {{"a", "x"}, {"b", "x"}, {"out", "y"}}); }));
  graph.add("contract", {{"spec", "pq,qr->pr"}, {"a", "x"}, {"b", "x"}, {"out", "y"}});
  EXPECT_TRUE(
      is_rejected("index 'q' has extent 3 in a but 2 in b", [&] { context.compile(graph); }));
}

using BadCopy = BadInput<CopyArgs, copy>;

TEST_F(BadCopy, IsRefused) {
  args = valid = {.x = Tensor(in.data(), {4, 4}), .out = Tensor(out.data(), {4, 4})};
  args.x = Tensor(in.data(), {4, 3});
  EXPECT_TRUE(refused("x has sizes [4, 3], which do not broadcast to [4, 4]"));
  args.x = Tensor(in.data(), DType::i32, {4, 4});
  EXPECT_TRUE(refused("x is i32"));
  args.x = args.out.transposed();
  EXPECT_TRUE(refused("out overlaps x"));
  args.out = Tensor(out.data(), {4, 4}, {0, 1});
  EXPECT_TRUE(refused("overlaps itself"));
}

}  // namespace
}  // namespace hotplan::test
