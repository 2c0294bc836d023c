#include <limits>

#include "core/overlap.hpp"
#include "ops/attention/attention.hpp"
#include "ops/attention/row_reference.hpp"

namespace hotplan::impl {
namespace attention {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

std::int64_t length_of(const Problem& problem, const HostOperands& operands, std::int64_t batch) {
  const HostTensor& lengths = operands[kLengths];
  if (!lengths) return problem.sizes[kKeys];
  const auto given = static_cast<std::int64_t>(lengths.load(batch * lengths.stride(0)));
  return std::clamp<std::int64_t>(given, 0, problem.sizes[kKeys]);
}

/// `row` is the batch, the head and the query.
RowReference attend(const Problem& problem, const HostOperands& operands, const Scalars& scalars,
                    RowIndex row) {
  const HostTensor& mask = operands[kMask];
  RowReference reference(problem, scalars,
                         {operands[kQ], operands[kK], operands[kV], operands[kSinks]}, row[1],
                         operands[kQ].offset(row));
  const auto offset_in = [&](int slot, int heads, std::int64_t key) {
    const std::int64_t head = row[1] / (problem.sizes[kHeads] / problem.sizes[heads]);
    return operands[slot].offset(std::array{row[0], head, key});
  };
  const auto [first, end] =
      keys_in_band(problem, row[2], problem.sizes[kQueries], length_of(problem, operands, row[0]));
  for (std::int64_t key = first; key < end; ++key) {
    double added = mask ? mask.load(mask.offset(row) + (key * mask.stride(3))) : 0;
    if (dtype(problem.operands[kMask]) == DType::boolean) added = added != 0 ? 0 : -kInfinity;
    reference.add_key(offset_in(kK, kKHeads, key), offset_in(kV, kVHeads, key), added);
  }
  return reference;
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
    return sample_scale_and_softcap(problem.sizes[kDepth]);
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
                               const Scalars& scalars, int output, RowIndex row,
                               std::span<const std::int64_t> columns) const override {
    if (output == kOut) return attend(problem, operands, scalars, row).out(columns);
    std::vector<Expected> expected;
    for (const std::int64_t query : columns) {
      expected.push_back(
          attend(problem, operands, scalars, std::array{row[0], row[1], query}).lse());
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
