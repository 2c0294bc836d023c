// What the chunked kernel is told about a copy. In each tensor a box is a set of contiguous runs,
// which the kernel moves in aligned chunks, wherever the runs start.
#pragma once

#include <cstdint>
#include <optional>

#include "cuda/copy/box.hpp"

namespace hotplan::cuda::copy {

using NarrowWord = std::uint16_t;

inline constexpr int kChunkBytes = 16;
inline constexpr int kChunkWords = kChunkBytes / sizeof(NarrowWord);

/// A box in one tensor, and its image in shared memory. The image's strides equal the tensor's up
/// to whole chunks, so a chunk that is aligned in one is aligned in the other.
struct Runs {
  BoxOrder starts;
  int count;
  int length;
  int last_length;    ///< In a box that is the last along `cut_mask`.
  unsigned cut_mask;  ///< 0 if the runs of all boxes are equally long.
  bool ragged;        ///< Whether a run may start or end inside a chunk.
  int image_words;
};

/// An entry of a table in shared memory.
struct alignas(8) RunStart {
  int offset;
  std::uint16_t in_image;
  std::uint16_t past_cuts;  ///< Those whose last box lacks this run.
};

struct Chunking {
  BoxGrid grid;
  Runs x;
  Runs out;
  BoxOrder
      transpose;  ///< Its strides are those of x's image, and its shared strides those of out's.
  int box_volume;
  std::int64_t x_words;  ///< From x's first word to its last.
  int shared_bytes;
};

struct ChunkingLimits {
  int box_words;
  int stages;       ///< How many images each tensor has.
  int spare_words;  ///< At the end of each image of out.
  int shared_bytes;
};

/// Both tensors must start at a whole chunk. Empty unless the runs are long enough in both.
std::optional<Chunking> make_chunking(const copying::Indices& indices, ChunkingLimits limits);

}  // namespace hotplan::cuda::copy
