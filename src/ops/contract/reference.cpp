#include <cmath>

#include "ops/contract/contract.hpp"

namespace hotplan::impl {
namespace {

/// An input's stride along each index.
Sizes strides_by_index(const Problem& problem, int slot) {
  Sizes by_index{};
  const Dims indices = problem.op->dims(problem, slot);
  for (int dim = 0; dim < indices.size(); ++dim) {
    by_index[indices[dim]] += problem.operands[slot].strides[dim];
  }
  return by_index;
}

struct Summation {
  /// Over the indices from `index` on.
  void add_to(Dot& dot, int index, std::int64_t at_a, std::int64_t at_b) const {
    if (index == problem.size_count) return dot.add(a.load(at_a) * b.load(at_b));
    for (std::int64_t step = 0; step < problem.sizes[index]; ++step) {
      add_to(dot, index + 1, at_a + (step * a_strides[index]), at_b + (step * b_strides[index]));
    }
  }

  /// How often each term comes, because neither input changes along an index.
  double repeats(int first_index) const {
    double count = 1;
    for (int index = first_index; index < problem.size_count; ++index) {
      if (a_strides[index] == 0 && b_strides[index] == 0) {
        count *= static_cast<double>(problem.sizes[index]);
      }
    }
    return count;
  }

  const Problem& problem;
  const HostTensor& a;
  const HostTensor& b;
  Sizes a_strides = strides_by_index(problem, HOTPLAN_CONTRACT_A);
  Sizes b_strides = strides_by_index(problem, HOTPLAN_CONTRACT_B);
};

class ContractReference final : public ProductReference {
 public:
  ContractReference() : ProductReference(kContractSlots) {}

  std::vector<Expected> expect(const Problem& problem, const HostOperands& operands,
                               const Scalars& scalars, int /*output*/, RowIndex row,
                               std::span<const std::int64_t> columns) const override {
    const Summation summation{problem, operands[HOTPLAN_CONTRACT_A], operands[HOTPLAN_CONTRACT_B]};
    const HostTensor& c = operands[HOTPLAN_CONTRACT_C];
    const Layout& out = problem.operands[HOTPLAN_CONTRACT_OUT];
    const double alpha = scalars[HOTPLAN_CONTRACT_ALPHA];
    const double beta = scalars[HOTPLAN_CONTRACT_BETA];
    std::vector<Expected> expected;
    for (const std::int64_t column : columns) {
      std::int64_t at_a = 0;
      std::int64_t at_b = 0;
      for (int index = 0; index < out.rank; ++index) {
        const std::int64_t step = index < std::ssize(row) ? row[index] : column;
        at_a += step * summation.a_strides[index];
        at_b += step * summation.b_strides[index];
      }
      Dot dot;
      if (alpha != 0.0) summation.add_to(dot, out.rank, at_a, at_b);
      const double from_c =
          beta == 0.0 ? 0.0 : beta * c.load(c.offset(row) + (column * column_stride(c.layout())));
      const double sum = (alpha * dot.sum) + from_c;
      // Equal terms are rounded alike, so their errors add up where others would cancel.
      const double summing =
          std::sqrt(summation.repeats(out.rank)) *
          dot.tolerance(dtype(summation.a.layout()), problem.options[HOTPLAN_CONTRACT_TF32] != 0);
      const double rounding = epsilon(dtype(out)) * (std::abs(sum) + std::abs(from_c));
      expected.push_back(
          {sum, (std::abs(alpha) * summing) + rounding + least_tolerance(dtype(out))});
    }
    return expected;
  }

  std::vector<std::string> conformance_cases() const override { return contract_cases(); }
};

}  // namespace

const Reference& contract_reference() {
  static const Reference& immortal = *new ContractReference;
  return immortal;
}

}  // namespace hotplan::impl
