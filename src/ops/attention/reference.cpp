#include <cmath>
#include <limits>

#include "core/overlap.hpp"
#include "ops/attention/attention.hpp"

namespace hotplan::impl {
namespace attention {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

constexpr double kTf32Epsilon = 0x1p-10;

bool rounds_to_tf32(const Problem& problem) { return problem.options[HOTPLAN_ATTENTION_TF32] != 0; }

std::int64_t length_of(const Problem& problem, const HostOperands& operands, std::int64_t batch) {
  const HostTensor& lengths = operands[kLengths];
  if (!lengths) return problem.sizes[kKeys];
  const auto given = static_cast<std::int64_t>(lengths.load(batch * lengths.stride(0)));
  return std::clamp<std::int64_t>(given, 0, problem.sizes[kKeys]);
}

struct Weight {
  std::int64_t key;
  double value;  ///< First the score, then its share of the softmax.
};

struct Softmax {
  std::vector<Weight> weights;
  double score_error = 0;  ///< How far a sound f32 score can be off.
};

Softmax scores_of(const Problem& problem, const HostOperands& operands, double scale,
                  RowIndex row) {
  const HostTensor& q = operands[kQ];
  const HostTensor& k = operands[kK];
  const HostTensor& mask = operands[kMask];
  const std::int64_t length = length_of(problem, operands, row[0]);
  std::int64_t first = 0;
  std::int64_t end = length;
  if (const std::int64_t causal = problem.options[HOTPLAN_ATTENTION_CAUSAL]; causal != 0) {
    const std::int64_t past_diagonal =
        row[2] + 1 + (causal == HOTPLAN_CAUSAL_TOP_LEFT ? 0 : length - problem.sizes[kQueries]);
    const std::int64_t window = problem.options[HOTPLAN_ATTENTION_WINDOW];
    end = std::min(end, past_diagonal);
    if (window != 0) first = std::max(first, past_diagonal - window);
  }
  std::vector<double> query(problem.sizes[kDepth]);
  for (std::int64_t at = 0; at < std::ssize(query); ++at) {
    query[at] = q.load(q.offset(row) + (at * q.stride(3)));
  }
  const std::int64_t head = row[1] / (problem.sizes[kHeads] / problem.sizes[kKHeads]);
  Softmax softmax;
  for (std::int64_t key = first; key < end; ++key) {
    double added = mask ? mask.load(mask.offset(row) + (key * mask.stride(3))) : 0;
    if (dtype(problem.operands[kMask]) == DType::boolean) added = added != 0 ? 0 : -kInfinity;
    if (added == -kInfinity) continue;
    const std::int64_t start = k.offset(std::array{row[0], head, key});
    double dot = 0;
    double magnitude = 0;
    double squares = 0;
    for (std::int64_t at = 0; at < std::ssize(query); ++at) {
      const double product = query[at] * k.load(start + (at * k.stride(3)));
      dot += product;
      magnitude += std::abs(product);
      squares += product * product;
    }
    softmax.weights.push_back({key, (scale * dot) + added});
    const double in_f32 =
        8 * epsilon(DType::f32) * (1 + (std::abs(scale) * magnitude) + std::abs(added));
    const double in_tf32 =
        rounds_to_tf32(problem) ? kTf32Epsilon * std::abs(scale) * 2 * std::sqrt(squares) : 0;
    softmax.score_error = std::max(softmax.score_error, in_f32 + in_tf32);
  }
  return softmax;
}

void normalize(std::vector<Weight>& weights) {
  double largest = -kInfinity;
  for (const Weight& weight : weights) largest = std::max(largest, weight.value);
  double sum = 0;
  for (Weight& weight : weights) sum += weight.value = std::exp(weight.value - largest);
  for (Weight& weight : weights) weight.value /= sum;
}

/// Calls `visit` with each element's index and offset.
template <class Visit>
void for_each_element(const HostTensor& tensor, const Visit& visit) {
  const Layout& layout = tensor.layout();
  const auto count = [&](int dim) {
    return layout.strides[dim] == 0 ? std::min<std::int64_t>(layout.sizes[dim], 1)
                                    : layout.sizes[dim];
  };
  std::array<std::int64_t, 4> at{};
  for (at[0] = 0; at[0] < count(0); ++at[0]) {
    for (at[1] = 0; at[1] < count(1); ++at[1]) {
      for (at[2] = 0; at[2] < count(2); ++at[2]) {
        for (at[3] = 0; at[3] < count(3); ++at[3]) visit(at, tensor.offset(at));
      }
    }
  }
}

void shape_lengths(const Problem& problem, const HostTensor& lengths, Random& random) {
  const std::int64_t keys = std::min<std::int64_t>(problem.sizes[kKeys], 1 << 30);
  const std::array<std::int64_t, 4> notable{random.between(keys / 2, keys), 0, keys + 5, -3};
  for (std::int64_t batch = problem.sizes[kBatch] - 1; batch >= 0; --batch) {
    const std::int64_t length = batch < 4 ? notable[batch] : random.between(0, keys);
    lengths.store(batch * lengths.stride(0), static_cast<double>(length));
  }
}

/// Hides a quarter of the scores, and all of the third query's.
void shape_mask(const HostTensor& mask, Random& random) {
  const bool boolean = dtype(mask.layout()) == DType::boolean;
  for_each_element(mask, [&](const auto& at, std::int64_t offset) {
    const bool hidden = at[2] == 2 || random.between(0, 3) == 0;
    if (boolean) {
      mask.store(offset, hidden ? 0 : 1);
    } else {
      mask.store(offset, hidden ? -kInfinity : 3 * random.signed_unit());
    }
  });
}

void poison_unused_keys(const Problem& problem, const HostOperands& inputs, int slot) {
  const HostTensor& tensor = inputs[slot];
  // An element that two indices share may be unused at only one of them.
  if (!tensor || dtype(tensor.layout()) == DType::boolean ||
      overlaps_itself(tensor.layout()) != Overlap::no) {
    return;
  }
  const int key_dim = slot == kMask ? 3 : 2;
  for_each_element(tensor, [&](const auto& at, std::int64_t offset) {
    if (at[key_dim] >= length_of(problem, inputs, at[0])) tensor.store(offset, kNan);
  });
}

class AttentionReference final : public Reference {
 public:
  Scalars sample_scalars(const Problem& problem) const override {
    // The default would leave the weights nearly equal, and hide a wrong score.
    return {6 / std::sqrt(static_cast<double>(problem.sizes[kDepth]))};
  }

  std::uint32_t shaped_inputs(const Problem& problem) const override {
    constexpr std::uint32_t kByLength =
        HOTPLAN_SLOT(kLengths) | HOTPLAN_SLOT(kK) | HOTPLAN_SLOT(kV);
    return (problem.has(kMask) ? HOTPLAN_SLOT(kMask) : 0) | (problem.has(kLengths) ? kByLength : 0);
  }

  void shape_inputs(const Problem& problem, const HostOperands& inputs,
                    Random& random) const override {
    if (inputs[kMask]) shape_mask(inputs[kMask], random);
    if (!inputs[kLengths]) return;
    shape_lengths(problem, inputs[kLengths], random);
    for (const int slot : {kK, kV, kMask}) poison_unused_keys(problem, inputs, slot);
  }

  std::vector<Expected> expect(const Problem& problem, const HostOperands& operands,
                               const Scalars& scalars, int /*output*/, RowIndex row,
                               std::span<const std::int64_t> columns) const override {
    auto [weights, score_error] =
        scores_of(problem, operands, scalars[HOTPLAN_ATTENTION_SCALE], row);
    normalize(weights);
    const HostTensor& v = operands[kV];
    const DType type = dtype(v.layout());
    const std::int64_t head = row[1] / (problem.sizes[kHeads] / problem.sizes[kVHeads]);
    const double root_count = std::sqrt(static_cast<double>(weights.size()));
    std::vector<Expected> expected;
    for (const std::int64_t column : columns) {
      const std::int64_t start = v.offset(std::array{row[0], head}) + (column * v.stride(3));
      double sum = 0;
      double magnitude = 0;
      double squares = 0;
      for (const auto [key, weight] : weights) {
        const double term = weight * v.load(start + (key * v.stride(2)));
        sum += term;
        magnitude += std::abs(term);
        squares += term * term;
      }
      // Tensor cores take the weights rounded to the operands' type.
      const double rounding = (rounds_to_tf32(problem) ? kTf32Epsilon : epsilon(type)) *
                              (std::abs(sum) + std::min(magnitude, 3 * std::sqrt(squares)));
      const double accumulation = (8 + (root_count / 4)) * epsilon(DType::f32);
      expected.push_back({sum, rounding + ((score_error + accumulation) * magnitude) +
                                   ((1 + root_count) * least_tolerance(type))});
    }
    return expected;
  }

  std::vector<std::string> conformance_cases() const override { return attention_cases(); }
};

}  // namespace
}  // namespace attention

const Reference& attention_reference() {
  static const Reference& immortal = *new attention::AttentionReference;
  return immortal;
}

}  // namespace hotplan::impl
