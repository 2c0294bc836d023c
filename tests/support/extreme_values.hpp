// Values at the edges of floating point, which every candidate of every device must treat alike.
#pragma once

#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory_resource>
#include <string>
#include <vector>

#include "support/typed_copy.hpp"

namespace hotplan::test {

class ExtremeValues {
 public:
  /// `memory` must be within reach of both the host and the context's device.
  ExtremeValues(Context& context, std::pmr::memory_resource* memory,
                std::function<void()> synchronize)
      : context_(context), memory_(memory), synchronize_(std::move(synchronize)) {}

  void expect_alpha_of_zero_to_hide_nan() const {
    for (const std::int64_t m : {300, 4}) {
      const Array<float> a(m * 64, NAN, memory_);
      const Array<float> b(64 * 64, INFINITY, memory_);
      Array<float> out(m * 64, memory_);
      const GemmArgs product{.a = Tensor(a.data(), {m, 64}),
                             .b = Tensor(b.data(), {64, 64}),
                             .out = Tensor(out.data(), {m, 64}),
                             .alpha = 0};
      expect_zeros(gemm_problem(product), out,
                   [&](const CallOptions& options) { gemm(context_, product, options); });
      const ContractArgs contraction{
          .spec = "mk,kn->mn", .a = product.a, .b = product.b, .out = product.out, .alpha = 0};
      expect_zeros(contract_problem(contraction), out,
                   [&](const CallOptions& options) { contract(context_, contraction, options); });
    }
  }

  template <class T>
  void expect_activations_to_zero_minus_infinity() const {
    const Array<T> ones(40 * 40, 1, memory_);
    const Array<T> bias(40, -INFINITY, memory_);
    Array<T> out(ones.size(), memory_);
    for (const Activation activation :
         {Activation::relu, Activation::gelu_tanh, Activation::gelu, Activation::silu}) {
      const GemmArgs args{.a = Tensor(ones.data(), {40, 40}),
                          .b = Tensor(ones.data(), {40, 40}),
                          .bias = Tensor(bias.data(), {40}),
                          .out = Tensor(out.data(), {40, 40}),
                          .activation = activation};
      expect_zeros(gemm_problem(args), out,
                   [&](const CallOptions& options) { gemm(context_, args, options); });
    }
  }

  /// Just below, at and just above the middle of every two neighbours, of either sign.
  void expect_f64_to_be_rounded_once(DType dtype) const {
    Array<double> x(memory_);
    std::vector<std::uint16_t> expected;
    for (std::uint16_t bits = 0; std::isfinite(from_bits(dtype, bits)); ++bits) {
      const double low = from_bits(dtype, bits);
      const double high = from_bits(dtype, bits + 1);
      const double middle =
          low + ((std::isinf(high) ? low - from_bits(dtype, bits - 1) : high - low) / 2);
      for (const double sign : {1, -1}) {
        x.insert(x.end(), {sign * std::nextafter(middle, 0.0), sign * middle,
                           sign * std::nextafter(middle, high)});
        for (const int up : {0, bits & 1, 1}) {
          expected.push_back((bits + up) | (sign < 0 ? 0x8000 : 0));
        }
      }
    }
    Array<std::uint16_t> out(x.size(), memory_);
    const CopyArgs args{.x = Tensor(x.data(), {x.size()}),
                        .out = Tensor(out.data(), dtype, {out.size()})};
    for (const std::string& use : candidates(copy_problem(args))) {
      std::ranges::fill(out, 0xFFFF);
      copy(context_, args, {.use = use});
      synchronize_();
      const auto wrong = std::ranges::mismatch(out, expected).in1 - out.begin();
      EXPECT_EQ(wrong, std::ssize(out)) << use << " rounds " << std::hexfloat << x[wrong];
    }
  }

  void expect_equal_values_to_normalize_to_zero() const {
    for (const float value : {3.1e9F, -7.7e12F, 1.3e25F}) {
      for (const std::int64_t count : {7, 3001, 3004}) {
        const Array<float> x(3 * count, value, memory_);
        Array<float> out(x.size(), memory_);
        const LayerNormArgs layer{.x = Tensor(x.data(), {3, count}),
                                  .out = Tensor(out.data(), {3, count})};
        expect_zeros(layer_norm_problem(layer), out,
                     [&](const CallOptions& options) { layer_norm(context_, layer, options); });
        Array<float> running(6, 1, memory_);
        const BatchNormArgs batch{.x = layer.x.transposed(),
                                  .running_mean = Tensor(running.data(), {3}),
                                  .running_var = Tensor(&running[3], {3}),
                                  .out = layer.out.transposed(),
                                  .training = true};
        expect_zeros(batch_norm_problem(batch), out,
                     [&](const CallOptions& options) { batch_norm(context_, batch, options); });
      }
    }
  }

 private:
  template <class T>
  using Array = std::pmr::vector<T>;

  std::vector<std::string> candidates(const Problem& problem) const {
    std::vector<std::string> names;
    for (const CandidateInfo& info : context_.explain(problem)) {
      if (info.refusal.empty()) names.push_back(info.provider + "/" + info.name);
    }
    EXPECT_FALSE(names.empty()) << problem.line();
    return names;
  }

  template <class T>
  void expect_zeros(const Problem& problem, Array<T>& out,
                    const std::function<void(const CallOptions&)>& call) const {
    for (const std::string& use : candidates(problem)) {
      std::ranges::fill(out, NAN);
      call({.use = use});
      synchronize_();
      EXPECT_EQ(std::ranges::count(out, 0), std::ssize(out))
          << problem.line() << " use=" << use << " gives " << out[0];
    }
  }

  Context& context_;
  std::pmr::memory_resource* memory_;
  std::function<void()> synchronize_;
};

}  // namespace hotplan::test
