#include <algorithm>

#include "support/mock_files.hpp"

namespace hotplan::mock {
namespace {

/// Too many elements to compare them all with the reference.
constexpr Shape kLarge{.m = 1100, .n = 1000, .k = 1};

Candidate wrong(double microseconds, const char* name = "wrong") {
  return flawed(Flaw::wrong_value, timed(name, microseconds));
}

class WrongCandidate : public FileTest, public ::testing::WithParamInterface<Tuning> {
 protected:
  void expect_shunned(Context& context, const Product& product) const {
    EXPECT_EQ(std::ranges::count(served(), "wrong"), 0);
    EXPECT_TRUE(product.correct());
    EXPECT_GE(context.stats().wrong_candidates, 1);
    const CandidateInfo info = explained(context, gemm_problem(product.args()), "wrong");
    EXPECT_TRUE(info.remark.starts_with("wrong: ")) << info.remark;
    context.save(file);
    EXPECT_FALSE(candidates_in(file).contains("wrong"));
    EXPECT_EQ(list_plan_file(file).damaged, 0);
  }

  /// Prepares first, since an incremental call does not wait for the default's check.
  void tune_and_expect_shunned(Shape shape = {}) const {
    Context context = open({.tuning = GetParam()});
    const Product product(shape);
    context.prepare(gemm_problem(product.args()));
    settle(context, [&] { product.run(context); });
    context.clear();
    product.run(context);
    expect_shunned(context, product);
  }

  /// Leaves the calls that came before the check on a stream of their own.
  static void tune_a_bucket(Context& context) {
    const Stream stream;
    for (const Product& product : {Product({.m = 8}), Product({.m = 99})}) {
      settle(context, [&] {
        product.run(context, {.stream = stream.handle()});
        stream.finish();
      });
    }
  }
};

TEST_P(WrongCandidate, TheFastestNeverServesWhateverItsFlaw) {
  for (const Flaw flaw : {Flaw::wrong_value, Flaw::element_unwritten, Flaw::writes_past_output}) {
    script().offer({timed("slow", 300), flawed(flaw, timed("wrong", 100)), timed("right", 200)});
    tune_and_expect_shunned();
    EXPECT_EQ(last_candidate(), "right");
  }
}

TEST_P(WrongCandidate, NorDoesTheDefault) {
  script().offer({wrong(100), timed("slow", 900), timed("right", 300)});
  tune_and_expect_shunned();
  EXPECT_EQ(last_candidate(), "right");
}

TEST_P(WrongCandidate, OneWrongElementOfALargeOutputIsFound) {
  script().offer({timed("right", 900), wrong(300)});
  tune_and_expect_shunned(kLarge);
}

TEST_P(WrongCandidate, OneWrongElementOfTheDefaultsLargeOutputIsFound) {
  script().offer({wrong(300), timed("right", 900)});
  tune_and_expect_shunned(kLarge);
}

TEST_P(WrongCandidate, IfAllAreWrongTheGeneralPathServes) {
  script().offer({wrong(100), wrong(200, "worse")});
  tune_and_expect_shunned();
  EXPECT_EQ(last_candidate(), "general");
}

TEST_P(WrongCandidate, IfAllAreWrongForABucketTheGeneralPathServesIt) {
  script().offer({wrong(100), wrong(200, "worse")});
  Context context = open({.tuning = GetParam()});
  const Prepared prepared = context.prepare("gemm m=129..136 n=16 k=16 bias=1");
  const Product product({.m = 131});
  const Stream stream;
  product.run(context, {.stream = stream.handle()});
  stream.finish();
  context.wait();
  product.run(context);
  expect_shunned(context, product);
}

TEST_P(WrongCandidate, ItIsNoLongerTheDefaultForItsFamily) {
  Candidate right = timed("right", 300);
  right.grade = Grade::adequate;
  script().offer({wrong(100), right});
  Context context = open({.tuning = GetParam(), .refine_after = {}});
  tune_a_bucket(context);
  for (const Product& product : {Product({.m = 101}), Product({.m = 300})}) {
    settle(context, [&] { product.run(context); });
  }
  EXPECT_EQ(std::ranges::count(served(), "wrong"), 0);
}

TEST_P(WrongCandidate, APlanFileCannotBringItBack) {
  const Product product;
  const auto tuned_with = [&](const std::vector<Candidate>& offered) {
    script().offer(offered);
    Context context = open();
    tune(context, std::vector<Envelope>{gemm_problem(product.args())});
    return context;
  };
  const Bytes faster = tuned_with({timed("slow", 300), timed("right", 50)}).save();
  tuned_with({timed("slow", 300), timed("wrong", 10)}).save(file);
  script().offer({timed("slow", 300), wrong(10), timed("right", 200)});
  Context context = open({.tuning = GetParam()});
  settle(context, [&] { product.run(context); });
  context.load(faster);
  context.load(file);
  product.run(context);
  expect_shunned(context, product);
}

TEST_P(WrongCandidate, OneThatCannotLaunchIsPassedOver) {
  script().offer(
      {timed("slow", 300), flawed(Flaw::launch_fails, timed("broken", 1)), timed("right", 200)});
  Context context = open({.tuning = GetParam()});
  settle(context, [&] { call(context); });
  EXPECT_EQ(last_candidate(), "right");
}

INSTANTIATE_TEST_SUITE_P(Tuning, WrongCandidate,
                         ::testing::Values(Tuning::incremental, Tuning::exhaustive));

TEST_F(FileTest, TuneNamesAWrongDefault) {
  script().offer({wrong(100), timed("slow", 400), timed("right", 300)});
  Context context = open();
  TuneResult last;
  tune(context, std::vector{Envelope("gemm m=8 n=8 k=8")}, [&](const TuneResult& result) {
    last = result;
    return true;
  });
  EXPECT_EQ(last.before + ' ' + last.after, "mock/wrong mock/right");
  EXPECT_TRUE(last.note.starts_with("mock/wrong: wrong: out[0, 4, 4]")) << last.note;
}

}  // namespace
}  // namespace hotplan::mock
