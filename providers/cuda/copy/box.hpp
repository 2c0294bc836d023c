// Cuts a copy into boxes that are long both along x's shortest strides and along out's.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "common/copy_indices.hpp"
#include "common/cuda/divisor.hpp"

namespace hotplan::cuda::copy {

/// A box may be cut short along two dimensions: the last of each of its two runs.
inline constexpr int kCuts = 2;

using ByDimension = std::array<int, HOTPLAN_MAX_RANK>;

/// All the boxes, in the order in which they are taken.
struct BoxGrid {
  struct Step {
    std::int64_t x_stride;
    std::int64_t out_stride;
    Divisor count;
    int cut;  ///< Which cut it is, or -1.
  };

  Step steps[HOTPLAN_MAX_RANK];
  int step_count;
  int last_sizes[kCuts];  ///< Of the last box along each cut.
  std::uint32_t boxes;
};

/// A walk over some dimensions of a box, innermost first.
struct BoxOrder {
  struct Dimension {
    Divisor size;
    int stride;
    int shared_stride;
    int cut;
  };

  Dimension dimensions[HOTPLAN_MAX_RANK];
  int rank;
};

/// What a kernel moves with one instruction.
enum class Piece : std::uint8_t {
  word,
  pair,  ///< Both runs must start with an even size.
  run,
};

struct BoxLimits {
  int word_bytes;  ///< The unit of sizes and strides.
  int capacity;    ///< In words.
  Piece piece;
};

struct Box {
  /// The dimensions, by the operand's strides.
  std::span<const int> order(int operand) const { return std::span(orders[operand]).first(rank); }

  int rank;
  int volume;
  ByDimension sizes;
  ByDimension cuts;
  std::array<ByDimension, 2> orders;
  BoxGrid grid;
};

/// Empty if offsets within a box, or the count of boxes, would pass 32 bits.
std::optional<Box> choose_box(const copying::Indices& indices, BoxLimits limits);

}  // namespace hotplan::cuda::copy
