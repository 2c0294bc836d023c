// Attention in f64, which shares no code with the library, and a comparison with it.
#pragma once

#include <gtest/gtest.h>
#include <hotplan/attention.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <random>
#include <vector>

#include "support/host_array.hpp"
#include "support/typed_copy.hpp"

namespace hotplan::test::attention_reference {

using Array = HostArray<float>;

struct Sizes {
  std::int64_t batch = 1;
  std::int64_t heads = 2;
  std::int64_t k_heads = heads;
  std::int64_t v_heads = k_heads;
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  std::int64_t d_qk = 16;
  std::int64_t d_v = d_qk;
};

enum class Layouts : std::uint8_t { random, dense };

/// Full of NaN.
inline Array new_array(const Index& sizes, std::mt19937& random, Layouts layouts) {
  if (layouts == Layouts::random) return Array::in_random_layout(sizes, random);
  Index strides(sizes.size());
  std::exclusive_scan(sizes.rbegin(), sizes.rend(), strides.rbegin(), std::int64_t{1},
                      std::multiplies());
  return {sizes, strides};
}

/// With values that every type holds exactly.
inline Array random_array(const Index& sizes, std::mt19937& random,
                          Layouts layouts = Layouts::random) {
  Array array = new_array(sizes, random, layouts);
  std::uniform_int_distribution<int> steps(-128, 128);
  for_each_index(sizes,
                 [&](const Index& at) { array.at(at) = static_cast<float>(steps(random)) / 64; });
  return array;
}

struct Inputs {
  Inputs(const Sizes& given, std::mt19937& random, Layouts layouts = Layouts::random)
      : sizes(given),
        q(random_array({sizes.batch, sizes.heads, sizes.queries, sizes.d_qk}, random, layouts)),
        k(random_array({sizes.batch, sizes.k_heads, sizes.keys, sizes.d_qk}, random, layouts)),
        v(random_array({sizes.batch, sizes.v_heads, sizes.keys, sizes.d_v}, random, layouts)) {}

  Index out_sizes() const { return {sizes.batch, sizes.heads, sizes.queries, sizes.d_v}; }

  Sizes sizes;
  Array q, k, v;
  std::optional<Array> mask;
  DType mask_dtype = DType::f32;
  std::vector<std::int32_t> lengths;
  std::optional<double> scale;
  Causal causal = Causal::none;
  std::int64_t window = 0;
};

/// Empty for a key that the query does not see. Exact, and then rounded to f32.
inline std::optional<double> reference_score(Inputs& in, const Index& row, std::int64_t key) {
  const Sizes& sizes = in.sizes;
  const std::int64_t length =
      in.lengths.empty() ? sizes.keys : std::clamp<std::int64_t>(in.lengths[row[0]], 0, sizes.keys);
  const std::int64_t behind =
      row[2] - key + (in.causal == Causal::bottom_right ? length - sizes.queries : 0);
  if (key >= length || (in.causal != Causal::none && behind < 0)) return {};
  if (in.window != 0 && behind >= in.window) return {};
  float added = in.mask ? in.mask->at({row[0], row[1], row[2], key}) : 0;
  if (in.mask_dtype == DType::boolean) added = added != 0 ? 0 : -INFINITY;
  if (added == -INFINITY) return {};
  Index in_q{row[0], row[1], row[2], 0};
  Index in_k{row[0], row[1] * sizes.k_heads / sizes.heads, key, 0};
  double dot = 0;
  for (; in_q[3] < sizes.d_qk; in_k[3] = ++in_q[3]) dot += double{in.q.at(in_q)} * in.k.at(in_k);
  return static_cast<float>(dot * in.scale.value_or(1 / std::sqrt(sizes.d_qk)) + added);
}

inline std::vector<double> reference_row(Inputs& in, const Index& row) {
  std::vector<std::pair<double, std::int64_t>> scores;
  double largest = -HUGE_VAL;
  for (std::int64_t key = 0; key < in.sizes.keys; ++key) {
    if (const auto score = reference_score(in, row, key)) {
      scores.emplace_back(*score, key);
      largest = std::max(largest, *score);
    }
  }
  double total = 0;
  for (const auto& [score, key] : scores) total += std::exp(score - largest);
  std::vector<double> result(in.sizes.d_v);
  for (const auto& [score, key] : scores) {
    const double weight = std::exp(score - largest) / total;
    Index at{row[0], row[1] * in.sizes.v_heads / in.sizes.heads, key, 0};
    for (; at[3] < in.sizes.d_v; ++at[3]) result[at[3]] += weight * in.v.at(at);
  }
  return result;
}

/// Runs attention on operands in host memory, and returns when `out` is written.
using Attend = std::function<void(const AttentionArgs&)>;

/// `result` starts full of NaN, and gets the output.
inline testing::AssertionResult attends_as_reference(Inputs& in, DType dtype, Array& result,
                                                     const Attend& attend) {
  const Sizes& sizes = in.sizes;
  TypedCopy q(in.q, dtype), k(in.k, dtype), v(in.v, dtype), out(result, dtype);
  std::optional<TypedCopy> mask;
  if (in.mask) mask.emplace(*in.mask, in.mask_dtype);
  attend({.q = q.tensor(),
          .k = k.tensor(),
          .v = v.tensor(),
          .mask = mask ? mask->tensor() : Tensor(),
          .kv_lengths = in.lengths.empty() ? Tensor() : Tensor(in.lengths.data(), {sizes.batch}),
          .out = out.tensor(),
          .scale = in.scale,
          .causal = in.causal,
          .window = in.window});

  const double rounding = dtype == DType::bf16 ? 0x1p-8 : dtype == DType::f16 ? 0x1p-11 : 0;
  auto verdict = testing::AssertionSuccess();
  for_each_index({sizes.batch, sizes.heads, sizes.queries}, [&](const Index& row) {
    Index at{row[0], row[1], row[2], 0};
    for (const double wanted : reference_row(in, row)) {
      const double got = result.at(at) = out.at(at);
      const bool close = std::abs(got - wanted) <= 1e-5 + rounding * std::abs(wanted);
      if (verdict && !(std::isnan(wanted) ? std::isnan(got) : close)) {
        verdict = testing::AssertionFailure()
                  << "out" << testing::PrintToString(at) << " is " << got << ", not " << wanted;
      }
      ++at[3];
    }
  });
  return verdict;
}

}  // namespace hotplan::test::attention_reference
