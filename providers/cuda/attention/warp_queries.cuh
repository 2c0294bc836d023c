// A warp's 16 queries, which stay in its registers while it streams the keys.
#pragma once

#include <cstdint>

#include "common/cuda/warp.cuh"
#include "cuda/attention/head_group.cuh"

namespace hotplan::cuda::attention {

/// How many of a block's 4 warps take different rows. The others share the keys with them.
__host__ __device__ inline int row_warps_for(std::int64_t rows) {
  return rows <= 16 ? 1 : rows <= 32 ? 2 : 4;
}

/// As the `a` of one MMA for each step. Four lanes share a row, and have two words of it for each
/// step: `byte_of(word, lane)` says where one lies. What does not exist is zero.
template <class Element, int Steps, class ByteOf>
__device__ void load_queries(std::uint32_t (&queries)[Steps][4], const Arguments& args,
                             const HeadGroup<int>& group, int first_row, const ByteOf& byte_of) {
  const int lane = threadIdx.x % kWarpSize;
  const int first_byte = byte_of(0, lane % 4);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = first_row + lane / 4 + half * 8;
    const char* const own =
        reinterpret_cast<const char*>(group.row<const Element>(args.q, row)) + first_byte;
    const int bytes =
        row < group.rows() ? static_cast<int>(args.depth * sizeof(Element)) - first_byte : 0;
    const auto read = [&]<class Piece>(Piece, int at) -> std::uint32_t {
      return at < bytes ? *reinterpret_cast<const Piece*>(own + at) : 0;
    };
    const auto for_each_word = [&](const auto& word_at) {
#pragma unroll
      for (int word = 0; word < Steps * 2; ++word)
        queries[word / 2][word % 2 * 2 + half] = word_at(byte_of(word, 0) - byte_of(0, 0));
    };
    if (args.alignment >= 4 || sizeof(Element) == 4) {
      for_each_word([&](int at) { return read(std::uint32_t{}, at); });
    } else {
      for_each_word(
          [&](int at) { return read(std::uint16_t{}, at) | read(std::uint16_t{}, at + 2) << 16U; });
    }
  }
}

}  // namespace hotplan::cuda::attention
