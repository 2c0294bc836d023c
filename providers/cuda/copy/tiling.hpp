// What the tiled kernel is told about a copy.
#pragma once

#include <optional>

#include "cuda/copy/box.hpp"

namespace hotplan::cuda::copy {

struct Tiling {
  BoxGrid grid;
  BoxOrder read;
  BoxOrder write;
  int box_volume;
  int shared_words;  ///< Up to half as many again as a box may hold.
};

/// Empty if there is no box.
std::optional<Tiling> make_tiling(const copying::Indices& indices, BoxLimits limits);

/// Merges neighbouring elements into words of up to 16 bytes, as far as `indices` and the alignment
/// of both pointers allow. Returns a word's size.
int widen_words(copying::Indices& indices, int element_bytes, int alignment);

/// Whether 2-byte elements can be both read and written two at a time.
bool moves_in_pairs(const copying::Indices& indices, int alignment);

}  // namespace hotplan::cuda::copy
