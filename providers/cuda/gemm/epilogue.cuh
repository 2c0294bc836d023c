// The epilogue of the tensor-core kernels.
//
// They compute out transposed, since an MMA's second dimension can be as short as 8, and m is what
// varies. So their f32 sums, scaled and with the bias, are staged in shared memory to be turned
// back. From there one loop adds c, activates, rounds and stores whole rows.
//
// A staged tile has a left and a right half. If gated they hold the two factors of the same columns
// of out, and else the right half goes on where the left one ends.
#pragma once

#include "common/cuda/fast_activation.cuh"
#include "common/cuda/numeric.cuh"
#include "common/cuda/predicated.cuh"
#include "cuda/gemm/tile_order.cuh"

namespace hotplan::cuda::gemm {

__device__ inline int output_bytes(const Epilogue& epilogue) {
  return epilogue.dtype == HOTPLAN_DTYPE_F32 ? 4 : 2;
}

/// The low half of `bits`, which is of out's 16-bit type.
__device__ inline float widen_output(const Epilogue& epilogue, std::uint32_t bits) {
  return epilogue.dtype == HOTPLAN_DTYPE_BF16
             ? __uint_as_float(bits << 16U)
             : __half2float(__ushort_as_half(static_cast<std::uint16_t>(bits)));
}

__device__ inline std::int64_t offset_of(const Matrix& matrix, int batch, int row, int column) {
  return batch * matrix.batch_stride + row * matrix.row_stride + column * matrix.column_stride;
}

template <class T>
__device__ T* element_of(const Matrix& matrix, int batch, int row, int column) {
  return static_cast<T*>(matrix.data) + offset_of(matrix, batch, row, column);
}

/// Where a tile's staged column lies.
struct Column {
  __device__ Column(const Epilogue& epilogue, const Tile& tile, int half_width, bool right,
                    int within_half)
      : of_out(tile.first_column + within_half + (right && !epilogue.gated ? half_width : 0)),
        of_b(of_out + (right && epilogue.gated ? epilogue.n : 0)) {}

  int of_out, of_b;
};

/// What a column's sums are multiplied by, and what is then added.
struct ColumnTerms {
  float scale, bias;
};

/// Of a sum that is split, only one part may be `biased`.
__device__ inline ColumnTerms load_terms(const Epilogue& epilogue, const Tile& tile, Column column,
                                         bool biased) {
  ColumnTerms terms{epilogue.alpha, 0};
  if (tile.blank() || column.of_out >= epilogue.n) return terms;
  if (epilogue.b_scale.data != nullptr) {
    terms.scale *= *element_of<float>(epilogue.b_scale, tile.batch, 0, column.of_b);
  }
  if (epilogue.bias.data != nullptr && biased) {
    terms.bias = epilogue.dtype == HOTPLAN_DTYPE_F32
                     ? *element_of<float>(epilogue.bias, tile.batch, 0, column.of_b)
                     : widen_output(epilogue, *element_of<std::uint16_t>(epilogue.bias, tile.batch,
                                                                         0, column.of_b));
  }
  return terms;
}

/// Multiplies 16 x 8 fragments by a_scale. They follow one another from the tile's `first_row`.
template <int Fragments>
__device__ void scale_rows(const Epilogue& epilogue, const Tile& tile, int first_row,
                           float (*sums)[4]) {
  if (epilogue.a_scale.data == nullptr || tile.blank() || tile.rows <= 0) return;
#pragma unroll
  for (int at = 0; at < 2 * Fragments; ++at) {
    const int row = min(first_row + at / 2 * 8 + threadIdx.x % 4 * 2 + at % 2, tile.rows - 1);
    const float scale = *element_of<float>(epilogue.a_scale, tile.batch, tile.first_row + row, 0);
    sums[at / 2][at % 2] *= scale;
    sums[at / 2][at % 2 + 2] *= scale;
  }
}

/// A lane's offset from where a fragment's first column and row are staged.
__device__ inline int staged_lane_offset(int pitch) {
  return threadIdx.x % 4 * 2 * pitch + threadIdx.x % kWarpSize / 4 * 4;
}

/// Stages 16 columns by 8 rows. The terms are of the lane's two columns.
__device__ inline void stage_fragment(std::uint32_t to, int pitch, const float (&sums)[4],
                                      const ColumnTerms (&terms)[2]) {
#pragma unroll
  for (int at = 0; at < 4; ++at) {
    store_shared(to + at % 2 * pitch + at / 2 * 32,
                 __float_as_uint(fmaf(sums[at], terms[at / 2].scale, terms[at / 2].bias)));
  }
}

/// Four neighbouring columns.
struct Quad {
  __device__ static Quad of(uint4 bits) {
    return {{__uint_as_float(bits.x), __uint_as_float(bits.y), __uint_as_float(bits.z),
             __uint_as_float(bits.w)}};
  }
  __device__ void add(const Quad& other) {
#pragma unroll
    for (int at = 0; at < 4; ++at) values[at] += other.values[at];
  }

  float values[4];
};

/// A thread's share of finishing a staged tile: a quad in each half, two rows at a time.
class RowWriter {
 public:
  static constexpr int kRows = 2;
  using Quads = Quad[kRows][2];

  /// `column` is the quads' place in their halves.
  __device__ RowWriter(const Epilogue& epilogue, const Tile& tile, int half_width, int column)
      : epilogue_(epilogue),
        tile_(tile),
        half_width_(half_width),
        column_(tile.first_column + column),
        out_(static_cast<char*>(epilogue.out.data) +
             offset_of(epilogue.out, tile.batch, tile.first_row, column_) *
                 output_bytes(epilogue)) {}

  /// The quads are of the tile's `row` and the next, which need not exist.
  __device__ void write(Quads& quads, int row) const {
    const bool wide = epilogue_.dtype == HOTPLAN_DTYPE_F32;
    if (epilogue_.c.data != nullptr)
      wide ? add_c<float>(quads, row) : add_c<std::uint16_t>(quads, row);
    with_fast_activation(epilogue_.activation, [&](const auto& activate) {
      transform(quads, 0, [&](float value, int, int) { return activate(value); });
      if (epilogue_.gated) return;
      transform(quads, 1, [&](float value, int, int) { return activate(value); });
    });
    if (epilogue_.gated) {
      transform(quads, 0,
                [&](float gate, int line, int at) { return gate * quads[line][1].values[at]; });
    }
    Words words;
    if (wide) {
      memcpy(words, quads, sizeof words);
      return store<4>(words, row);
    }
    epilogue_.dtype == HOTPLAN_DTYPE_BF16 ? pack<__nv_bfloat16>(quads, words)
                                          : pack<__half>(quads, words);
    store<2>(words, row);
  }

 private:
  using Words = std::uint32_t[kRows][2][4];

  template <class Function>
  __device__ static void transform(Quads& quads, int half, const Function& function) {
#pragma unroll
    for (int at = 0; at < kRows * 4; ++at) {
      float& value = quads[at / 4][half].values[at % 4];
      value = function(value, at / 4, at % 4);
    }
  }

  template <class Out>
  __device__ static void pack(const Quads& quads, Words& words) {
#pragma unroll
    for (int at = 0; at < kRows * 4; ++at) {
      const float* const pair = quads[at / 4][at / 2 % 2].values + at % 2 * 2;
      words[at / 4][at / 2 % 2][at % 2] = pack_pair<Out>(pair[0], pair[1]);
    }
  }

  /// Keeps the work of a rare path inside it, and so out of the registers of the common one.
  __device__ static int opaque(int value) {
    asm volatile("" : "+r"(value));
    return value;
  }

  template <class Stored>
  __device__ void add_c(Quads& quads, int row) const {
    const Matrix& c = epilogue_.c;
    const int column = opaque(column_);
    const auto* const first = element_of<Stored>(c, tile_.batch, tile_.first_row + row, column);
    const auto add = [&](int line, int half, int at, std::uint32_t bits) {
      const float value =
          sizeof(Stored) == 4 ? __uint_as_float(bits) : widen_output(epilogue_, bits);
      quads[line][half].values[at] += epilogue_.beta * value;
    };
    const int right_in_c = epilogue_.gated ? epilogue_.n : half_width_;
    const int right_in_out = epilogue_.gated ? 0 : half_width_;
    const auto exists = [&](int line, int half, int at) {
      return row + line < tile_.rows && column + half * right_in_out + at < epilogue_.n;
    };
    if (sizeof(Stored) == 2 && epilogue_.vectorized) {
      std::uint32_t pairs[kRows * 2][2] = {};
#pragma unroll
      for (int quad = 0; quad < kRows * 2; ++quad) {
        load_if<8>(exists(quad / 2, quad % 2, 0),
                   first + quad / 2 * c.row_stride + quad % 2 * right_in_c, pairs[quad]);
      }
#pragma unroll
      for (int at = 0; at < kRows * 8; ++at) {
        add(at / 8, at / 4 % 2, at % 4, pairs[at / 4][at / 2 % 2] >> at % 2 * 16);
      }
      return;
    }
#pragma unroll
    for (int line = 0; line < kRows; ++line) {
      std::uint32_t elements[8] = {};
#pragma unroll
      for (int at = 0; at < 8; ++at) {
        load_if<sizeof(Stored)>(
            exists(line, at / 4, at % 4),
            first + line * c.row_stride + (at / 4 * right_in_c + at % 4) * c.column_stride,
            elements + at);
      }
#pragma unroll
      for (int at = 0; at < 8; ++at) add(line, at / 4, at % 4, elements[at]);
    }
  }

  template <int Bytes>
  __device__ void store(const Words& words, int row) const {
    const std::int64_t row_bytes = epilogue_.out.row_stride * Bytes;
    char* const first = out_ + row * row_bytes;
    const auto exists = [&](int line, int half, int column) {
      return row + line < tile_.rows && column + half * half_width_ < epilogue_.n &&
             (half == 0 || !epilogue_.gated);
    };
    if (epilogue_.vectorized) {
#pragma unroll
      for (int quad = 0; quad < kRows * 2; ++quad) {
        store_if<4 * Bytes>(exists(quad / 2, quad % 2, column_),
                            first + quad / 2 * row_bytes + quad % 2 * half_width_ * Bytes,
                            words[quad / 2][quad % 2]);
      }
      return;
    }
    const int column = opaque(column_);
    const std::int64_t step = epilogue_.out.column_stride * opaque(Bytes);
#pragma unroll
    for (int quad = 0; quad < kRows * 2; ++quad) {
      char* to = first + quad / 2 * row_bytes + quad % 2 * half_width_ * step;
#pragma unroll
      for (int at = 0; at < 4; ++at, to += step) {
        const std::uint32_t bits = words[quad / 2][quad % 2][at * Bytes / 4] >> at * Bytes % 4 * 8;
        store_if<Bytes>(exists(quad / 2, quad % 2, column + at), to, &bits);
      }
    }
  }

  const Epilogue& epilogue_;
  Tile tile_;
  int half_width_, column_;
  char* out_;
};

/// Finishes a tile of `width` staged columns, as one of `threads` that share it. `load` fills the
/// quads, given the byte offset of the first and those to the next row and to the right half. It
/// is asked about pairs of rows.
template <class Load>
__device__ void finish_rows(const Epilogue& epilogue, const Tile& tile, int width, int thread,
                            int threads, const Load& load) {
  const int lanes_per_row = width / 8;
  const int lane_bits = __ffs(lanes_per_row) - 1;
  const int column = (thread & (lanes_per_row - 1)) * 4;
  const int pitch = staged_pitch(width);
  const RowWriter writer(epilogue, tile, width / 2, column);
#pragma unroll 1
  for (int row = (thread >> lane_bits) * RowWriter::kRows; row < tile.rows;
       row += (threads >> lane_bits) * RowWriter::kRows) {
    RowWriter::Quads quads;
    load(quads, row * pitch + column * 4, pitch, width * 2);
    writer.write(quads, row);
  }
}

/// The `load` of finish_rows() for a tile that lies in this block's shared memory.
struct StagedRows {
  __device__ void operator()(RowWriter::Quads& quads, int first, int pitch, int half) const {
#pragma unroll
    for (int quad = 0; quad < 2 * RowWriter::kRows; ++quad) {
      quads[quad / 2][quad % 2] =
          Quad::of(load_shared_chunk(start + first + quad / 2 * pitch + quad % 2 * half));
    }
  }

  std::uint32_t start;
};

}  // namespace hotplan::cuda::gemm
