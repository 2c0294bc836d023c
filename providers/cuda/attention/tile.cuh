// Rows of q, k or v in shared memory.
#pragma once

#include <cstdint>

#include "common/cuda/tensor_core.cuh"

namespace hotplan::cuda::attention {

inline constexpr int kWarps = 4;
inline constexpr int kThreads = kWarps * kWarpSize;

/// Rows of `Depth` elements, swizzled: a row's chunks of 16 bytes are permuted by its number, so
/// that the same chunk of 8 rows lies in 8 different banks.
template <class Element, int Depth>
class Tile {
 public:
  static constexpr int kDepth = Depth;
  static constexpr int kUsedBytes = Depth * sizeof(Element);
  static constexpr int kRowBytes = (kUsedBytes + 127) / 128 * 128;

  __device__ explicit Tile(std::uint32_t address) : address_(address) {}

  __device__ std::uint32_t address() const { return address_; }
  /// `row` is a multiple of 8.
  __device__ Tile from_row(int row) const { return Tile(address_ + row * kRowBytes); }
  __device__ std::uint32_t at(int row, int chunk) const {
    return address_ + row * kRowBytes + ((chunk % 8) ^ (row % 8)) * 16 + chunk / 8 * 128;
  }

  /// All threads of the block start copying `Rows` rows. `source(row)` gives a row's address. A row
  /// that not `exists` and what lies past `depth` become zeros, and are not read. `alignment` is as
  /// in Arguments.
  template <int Rows, class Source, class Exists>
  __device__ void fill_where(const Source& source, const Exists& exists, int depth,
                             int alignment) const {
    if (alignment == 16) {
      fill_in_pieces<16, Rows>(source, exists, depth);
    } else if (alignment == 8) {
      fill_in_pieces<8, Rows>(source, exists, depth);
    } else if (alignment == 4 || sizeof(Element) != 2) {
      fill_in_pieces<4, Rows>(source, exists, depth);
    } else {
      fill_in_pieces<2, Rows>(source, exists, depth);
    }
  }
  /// The same where the first `rows` exist.
  template <int Rows, class Source>
  __device__ void fill(const Source& source, int rows, int depth, int alignment) const {
    fill_where<Rows>(source, [&](int row) { return row < rows; }, depth, alignment);
  }

  /// Of rows 0..15 and the 32 bytes of columns of one step, as the `a` of an MMA.
  __device__ void load_queries(std::uint32_t (&to)[4], int step) const {
    ldmatrix(to, at(lane() % 16, lane() / 16 + step % 4 * 2) + step / 4 * 128);
  }
  /// Rows 0..7 as the `b` of two MMAs with their transpose, for this step and the next.
  __device__ void load_keys_of_two_steps(std::uint32_t (&to)[4], int step) const {
    ldmatrix(to, at(lane() % 8, lane() / 8 + step % 4 * 2) + step / 4 * 128);
  }
  /// The same for one step, and rows 0..7 and 8..15.
  __device__ void load_keys(std::uint32_t (&to)[4], int step) const {
    ldmatrix(to, at(lane() % 8 + lane() / 16 * 8, lane() / 8 % 2 + step % 4 * 2) + step / 4 * 128);
  }
  /// 16 x 16 16-bit elements as the `b` of two MMAs, for their left and right 8 columns.
  __device__ void load_values(std::uint32_t (&to)[4], int step) const {
    ldmatrix_transposed(to, at(lane() % 16, lane() / 16 + step % 4 * 2) + step / 4 * 128);
  }
  /// 8 x 8 f32 as the `b` of one MMA, with the rows in the order in which a lane holds their
  /// scores.
  __device__ void load_values(std::uint32_t (&to)[2], int step) const {
#pragma unroll
    for (int which = 0; which < 2; ++which) {
      to[which] = *shared_pointer<const std::uint32_t>(
          at(lane() % 4 * 2 + which, lane() / 16 + step % 4 * 2) + step / 4 * 128 +
          lane() / 4 % 4 * 4);
    }
  }

 private:
  __device__ static int lane() { return threadIdx.x % kWarpSize; }

  /// Eight threads share a row.
  template <int Bytes, int Rows, class Source, class Exists>
  __device__ void fill_in_pieces(const Source& source, const Exists& exists, int depth) const {
    constexpr int kRowsAtOnce = kThreads / 8;
    constexpr int kPieces = (kUsedBytes + 8 * Bytes - 1) / (8 * Bytes);
    const int first_row = threadIdx.x / 8;
    const int first_byte = threadIdx.x % 8 * Bytes;
    const int bytes_left = depth * static_cast<int>(sizeof(Element)) - first_byte;
    const auto place = [&](int row, int piece) {
      const int byte = first_byte + piece * 8 * Bytes % 128;
      return at(first_row, byte / 16) + byte % 16 + row * kRowBytes + piece * 8 * Bytes / 128 * 128;
    };
#pragma unroll(Bytes == 16 ? Rows : 1)
    for (int row = 0; row < Rows; row += kRowsAtOnce) {
      const char* const from = reinterpret_cast<const char*>(source(first_row + row)) + first_byte;
      const int left = exists(first_row + row) ? bytes_left : 0;
      if constexpr (Bytes == 2) {
        // cp.async moves 4 bytes at least.
        std::uint16_t pieces[kPieces];
#pragma unroll
        for (int at = 0; at < kPieces; ++at) {
          pieces[at] = at * 16 < left ? *reinterpret_cast<const std::uint16_t*>(from + at * 16) : 0;
        }
#pragma unroll
        for (int at = 0; at < kPieces; ++at)
          *shared_pointer<std::uint16_t>(place(row, at)) = pieces[at];
      } else {
#pragma unroll
        for (int at = 0; at < kPieces; ++at) {
          if constexpr (Bytes == 16) {
            cp_async(place(row, at), from + at * 128, at * 128 < left);
          } else {
            cp_async_word<Bytes>(place(row, at), from + at * 8 * Bytes, at * 8 * Bytes < left);
          }
        }
      }
    }
  }

  std::uint32_t address_;
};

/// Starts copying the keys or values from `first` on, of which none from `end` on is read.
template <int Rows, int Depth, class Element>
__device__ void fill_from(Tile<Element, Depth> tile, const Element* head, std::int64_t row_stride,
                          int first, int end, int depth, int alignment) {
  const int own_row = threadIdx.x / 8;
  const Element* const own = head + (first + own_row) * row_stride;
  tile.template fill<Rows>([&](int row) { return own + (row - own_row) * row_stride; }, end - first,
                           depth, alignment);
}

}  // namespace hotplan::cuda::attention
