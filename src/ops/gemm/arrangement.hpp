// A contraction or a gemm as one strided-batched gemm, with copies of the operands that do not fit
// one.
#pragma once

#include <array>
#include <string_view>

#include "core/lowering.hpp"

namespace hotplan::impl {

/// An arrangement's position has a bit for each of a, b and out that is copied. A copy is
/// contiguous along the same side of its matrix as the operand is, or in the later ones along the
/// other side.
inline constexpr auto kArrangements = std::to_array<std::string_view>(
    {"gemm", "copy_a", "copy_b", "copy_a_b", "copy_out", "copy_a_out", "copy_b_out", "copy_a_b_out",
     "turn_a", "turn_b", "turn_a_b", "turn_out", "turn_a_out", "turn_b_out", "turn_a_b_out"});

/// Fills in the arrangement of this position, or returns why there is none.
const char* arrange(int which, const Problem& problem, const rates::Rates& device,
                    Lowering& lowering);

}  // namespace hotplan::impl
