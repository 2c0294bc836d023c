#include <hotplan/ops/gemm.h>

#include "ops/gemm/gemm.hpp"
#include "ops/gemm/row_reference.hpp"

namespace hotplan::impl {
namespace {

class GemmReference final : public ProductReference {
 public:
  GemmReference() : ProductReference(kGemmSlots) {}

  std::vector<Expected> expect(const Problem& problem, const HostOperands& operands,
                               const Scalars& scalars, int /*output*/, RowIndex row,
                               std::span<const std::int64_t> columns) const override {
    const auto start = [&](int slot, RowIndex index) {
      const HostTensor& tensor = operands[slot];
      return gemm::RowStart{tensor, tensor ? tensor.offset(index) : 0};
    };
    const RowIndex batch = row.first(row.size() - 1);
    return gemm::expect_row(problem,
                            {.a = start(HOTPLAN_GEMM_A, row),
                             .b = start(HOTPLAN_GEMM_B, batch),
                             .c = start(HOTPLAN_GEMM_C, row),
                             .bias = start(HOTPLAN_GEMM_BIAS, {}),
                             .a_scale = start(HOTPLAN_GEMM_A_SCALE, row),
                             .b_scale = start(HOTPLAN_GEMM_B_SCALE, batch),
                             .alpha = scalars[HOTPLAN_GEMM_ALPHA],
                             .beta = scalars[HOTPLAN_GEMM_BETA]},
                            columns);
  }

  std::vector<std::string> conformance_cases() const override { return gemm_cases(); }
};

}  // namespace

const Reference& gemm_reference() {
  static const Reference& immortal = *new GemmReference;
  return immortal;
}

}  // namespace hotplan::impl
