// A linear layer whose number of tokens changes with every call, and which never waits for a plan.
#include <hotplan/hotplan.hpp>

#include <cstdint>
#include <iostream>
#include <vector>

int main() {
  constexpr std::int64_t kMostTokens = 128;
  constexpr std::int64_t kInputs = 256;
  constexpr std::int64_t kOutputs = 512;
  const std::vector<float> x(kMostTokens * kInputs, 1.0F);
  const std::vector<float> weights(kOutputs * kInputs, 0.5F);
  const std::vector<float> bias(kOutputs, 2.0F);
  std::vector<float> y(kMostTokens * kOutputs);

  hotplan::Context context({.device = "cpu"});
  // The plans stay pinned for as long as `prepared` lives.
  const hotplan::Prepared prepared =
      context.prepare("gemm m=1..128 n=512 k=256 b=transposed bias=1 activation=relu");
  const std::uint64_t builds_before = context.stats().builds;

  for (std::int64_t tokens = 1; tokens <= kMostTokens; ++tokens) {
    hotplan::gemm(context, {.a = hotplan::Tensor(x.data(), {tokens, kInputs}),
                            .b = hotplan::Tensor(weights.data(), {kOutputs, kInputs}).transposed(),
                            .bias = hotplan::Tensor(bias.data(), {kOutputs}),
                            .out = hotplan::Tensor(y.data(), {tokens, kOutputs}),
                            .activation = hotplan::Activation::relu});
  }

  std::cout << "prepared " << prepared.plan_count() << " plans; " << kMostTokens << " shapes built "
            << context.stats().builds - builds_before << " more; y ends with " << y.back() << '\n';
}
