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

/// Computes a block that has all its keys, and writes it to out. The scratch has
/// tiling.scratch_floats(). A block whose keys are split takes the three steps below instead.
void run_block(const Call& call, const Block& block, const Tiling& tiling, float* scratch);

/// The block's state after its keys, except those that are Masking::lowest. It is kept in `memory`:
/// Softmax::floats() of the block's shape, or null to use the scratch.
Softmax attend(const Call& call, const Block& block, const Tiling& tiling, float* scratch,
               float* memory);

/// Takes in the keys that attend() left out, if a row has no other key to outweigh them.
void attend_to_lowest(const Call& call, const Block& block, const Tiling& tiling, float* scratch,
                      const Softmax& softmax);

/// Adds the sinks to the state after all of the block's keys, and writes lse and out.
void write_output(const Call& call, const Block& block, const Softmax& softmax);

}  // namespace hotplan::cpu::attention
