#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <string>

#include "support/host_array.hpp"

namespace hotplan::test {
namespace {

/// A contraction on random values in random layouts, with a reference of its own.
class RandomContraction {
 public:
  RandomContraction(std::string a_term, std::string b_term, std::string out_term, unsigned seed)
      : random_(seed),
        terms_{std::move(a_term), std::move(b_term), std::move(out_term)},
        a(make(terms_[0])),
        b(make(terms_[1])),
        c(make(terms_[2])),
        out(HostArray<double>::in_random_layout(c.sizes(), random_)) {}

  std::string spec() const { return terms_[0] + ',' + terms_[1] + "->" + terms_[2]; }

  testing::AssertionResult out_is(double alpha, double beta) {
    std::map<Index, double> sums;
    std::string letters;
    Index extents;
    for (const auto& [letter, extent] : extents_) {
      letters += letter;
      extents.push_back(extent);
    }
    for_each_index(extents, [&](const Index& all) {
      const auto of = [&](const std::string& term) {
        Index index;
        for (const char letter : term) index.push_back(all[letters.find(letter)]);
        return index;
      };
      sums[of(terms_[2])] += a.at(of(terms_[0])) * b.at(of(terms_[1]));
    });
    for (const auto& [index, sum] : sums) {
      const double wanted = (alpha * sum) + (beta * c.at(index));
      if (!(std::abs(out.at(index) - wanted) < 1e-11)) {
        return testing::AssertionFailure() << spec() << ": " << out.at(index) << " for " << wanted;
      }
    }
    const auto written =
        std::ranges::count_if(out.memory(), [](double x) { return !std::isnan(x); });
    if (written == std::ssize(sums)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << spec() << ": something was written between the elements";
  }

 private:
  HostArray<double> make(const std::string& term) {
    Index sizes;
    for (const char letter : term) {
      sizes.push_back(extents_.try_emplace(letter, 2 + (random_() % 6)).first->second);
    }
    auto array = HostArray<double>::in_random_layout(sizes, random_);
    array.randomize(random_);
    return array;
  }

  std::mt19937 random_;
  std::array<std::string, 3> terms_;
  std::map<char, std::int64_t> extents_;

 public:
  HostArray<double> a, b, c, out;
};

class Contract : public testing::Test {
 protected:
  Context context{{.device = "cpu"}};
};

TEST_F(Contract, EveryKindOfIndexIsRightOnEveryCandidate) {
  const std::vector<std::array<std::string, 3>> specs{
      {"mk", "kn", "mn"},   {"aebd", "ce", "dcba"}, {"bij", "bjk", "kbi"}, {"ij", "jk", "k"},
      {"ab", "cd", "cadb"}, {"ij", "ji", ""},       {"iij", "jK", "Ki"},   {"", "ij", "ji"},
      {"ij", "ij", "ij"},   {"aA", "Ab", "ba"}};
  unsigned seed = 0;
  for (const auto& [a, b, out] : specs) {
    for (const char* use : {"", "cpu/direct", "cpu/general", "lowering", "lowering/turn_a_b_out"}) {
      RandomContraction one(a, b, out, ++seed);
      const std::string spec = one.spec();
      contract(context,
               {spec, one.a.tensor(), one.b.tensor(), one.c.tensor(), one.out.tensor(), 0.5, -2},
               {.use = use});
      EXPECT_TRUE(one.out_is(0.5, -2)) << use;
    }
  }
}

TEST_F(Contract, ARepeatedSpecIsReadForEachCallsRanks) {
  RandomContraction flat("xk", "kn", "xn", 1);
  RandomContraction deep("xyk", "kn", "xyn", 1);
  for (RandomContraction* one : {&flat, &deep, &flat}) {
    EXPECT_EQ(contract_sizes("...k,kn->...n", one->a.tensor(), one->b.tensor()), one->out.sizes());
  }
}

TEST_F(Contract, ModesAnEllipsisAndAnImpliedOutputMeanWhatLettersDo) {
  RandomContraction one("xyk", "ykn", "xyn", 1);
  const ContractArgs tensors{.a = one.a.tensor(), .b = one.b.tensor(), .out = one.out.tensor()};
  ContractArgs by_modes = tensors;
  by_modes.a_modes = {1000, -7, 0};
  by_modes.b_modes = {-7, 0, 'n'};
  by_modes.out_modes = {1000, -7, 'n'};
  contract(context, by_modes);
  EXPECT_TRUE(one.out_is(1, 0));
  for (const char* spec : {"xyk,ykn->xyn", "...k,...kn->...n", "...k, ...kn", "Qab,abZ -> QaZ"}) {
    ContractArgs by_letters = tensors;
    by_letters.spec = spec;
    EXPECT_EQ(contract_problem(by_letters), contract_problem(by_modes)) << spec;
    EXPECT_EQ(contract_sizes(spec, tensors.a, tensors.b), one.out.sizes()) << spec;
  }
  const Tensor a(nullptr, DType::f32, {2, 3});
  const Tensor b(nullptr, DType::f32, {3, 4});
  EXPECT_EQ(contract_sizes("zk,kb", a, b), Index({4, 2}));
}

TEST_F(Contract, AddsToOutInPlaceOnceForEachCallWhileItIsTuned) {
  RandomContraction one("akb", "kn", "bna", 2);
  one.out = one.c;
  const std::string spec = one.spec();
  constexpr int kCalls = 60;
  for (int call = 0; call < kCalls; ++call) {
    contract(context,
             {spec, one.a.tensor(), one.b.tensor(), one.out.tensor(), one.out.tensor(), 1, 1},
             {.tuning = Tuning::incremental});
    context.wait();
  }
  EXPECT_GT(context.stats().trials, 0);
  EXPECT_TRUE(one.out_is(kCalls, 1));
}

TEST_F(Contract, ALineReadsBackAndAnEnvelopeTakesAnyLetters) {
  const Envelope envelope(
      "contract spec=mhk,nkh->nm extent=4 extent_m=1..9 extent_n=extent_m c=out");
  EXPECT_EQ(envelope.line(),
            "contract dtype=f32 spec=bcd,adc->ab extent_a=extent_b extent_b=1..9 extent_c=4 "
            "extent_d=4 c=out");
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Problem problem = envelope.draw(seed);
    EXPECT_EQ(Problem(problem.line()), problem);
  }
  const auto at = [](std::int64_t m) {
    return ContractArgs{.spec = "mk,kn->nm",
                        .a = {nullptr, DType::f32, {m, 3}},
                        .b = {nullptr, DType::f32, {3, 5}},
                        .out = {nullptr, DType::f32, {5, m}}};
  };
  EXPECT_EQ(contract_envelope(at(1), at(70)).line(),
            Envelope("contract spec=mk,kn->nm extent_m=1..70 extent_k=3 extent_n=5").line());
}

TEST_F(Contract, RunsInAGraphThatSurvivesItsFile) {
  Graph graph;
  graph.size("s", 1, 40)
      .input("x", DType::f32, {"s", 6, 8})
      .input("w", DType::f32, {6, 5})
      .virtual_tensor("product", DType::f32, {8, 5, "s"})
      .output("y", DType::bf16, {8, 5, "s"})
      .add("contract", {{"spec", "skd,kn->dns"}, {"a", "x"}, {"b", "w"}, {"out", "product"}})
      .add("copy", {{"x", "product"}, {"alpha", 2.0}, {"out", "y"}});
  ProgramSample sample(context.compile(Graph::from_json(graph.to_json())));
  for (const int size : {40, 1, 17}) {
    sample.bindings().set_size("s", size);
    const CheckResult result = sample.check();
    EXPECT_EQ(result.failure, "");
    EXPECT_EQ(result.compared, 2 * 40 * size);
  }
}

}  // namespace
}  // namespace hotplan::test
