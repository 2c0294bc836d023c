// Attention for one block, a tile of keys at a time. Scores lie key by key with the rows side by
// side, so that k needs no transposing and the softmax no sums across a vector.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cpu/attention/operands.hpp"
#include "cpu/attention/softmax.hpp"

namespace hotplan::cpu::attention {

/// The most that is handled at once. All are multiples of kLanes, which keeps the buffers aligned.
struct Tiling {
  std::int64_t rows;  ///< At most kMostRows.
  std::int64_t keys;
  std::int64_t depth;    ///< Of d_qk.
  std::int64_t columns;  ///< Of d_v. At most kMostColumns.

  bool operator==(const Tiling&) const = default;
  constexpr Shape block() const { return {rows, columns}; }
  constexpr std::int64_t staging_floats() const {
    return std::max(rows, keys) * std::max({rows, depth, columns});
  }
  constexpr std::int64_t scratch_floats() const {
    return rows * (depth + keys) + staging_floats() + Softmax::floats(block());
  }
};

/// The block's state after its keys, kept in `memory`: Softmax::floats() of its shape, or null to
/// use the scratch. The scratch has tiling.scratch_floats().
Softmax attend(const Call& call, const Block& block, const Tiling& tiling, float* scratch,
               float* memory = nullptr);

/// Normalizes the state after all of the block's keys, and rounds it into out.
void write_output(const Call& call, const Block& block, const Softmax& softmax);

}  // namespace hotplan::cpu::attention
