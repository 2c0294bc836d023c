#include <algorithm>
#include <limits>

#include "core/overlap.hpp"
#include "ops/gemm/row_reference.hpp"
#include "ops/grouped_gemm/grouped_gemm.hpp"
#include "ops/starts.hpp"

namespace hotplan::impl::gemm {
namespace {

/// A larger input gets no NaN, since it would be filled and uploaded anew for each problem.
constexpr std::int64_t kMostPoisonedElements = 1 << 20;

std::vector<std::int64_t> effective_starts(const Problem& problem, const HostTensor& starts) {
  return clamped_starts(starts, problem.sizes[kGroups], problem.sizes[kRows]);
}

/// Uneven groups that leave the last rows over. From 6 groups on, the first row has no group and
/// one start lies before its predecessor; with an odd number of them, the last lies past the end.
void draw_starts(const Problem& problem, const HostTensor& starts, Random& random) {
  const std::int64_t groups = problem.sizes[kGroups];
  const std::int64_t rows =
      std::min<std::int64_t>(problem.sizes[kRows], std::numeric_limits<std::int32_t>::max() - 9);
  std::vector<std::int64_t> cuts(groups + 1, rows > 16 ? rows - 2 : rows);
  for (std::int64_t group = 1; group < groups; ++group)
    cuts[group] = random.between(0, cuts.back());
  if (groups > 0) cuts.front() = 0;
  std::ranges::sort(cuts);
  if (groups >= 6) {
    cuts.front() = 1;
    cuts[2] = -3;
    if (groups % 2 != 0) cuts.back() = rows + 9;
  }
  for (std::int64_t group = 0; group <= groups; ++group) {
    starts.store(group * starts.stride(0), static_cast<double>(cuts[group]));
  }
}

/// NaN in all elements whose first index is not `used`.
template <class Used>
void poison(const HostTensor& input, const Used& used) {
  const Layout& layout = input.layout();
  for (std::int64_t number = 0; number < row_count(layout); ++number) {
    const Row row(layout, number);
    for (std::int64_t column = 0; column < row_length(layout); ++column) {
      if (used(layout.rank == 1 ? column : row.index()[0])) continue;
      input.store(input.offset(row.index()) + (column * column_stride(layout)),
                  std::numeric_limits<double>::quiet_NaN());
    }
  }
}

class GroupedReference final : public Reference {
 public:
  Scalars sample_scalars(const Problem& /*problem*/) const override { return {}; }

  std::uint32_t shaped_inputs(const Problem& problem) const override {
    std::uint32_t slots = HOTPLAN_SLOT(kStarts);
    for (const int slot : {kA, kB, kBias, kAScale, kBScale}) {
      const Layout& layout = problem.operands[slot];
      // An element that two rows share may be unused in only one of them.
      if (problem.has(slot) && element_count(layout) <= kMostPoisonedElements &&
          overlaps_itself(layout) == Overlap::no) {
        slots |= HOTPLAN_SLOT(slot);
      }
    }
    return slots;
  }

  void shape_inputs(const Problem& problem, const HostOperands& inputs,
                    Random& random) const override {
    draw_starts(problem, inputs[kStarts], random);
    const std::vector<std::int64_t> starts = effective_starts(problem, inputs[kStarts]);
    const std::uint32_t shaped = shaped_inputs(problem);
    for (const int slot : {kA, kAScale}) {
      if (!has_slot(shaped, slot)) continue;
      poison(inputs[slot],
             [&](std::int64_t row) { return row >= starts.front() && row < starts.back(); });
    }
    for (const int slot : {kB, kBias, kBScale}) {
      if (!has_slot(shaped, slot)) continue;
      poison(inputs[slot], [&](std::int64_t group) { return starts[group] < starts[group + 1]; });
    }
  }

  std::vector<Expected> expect(const Problem& problem, const HostOperands& operands,
                               const Scalars& /*scalars*/, int /*output*/, RowIndex row,
                               std::span<const std::int64_t> columns) const override {
    const std::vector<std::int64_t> starts = effective_starts(problem, operands[kStarts]);
    if (row[0] < starts.front() || row[0] >= starts.back()) {
      return std::vector(columns.size(), Expected{0, 0});
    }
    const std::int64_t group = std::ranges::upper_bound(starts, row[0]) - starts.begin() - 1;
    const auto start = [&](int slot, std::int64_t index) {
      const HostTensor& tensor = operands[slot];
      return RowStart{tensor, tensor ? index * tensor.stride(0) : 0};
    };
    return expect_row(problem,
                      {.a = start(kA, row[0]),
                       .b = start(kB, group),
                       .bias = start(kBias, group),
                       .a_scale = start(kAScale, row[0]),
                       .b_scale = start(kBScale, group)},
                      columns);
  }

  std::vector<std::string> conformance_cases() const override { return grouped_cases(); }
};

}  // namespace

const Reference& grouped_reference() {
  static const Reference& immortal = *new GroupedReference;
  return immortal;
}

}  // namespace hotplan::impl::gemm
