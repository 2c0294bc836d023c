// What each operation computes.
#include <algorithm>
#include <cmath>
#include <optional>

#include "tensor_libraries/fixture.hpp"

namespace hotplan::tensor_library::test {
namespace {

using Operations = Library;
using Function = std::function<Number(Number)>;

constexpr std::array kTypes{kF16, kBf16, kF32, kF64, kC64, kC128};

/// Every type holds it exactly.
Number factor(TypeCode type, double real) { return {real, is_complex(type) ? 0.25 : 0}; }

TEST_F(Operations, AContractionInEachTypeAndWithAnyWorkspace) {
  for (const TypeCode type : kTypes) {
    for (const auto amount : {CONSTANT(WORKSPACE_MIN), CONSTANT(WORKSPACE_MAX)}) {
      SCOPED_TRACE(type);
      const Array a = random(type, "mkbl"), b = random(type, "lnbk", 1), c = random(type, "nbm", 2);
      const Array d = poisoned(type, "mnb");
      EXPECT_OK(NAMED(CreateContraction)(handle, new_operation(), a.descriptor, a.modes.data(),
                                         CONSTANT(OP_CONJ), b.descriptor, b.modes.data(), kSame,
                                         c.descriptor, c.modes.data(), kSame, d.descriptor,
                                         d.modes.data(), compute_for(type)));
      const Planned p = plan(nullptr, amount);
      EXPECT_EQ(p.bytes == 0, amount == CONSTANT(WORKSPACE_MIN));
      const Number alpha = factor(type, 1.5), beta = factor(type, -0.5);
      EXPECT_OK(NAMED(Contract)(handle, p.plan, Value(alpha, p.scalar_type), a.data(), b.data(),
                                Value(beta, p.scalar_type), c.data(), d.data(), p.workspace(),
                                p.bytes, nullptr));
      expect_values(d, [&](const Point& point) {
        const auto term = [&](const Point& at) { return std::conj(a.at(at)) * b.at(at); };
        return (alpha * sum_over("kl", point, term)) + (beta * c.at(point));
      });
    }
  }
}

TEST_F(Operations, ContractionsOfMixedTypesScalarsDiagonalsAndManyModes) {
  const auto check = [&](const Array& a, const Array& b, const Array& out) {
    SCOPED_TRACE(a.letters + "," + b.letters + "->" + out.letters);
    EXPECT_OK(describe_product(a, b, out));
    expect_product(plan(), a, b, out);
  };
  check(random(kF64, "mk"), random(kC128, "kn"), poisoned(kC128, "mn"));
  check(random(kBf16, "mk"), random(kBf16, "kn"), poisoned(kF32, "nm", 3));
  check(random(kF32, "mk"), random(kF32, "km"), poisoned(kF32, ""));
  check(random(kF32, ""), random(kF32, "lm"), poisoned(kF32, "m"));
  check(random(kF64, "kmk"), random(kF64, "n"), poisoned(kF64, "nm"));
  for (const char letter : std::string("ABCDEFG")) extents[letter] = 1;
  check(random(kF64, "aAbBcCdDeEfFgGk"), random(kF64, "kh"), poisoned(kF64, "hGgFfEeDdCcBbAa"));
}

TEST_F(Operations, AContractionAppliesItsOperatorsInPlace) {
  const Array a = random(kF32, "mk", 1), b = random(kF32, "nk"), c = random(kF32, "mn");
  Array before = poisoned(kF32, "mn");
  for_each_point("mn", {}, [&](const Point& point) { before.set(point, c.at(point)); });
  EXPECT_OK(NAMED(CreateContraction)(
      handle, new_operation(), a.descriptor, a.modes.data(), CONSTANT(OP_EXP), b.descriptor,
      b.modes.data(), CONSTANT(OP_ABS), c.descriptor, c.modes.data(), CONSTANT(OP_SIN),
      c.descriptor, c.modes.data(), compute_for(kF32)));
  const Planned p = plan(nullptr, CONSTANT(WORKSPACE_MIN));
  const auto run = [&](std::uint64_t bytes) {
    return NAMED(Contract)(handle, p.plan, Value(2, kF32), a.data(), b.data(), Value(3, kF32),
                           c.data(), c.data(), p.workspace(), bytes, nullptr);
  };
  PlanPtr starved = nullptr;
  EXPECT_STATUS(INSUFFICIENT_WORKSPACE,
                NAMED(CreatePlan)(handle, &starved, operation, nullptr, p.bytes - 1));
  EXPECT_STATUS(INSUFFICIENT_WORKSPACE, run(p.bytes - 1));
  EXPECT_OK(run(p.bytes));
  expect_values(
      c,
      [&](const Point& point) {
        const auto term = [&](const Point& at) { return std::exp(a.at(at)) * std::abs(b.at(at)); };
        return (2.0 * sum_over("k", point, term)) + (3.0 * std::sin(before.at(point)));
      },
      32);
}

TEST_F(Operations, ARefusedContractionHasNotAppliedTheOperatorOfC) {
  extents['k'] = extents['n'];
  const Array a = random(kF32, "mk"), b = random(kF32, "nk"), c = random(kF32, "mn");
  Array before = poisoned(kF32, "mk");
  for_each_point("mk", {}, [&](const Point& point) { before.set(point, a.at(point)); });
  EXPECT_OK(NAMED(CreateContraction)(handle, new_operation(), a.descriptor, a.modes.data(), kSame,
                                     b.descriptor, b.modes.data(), kSame, c.descriptor,
                                     c.modes.data(), CONSTANT(OP_NEG), c.descriptor, c.modes.data(),
                                     compute_for(kF32)));
  const Planned p = plan();
  void* const overlapping_out = a.data();
  EXPECT_STATUS(INVALID_VALUE,
                NAMED(Contract)(handle, p.plan, Value(1, kF32), a.data(), b.data(), Value(1, kF32),
                                c.data(), overlapping_out, p.workspace(), p.bytes, nullptr));
  expect_values(a, [&](const Point& point) { return before.at(point); });
}

TEST_F(Operations, ATrinaryContraction) {
  for (const TypeCode type : {kF32, kC128}) {
    const Array a = random(type, "mk"), b = random(type, "ln", 1), c = random(type, "kl");
    const Array d = random(type, "mn"), e = poisoned(type, "mn");
    EXPECT_OK(NAMED(CreateContractionTrinary)(
        handle, new_operation(), a.descriptor, a.modes.data(), CONSTANT(OP_NEG), b.descriptor,
        b.modes.data(), CONSTANT(OP_CONJ), c.descriptor, c.modes.data(), kSame, d.descriptor,
        d.modes.data(), kSame, e.descriptor, e.modes.data(), compute_for(type)));
    for (const auto amount : {CONSTANT(WORKSPACE_MIN), CONSTANT(WORKSPACE_DEFAULT)}) {
      const Planned p = plan(nullptr, amount);
      const Number alpha = factor(type, amount), beta = factor(type, 0.5);
      EXPECT_OK(NAMED(ContractTrinary)(handle, p.plan, Value(alpha, type), a.data(), b.data(),
                                       c.data(), Value(beta, type), d.data(), e.data(),
                                       p.workspace(), p.bytes, nullptr));
      expect_values(
          e,
          [&](const Point& point) {
            const auto term = [&](const Point& at) {
              return -a.at(at) * std::conj(b.at(at)) * c.at(at);
            };
            return (alpha * sum_over("kl", point, term)) + (beta * d.at(point));
          },
          32);
    }
  }
}

TEST_F(Operations, EachReduction) {
  const auto check = [&](TypeCode type, OperatorCode op,
                         const std::function<Number(Number, Number)>& join) {
    SCOPED_TRACE(op);
    const Array a = random(type, "kmln", 1), c = random(type, "nm"), d = poisoned(type, "nm", 1);
    EXPECT_OK(NAMED(CreateReduction)(handle, new_operation(), a.descriptor, a.modes.data(),
                                     op == CONSTANT(OP_ADD) ? kSame : CONSTANT(OP_COSH),
                                     c.descriptor, c.modes.data(), CONSTANT(OP_CONJ), d.descriptor,
                                     d.modes.data(), op, compute_for(type)));
    const Planned p = plan();
    const Number alpha = factor(type, -2), beta = factor(type, 0.5);
    EXPECT_OK(NAMED(Reduce)(handle, p.plan, Value(alpha, p.scalar_type), a.data(),
                            Value(beta, p.scalar_type), c.data(), d.data(), p.workspace(), p.bytes,
                            nullptr));
    expect_values(
        d,
        [&](const Point& point) {
          std::optional<Number> all;
          for_each_point("kl", point, [&](const Point& at) {
            const Number one = op == CONSTANT(OP_ADD) ? a.at(at) : std::cosh(a.at(at));
            all = all ? join(*all, one) : one;
          });
          return (alpha * all.value_or(NAN)) + (beta * std::conj(c.at(point)));
        },
        op == CONSTANT(OP_MUL) ? 64 : 8);
  };
  for (const TypeCode type : kTypes) check(type, CONSTANT(OP_ADD), std::plus());
  check(kC64, CONSTANT(OP_MUL), std::multiplies());
  check(kF32, CONSTANT(OP_MAX), [](Number x, Number y) { return std::max(x.real(), y.real()); });
  check(kF64, CONSTANT(OP_MIN), [](Number x, Number y) { return std::min(x.real(), y.real()); });
}

TEST_F(Operations, AReductionIntoF32KeepsItsOperatorsResultsInF32) {
  Array a = random(kF16, "mk");
  const Array d = poisoned(kF32, "m");
  for_each_point("mk", {}, [&](const Point& point) { a.set(point, 12); });
  EXPECT_OK(NAMED(CreateReduction)(
      handle, new_operation(), a.descriptor, a.modes.data(), CONSTANT(OP_EXP), d.descriptor,
      d.modes.data(), kSame, d.descriptor, d.modes.data(), CONSTANT(OP_MAX), compute_for(kF32)));
  const Planned p = plan();
  EXPECT_OK(NAMED(Reduce)(handle, p.plan, Value(0x1p-18, kF32), a.data(), Value(0, kF32), nullptr,
                          d.data(), p.workspace(), p.bytes, nullptr));
  expect_values(d, [](const Point& /*point*/) { return Number(0x1p-18 * std::exp(12)); }, 8);
}

TEST_F(Operations, ANarrowingPermutationTakesAScalarOfItsComputeType) {
  const Array a = random(kF64, "mn"), out = poisoned(kF32, "nm");
  EXPECT_OK(NAMED(CreatePermutation)(handle, new_operation(), a.descriptor, a.modes.data(), kSame,
                                     out.descriptor, out.modes.data(), compute_for(kF64)));
  EXPECT_OK(NAMED(Permute)(handle, plan().plan, Value(1, kF64), a.data(), out.data(), nullptr));
  expect_values(out, [&](const Point& point) { return a.at(point); });
}

TEST_F(Operations, APermutationAppliesEachUnaryOperator) {
#define SAME_NAME(name, function)                                                   \
  {                                                                                 \
    CONSTANT(OP_##name), [](Number x) -> Number { return std::function(x.real()); } \
  }
  const auto soft_plus = [](Number x) { return std::log(1.0 + std::exp(x)); };
  const std::map<OperatorCode, Function> functions{
      SAME_NAME(SQRT, sqrt),
      SAME_NAME(TANH, tanh),
      SAME_NAME(EXP, exp),
      SAME_NAME(LOG, log),
      SAME_NAME(ABS, abs),
      SAME_NAME(SIN, sin),
      SAME_NAME(COS, cos),
      SAME_NAME(TAN, tan),
      SAME_NAME(SINH, sinh),
      SAME_NAME(COSH, cosh),
      SAME_NAME(ASIN, asin),
      SAME_NAME(ACOS, acos),
      SAME_NAME(ATAN, atan),
      SAME_NAME(ASINH, asinh),
      SAME_NAME(ACOSH, acosh),
      SAME_NAME(ATANH, atanh),
      SAME_NAME(CEIL, ceil),
      SAME_NAME(FLOOR, floor),
      {kSame, std::identity()},
      {CONSTANT(OP_CONJ), std::identity()},
      {CONSTANT(OP_NEG), std::negate()},
      {CONSTANT(OP_RCP), [](Number x) { return 1.0 / x; }},
      {CONSTANT(OP_RELU), [](Number x) { return std::max(x.real(), 0.0); }},
      {CONSTANT(OP_SIGMOID), [](Number x) { return 1.0 / (1.0 + std::exp(-x)); }},
      {CONSTANT(OP_SWISH), [](Number x) { return x / (1.0 + std::exp(-x)); }},
      {CONSTANT(OP_SOFT_PLUS), soft_plus},
      {CONSTANT(OP_MISH), [&](Number x) { return x * std::tanh(soft_plus(x)); }},
      {CONSTANT(OP_SOFT_SIGN), [](Number x) { return x / (1 + std::abs(x)); }}};
#undef SAME_NAME
  for (const auto& row : functions) {
    const OperatorCode op = row.first;
    SCOPED_TRACE(op);
    const bool positive = op == CONSTANT(OP_SQRT) || op == CONSTANT(OP_LOG);
    const Array a = random(kF64, "mn", 0, op == CONSTANT(OP_ACOSH) ? 1.25 : positive ? 0.125 : -1);
    const Array b = poisoned(kF64, "nkm");
    EXPECT_OK(NAMED(CreatePermutation)(handle, new_operation(), a.descriptor, a.modes.data(), op,
                                       b.descriptor, b.modes.data(), compute_for(kF64)));
    EXPECT_OK(NAMED(Permute)(handle, plan().plan, Value(2, kF64), a.data(), b.data(), nullptr));
    expect_values(b, [&](const Point& point) { return 2.0 * row.second(a.at(point)); }, 32);
  }
}

TEST_F(Operations, APermutationConvertsAndConjugates) {
  for (const auto& [from, to] :
       {std::pair(kF32, kF16), {kBf16, kF32}, {kC128, kC64}, {kF16, kC64}}) {
    const Array a = random(from, "mkn", 1), b = poisoned(to, "nmk");
    EXPECT_OK(NAMED(CreatePermutation)(handle, new_operation(), a.descriptor, a.modes.data(),
                                       CONSTANT(OP_CONJ), b.descriptor, b.modes.data(),
                                       compute_for(to)));
    const Planned p = plan();
    const Number alpha = factor(to, 1.5);
    EXPECT_OK(
        NAMED(Permute)(handle, p.plan, Value(alpha, p.scalar_type), a.data(), b.data(), nullptr));
    expect_values(b, [&](const Point& point) { return alpha * std::conj(a.at(point)); });
  }
}

TEST_F(Operations, APermutationPadsItsOutput) {
  const Array a = random(kF32, "mnk"), inside = poisoned(kF32, "knm");
  EXPECT_OK(NAMED(CreatePermutation)(handle, new_operation(), a.descriptor, a.modes.data(), kSame,
                                     inside.descriptor, inside.modes.data(), compute_for(kF32)));
  const std::array<std::uint32_t, 3> left{1, 0, 2}, right{0, 3, 1};
  const float value = -7;
  EXPECT_OK(NAMED(OperationDescriptorSetAttribute)(
      handle, operation, CONSTANT(OPERATION_DESCRIPTOR_PADDING_LEFT), &left, sizeof left));
  EXPECT_OK(NAMED(OperationDescriptorSetAttribute)(
      handle, operation, CONSTANT(OPERATION_DESCRIPTOR_PADDING_RIGHT), &right, sizeof right));
  EXPECT_OK(NAMED(OperationDescriptorSetAttribute)(
      handle, operation, CONSTANT(OPERATION_DESCRIPTOR_PADDING_VALUE), &value, sizeof value));
  std::array<std::uint32_t, 3> read{};
  EXPECT_OK(NAMED(OperationDescriptorGetAttribute)(
      handle, operation, CONSTANT(OPERATION_DESCRIPTOR_PADDING_RIGHT), &read, sizeof read));
  EXPECT_EQ(read, right);
  extents.insert({{'K', 4}, {'N', 10}, {'M', 8}});
  const Array padded = poisoned(kF32, "KNM");
  EXPECT_OK(NAMED(Permute)(handle, plan().plan, Value(2, kF32), a.data(), padded.data(), nullptr));
  expect_values(padded, [&](const Point& at) {
    const Point point{{'k', at.at('K') - 1}, {'n', at.at('N')}, {'m', at.at('M') - 2}};
    const auto within = [&](const auto& one) {
      return one.second >= 0 && one.second < extents[one.first];
    };
    return std::ranges::all_of(point, within) ? 2.0 * a.at(point) : Number(value);
  });
}

TEST_F(Operations, PaddingMustFitTheGapsOfAStridedOutput) {
  const Array a = random(kF32, "mn"), inside = poisoned(kF32, "nm", 1);
  const Array room = poisoned(kF32, "nm", 2);
  const auto permute_with = [&](std::uint32_t padding) {
    EXPECT_OK(NAMED(CreatePermutation)(handle, new_operation(), a.descriptor, a.modes.data(), kSame,
                                       inside.descriptor, inside.modes.data(), compute_for(kF32)));
    const std::array right{padding, padding};
    EXPECT_OK(NAMED(OperationDescriptorSetAttribute)(
        handle, operation, CONSTANT(OPERATION_DESCRIPTOR_PADDING_RIGHT), &right, sizeof right));
    return NAMED(Permute)(handle, plan().plan, Value(1, kF32), a.data(), room.data(), nullptr);
  };
  EXPECT_OK(permute_with(1));
  EXPECT_STATUS(INVALID_VALUE, permute_with(2));
}

TEST_F(Operations, ABinaryElementwiseOperationInEachType) {
  for (const TypeCode type : kTypes) {
    const Array a = random(type, "nm", 1), c = random(type, "mkn"), d = poisoned(type, "mkn");
    EXPECT_OK(NAMED(CreateElementwiseBinary)(handle, new_operation(), a.descriptor, a.modes.data(),
                                             CONSTANT(OP_CONJ), c.descriptor, c.modes.data(),
                                             CONSTANT(OP_NEG), d.descriptor, d.modes.data(),
                                             CONSTANT(OP_MUL), compute_for(type)));
    const Planned p = plan();
    const Number alpha = factor(type, 1.5), gamma = factor(type, 0.75);
    EXPECT_OK(NAMED(ElementwiseBinaryExecute)(handle, p.plan, Value(alpha, p.scalar_type), a.data(),
                                              Value(gamma, p.scalar_type), c.data(), d.data(),
                                              nullptr));
    expect_values(d,
                  [&](const Point& at) { return alpha * std::conj(a.at(at)) * gamma * -c.at(at); });
  }
}

TEST_F(Operations, ATrinaryElementwiseOperationReadsNoInputWhoseScalarIsZero) {
  const Array a = random(kF32, "nm"), b = random(kF16, "k"), c = random(kF32, "mkn", 1);
  const Array shape = poisoned(kF32, "mkn");
  EXPECT_OK(NAMED(CreateElementwiseTrinary)(
      handle, new_operation(), a.descriptor, a.modes.data(), kSame, b.descriptor, b.modes.data(),
      kSame, c.descriptor, c.modes.data(), kSame, shape.descriptor, shape.modes.data(),
      CONSTANT(OP_MAX), CONSTANT(OP_ADD), compute_for(kF32)));
  const Planned p = plan();
  for (int used = 0; used < 8; ++used) {
    const double alpha = used & 1, beta = used & 2, gamma = used & 4;
    const Array d = poisoned(kF32, "mkn");
    EXPECT_OK(NAMED(ElementwiseTrinaryExecute)(handle, p.plan, Value(alpha, kF32),
                                               alpha != 0 ? a.data() : nullptr, Value(beta, kF32),
                                               beta != 0 ? b.data() : nullptr, Value(gamma, kF32),
                                               gamma != 0 ? c.data() : nullptr, d.data(), nullptr));
    expect_values(d, [&](const Point& at) {
      return std::max(alpha * a.at(at).real(), beta * b.at(at).real()) + (gamma * c.at(at));
    });
  }
}

TEST_F(Operations, ScalarsHaveTheTypeThatTheVendorGivesThem) {
  const auto check = [&](TypeCode type, ComputeCode compute, TypeCode of_sum,
                         TypeCode of_permutation) {
    const Array a = random(type, "mn"), out = poisoned(type, "nm");
    EXPECT_OK(NAMED(CreateReduction)(handle, new_operation(), a.descriptor, a.modes.data(), kSame,
                                     out.descriptor, out.modes.data(), kSame, out.descriptor,
                                     out.modes.data(), CONSTANT(OP_ADD), compute));
    const Planned sum = plan();
    EXPECT_EQ(sum.scalar_type, of_sum);
    EXPECT_OK(NAMED(Reduce)(handle, sum.plan, Value(-1.5, of_sum), a.data(), Value(0, of_sum),
                            nullptr, out.data(), sum.workspace(), sum.bytes, nullptr));
    expect_values(out, [&](const Point& point) { return -1.5 * a.at(point); });
    EXPECT_OK(NAMED(CreatePermutation)(handle, new_operation(), a.descriptor, a.modes.data(), kSame,
                                       out.descriptor, out.modes.data(), compute));
    EXPECT_OK(NAMED(Permute)(handle, plan().plan, Value(0.375, of_permutation), a.data(),
                             out.data(), nullptr));
    expect_values(out, [&](const Point& point) { return 0.375 * a.at(point); });
  };
  const auto by_library = [](TypeCode cutensor, TypeCode hiptensor) {
    return kIsHiptensor ? hiptensor : cutensor;
  };
  check(kF16, CONSTANT(COMPUTE_DESC_16F), by_library(kF32, kF16), kF16);
  check(kF16, CONSTANT(COMPUTE_DESC_32F), kF32, kF32);
  check(kF32, CONSTANT(COMPUTE_DESC_16BF), by_library(kF32, kBf16), by_library(kF32, kBf16));
  check(kF64, CONSTANT(COMPUTE_DESC_32F), by_library(kF64, kF32), by_library(kF64, kF32));
  check(kC64, CONSTANT(COMPUTE_DESC_32F), by_library(kC64, kF32), by_library(kC64, kF32));
}

TEST_F(Operations, CountTheirFlopsAndBytes) {
  const auto get = [&](NAMED(OperationDescriptorAttribute_t) attribute) {
    float value = 0;
    EXPECT_OK(
        NAMED(OperationDescriptorGetAttribute)(handle, operation, attribute, &value, sizeof value));
    return value;
  };
  const Array a = random(kF64, "mk"), b = random(kF64, "kn"), c = random(kF64, "nl");
  EXPECT_OK(describe_product(a, b, poisoned(kF64, "mn")));
  EXPECT_EQ(get(CONSTANT(OPERATION_DESCRIPTOR_FLOPS)), 2 * 5 * 7 * 3);
  EXPECT_EQ(get(CONSTANT(OPERATION_DESCRIPTOR_MOVED_BYTES)), 8 * (15 + 21 + 35));
  const Array e = poisoned(kF64, "ml");
  EXPECT_OK(NAMED(CreateContractionTrinary)(
      handle, new_operation(), a.descriptor, a.modes.data(), kSame, b.descriptor, b.modes.data(),
      kSame, c.descriptor, c.modes.data(), kSame, nullptr, nullptr, kSame, e.descriptor,
      e.modes.data(), compute_for(kF64)));
  EXPECT_EQ(get(CONSTANT(OPERATION_DESCRIPTOR_FLOPS)), 2 * ((3 * 7 * 4) + (5 * 3 * 4)));
}

}  // namespace
}  // namespace hotplan::tensor_library::test
