#include "plugin/host/cases.hpp"

#include <algorithm>
#include <cmath>

namespace hotplan::host {
namespace {

constexpr std::int64_t kHeads = 4;
constexpr std::int64_t kKvHeads = 2;
constexpr std::int64_t kDepth = 64;

std::vector<Shape> attention_shapes(const tensorrt::AttentionFields& fields, std::int64_t batch,
                                    std::int64_t queries, std::int64_t keys) {
  std::vector<Shape> shapes{{batch, kHeads, queries, kDepth},
                            {batch, kKvHeads, keys, kDepth},
                            {batch, kKvHeads, keys, kDepth}};
  if (fields.layout == "bshd") {
    for (Shape& shape : shapes) std::swap(shape[1], shape[2]);
  }
  return shapes;
}

Values attend(const tensorrt::AttentionFields& fields, const std::vector<Values>& inputs) {
  const Values& q = inputs[0];
  const bool bshd = fields.layout == "bshd";
  const std::int64_t queries = q.shape[bshd ? 1 : 2];
  const std::int64_t keys = inputs[1].shape[bshd ? 1 : 2];
  Values out{q.shape, std::vector<double>(q.elements.size())};
  for (std::int64_t line = 0; line < q.shape[0] * kHeads * queries; ++line) {
    const std::int64_t batch = line / queries / kHeads;
    const std::int64_t head = line / queries % kHeads;
    const std::int64_t query = line % queries;
    const auto start = [&](std::int64_t heads, std::int64_t length, std::int64_t at) {
      const std::int64_t own = head / (kHeads / heads);
      return kDepth * (batch * heads * length + (bshd ? at * heads + own : own * length + at));
    };
    const std::int64_t diagonal = query + (fields.causal == "bottom_right" ? keys - queries : 0);
    const std::int64_t end = fields.causal == "none" ? keys : std::min(keys, diagonal + 1);
    const std::int64_t first = fields.window == 0 ? 0 : diagonal + 1 - fields.window;
    const double* const asked = &q.elements[start(kHeads, queries, query)];
    double* const result = &out.elements[start(kHeads, queries, query)];
    double total = 0;
    for (std::int64_t key = std::max<std::int64_t>(first, 0); key < end; ++key) {
      const double* const k = &inputs[1].elements[start(kKvHeads, keys, key)];
      const double* const v = &inputs[2].elements[start(kKvHeads, keys, key)];
      double score = 0;
      for (std::int64_t dim = 0; dim < kDepth; ++dim) score += asked[dim] * k[dim];
      const double weight = std::exp(score * fields.scale.value_or(1 / std::sqrt(kDepth)));
      total += weight;
      for (std::int64_t dim = 0; dim < kDepth; ++dim) result[dim] += weight * v[dim];
    }
    for (std::int64_t dim = 0; total != 0 && dim < kDepth; ++dim) result[dim] /= total;
  }
  return out;
}

Case attention_case(const tensorrt::AttentionFields& fields, DType dtype,
                    std::vector<Profile> profiles) {
  return {{.attention = fields},
          dtype,
          std::move(profiles),
          [fields](const std::vector<Values>& inputs) { return attend(fields, inputs); },
          2};
}

std::int64_t between(std::int64_t least, std::int64_t most, std::mt19937& random) {
  return std::uniform_int_distribution(least, most)(random);
}

Case prefill_and_decode() {
  const tensorrt::AttentionFields fields{.causal = "bottom_right", .window = 50, .layout = "bshd"};
  const auto shapes = [=](std::int64_t batch, std::int64_t queries, std::int64_t keys) {
    return attention_shapes(fields, batch, queries, keys);
  };
  Case made = attention_case(fields, DType::bf16,
                             {{shapes(1, 1, 1), shapes(2, 48, 48), shapes(2, 64, 64)},
                              {shapes(1, 1, 0), shapes(1, 1, 100), shapes(4, 1, 300)}});
  made.draw = [=](const Profile& profile, std::mt19937& random) {
    const auto pick = [&](std::size_t input, std::size_t dim) {
      return between(profile.min[input][dim], profile.max[input][dim], random);
    };
    const Shape sizes{pick(0, 0), pick(0, 1), pick(1, 1)};
    return shapes(sizes[0], sizes[1], sizes[2]);
  };
  return made;
}

constexpr std::int64_t kWidth = 64;
constexpr std::int64_t kColumns = 96;
constexpr const char* kProjection = R"({
  "hotplan_graph": 2,
  "sizes": {"batch": [1, 64], "s": [0, 4096], "width": 64},
  "scalars": {"epsilon": {"default": 0.5}},
  "tensors": {
    "x": {"role": "input", "dtype": "bf16", "sizes": ["batch", "s", "width"]},
    "w": {"role": "input", "dtype": "bf16", "sizes": ["width", 96]},
    "normed": {"role": "virtual", "dtype": "bf16", "sizes": ["batch", "s", "width"]},
    "y": {"role": "output", "dtype": "bf16", "sizes": ["batch*s", "2*width-32"]}
  },
  "views": {"rows": {"of": "normed", "sizes": ["batch*s", "width"]}},
  "ops": [
    {"op": "rms_norm", "x": "x", "epsilon": "epsilon", "out": "normed"},
    {"op": "gemm", "a": "rows", "b": "w", "alpha": 0.125, "out": "y"}
  ]
})";

Values project(const std::vector<Values>& inputs) {
  const std::int64_t rows = inputs[0].shape[0] * inputs[0].shape[1];
  Values y{{rows, kColumns}, std::vector<double>(rows * kColumns)};
  for (std::int64_t row = 0; row < rows; ++row) {
    const double* const x = &inputs[0].elements[row * kWidth];
    double squares = 0;
    for (std::int64_t at = 0; at < kWidth; ++at) squares += x[at] * x[at];
    const double scale = 0.125 / std::sqrt(squares / kWidth + 0.5);
    for (std::int64_t at = 0; at < kWidth * kColumns; ++at) {
      y.elements[row * kColumns + at % kColumns] +=
          scale * x[at / kColumns] * inputs[1].elements[at];
    }
  }
  return y;
}

Case projection() {
  const auto shapes = [](std::int64_t batch, std::int64_t length) {
    return std::vector<Shape>{{batch, length, kWidth}, {kWidth, kColumns}};
  };
  return {{.graph = kProjection},
          DType::bf16,
          {{shapes(1, 0), shapes(2, 20), shapes(3, 40)}},
          project,
          2,
          [=](const Profile& profile, std::mt19937& random) {
            const std::int64_t batch = between(1, profile.max[0][0], random);
            return shapes(batch, between(1, profile.max[0][1], random));
          }};
}

}  // namespace

std::vector<Case> fixed_cases() {
  std::vector<Case> cases;
  for (std::size_t layer = 0; layer < kFixedLayers; ++layer) {
    const auto number = static_cast<std::int64_t>(layer % kDistinctShapes);
    const bool odd = number % 2 == 1;
    const tensorrt::AttentionFields fields{.causal = odd ? "none" : "top_left",
                                           .scale = layer < kDistinctShapes ? 0.1 : 0.2,
                                           .layout = odd ? "bshd" : "bhsd"};
    const auto shapes = attention_shapes(fields, 1, 14 + number, 14 + number + (odd ? 5 : 0));
    cases.push_back(
        attention_case(fields, odd ? DType::f16 : DType::bf16, {{shapes, shapes, shapes}}));
  }
  return cases;
}

std::vector<Case> dynamic_cases() { return {prefill_and_decode(), projection()}; }

}  // namespace hotplan::host
