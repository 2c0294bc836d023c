// Cuts a copy into boxes that are long both along x's shortest strides and along out's.
#pragma once

#include <cstdint>
#include <optional>

#include "common/copy_indices.hpp"
#include "common/cuda/divisor.hpp"

namespace hotplan::cuda::copy {

/// A box may be cut short along two dimensions: the last of each of its two runs.
inline constexpr int kCuts = 2;

/// How a tensor's words follow one another within a box.
struct BoxOrder {
  struct Dimension {
    Divisor size;
    int stride;
    int shared_stride;
    int cut;  ///< Which cut it is, or -1.
  };

  Dimension dimensions[HOTPLAN_MAX_RANK];
};

struct Tiling {
  /// From one box to the next.
  struct Step {
    std::int64_t x_stride;
    std::int64_t out_stride;
    Divisor count;
    int cut;
  };

  BoxOrder read;
  BoxOrder write;
  Step steps[HOTPLAN_MAX_RANK];
  int box_rank;
  int step_count;
  int box_volume;
  int last_sizes[kCuts];  ///< Of the last box along each cut.
  std::uint32_t boxes;
  int shared_words;
};

struct BoxLimits {
  int word_bytes;  ///< The unit of sizes and strides.
  int capacity;    ///< In words. Shared memory takes up to half as many again.
  bool pairs;      ///< Whether both runs start with an even size.
};

/// Empty if offsets within a box, or the count of boxes, would pass 32 bits.
std::optional<Tiling> make_tiling(const copying::Indices& indices, BoxLimits limits);

/// Merges neighbouring elements into words of up to 16 bytes, as far as `indices` and the alignment
/// of both pointers allow. Returns a word's size.
int widen_words(copying::Indices& indices, int element_bytes, int alignment);

/// Whether 2-byte elements can be both read and written two at a time.
bool moves_in_pairs(const copying::Indices& indices, int alignment);

}  // namespace hotplan::cuda::copy
