#include "cpu/gemm/tile.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/elements.hpp"
#include "cpu/simd.hpp"

namespace hotplan::cpu::gemm {
namespace {

constexpr int kRows = 4;
/// Scaling rows leaves registers for half as many sums again, which hides the adder's latency.
constexpr int kTallRows = 6;

/// Vectors across a block of kRows rows: only AVX-512 has the registers for 16 sums.
constexpr int vectors_across(int vector_bytes) { return vector_bytes == 64 ? 4 : 2; }

template <class Real>
struct Sums {
  Real* data;
  std::int64_t row_stride;
  bool adds;  ///< If not, what they held is not read.
};

template <class T>
class Tile {
 public:
  using Real = Accumulator<T>;

  Tile(const Matrix& a, const Matrix& b, Shape shape, std::int64_t depth, Sums<Real> sums,
       Addresses wanted_next = {})
      : a_(a), b_(b), shape_(shape), depth_(depth), sums_(sums), wanted_next_(wanted_next) {}

  /// Covers as many columns from `column` on as it can, and returns the first that is left.
  template <int Lanes, int Vectors>
  std::int64_t scale_rows(std::int64_t column) {
    constexpr std::int64_t kWidth = std::int64_t{Lanes} * Vectors;
    for (; column + kWidth <= shape_.columns; column += kWidth) {
      std::int64_t row = 0;
      // Eight rows are better off as two short blocks.
      for (; row + kTallRows <= shape_.rows && row + 2 * kRows != shape_.rows; row += kTallRows)
        row_block<kTallRows, Lanes, Vectors>(row, column);
      for (; row + kRows <= shape_.rows; row += kRows)
        row_block<kRows, Lanes, Vectors>(row, column);
      for (; row < shape_.rows; ++row) row_block<1, Lanes, Vectors>(row, column);
    }
    return column;
  }

  /// Likewise.
  template <int Lanes, int Columns>
  std::int64_t take_dots(std::int64_t column) const {
    for (; column + Columns <= shape_.columns; column += Columns) {
      std::int64_t row = 0;
      for (; row + kRows <= shape_.rows; row += kRows)
        dot_block<kRows, Lanes, Columns>(row, column);
      for (; row < shape_.rows; ++row) dot_block<1, Lanes, Columns>(row, column);
    }
    return column;
  }

 private:
  template <int Rows, int Lanes, int Vectors>
  void row_block(std::int64_t row, std::int64_t column) {
    const T* const a = a_.from(row, 0).template data<T>();
    const T* const b = b_.from(0, column).template data<T>();
    Vector<Real, Lanes> sums[Rows][Vectors] = {};
    const std::int64_t prefetches = Rows == 1 ? 0 : std::min(depth_, std::ssize(wanted_next_));
    for (std::int64_t p = 0; p < depth_; ++p) {
      if (p < prefetches) __builtin_prefetch(wanted_next_[p], 0, 2);
#pragma GCC unroll 6
      for (std::int64_t i = 0; i < Rows; ++i) {
        const Real factor = widen(a[i * a_.row_stride + p * a_.column_stride]);
#pragma GCC unroll 4
        for (std::int64_t j = 0; j < Vectors; ++j) {
          sums[i][j] += factor * load_vector<Lanes>(b + p * b_.row_stride + j * Lanes);
        }
      }
    }
    wanted_next_ = wanted_next_.subspan(prefetches);
    const auto [data, row_stride, adds] = sums_;
    Real* const first = data + row * row_stride + column;
#pragma GCC unroll 6
    for (std::int64_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 4
      for (std::int64_t j = 0; j < Vectors; ++j) {
        Real* const target = first + i * row_stride + j * Lanes;
        Vector<Real, Lanes> total = sums[i][j];
        if (adds) total += load_vector<Lanes>(target);
        std::memcpy(target, &total, sizeof total);
      }
    }
  }

  template <int Rows, int Lanes, int Columns>
  void dot_block(std::int64_t row, std::int64_t column) const {
    const T* const a = a_.from(row, 0).template data<T>();
    const T* const b = b_.from(0, column).template data<T>();
    Vector<Real, Lanes> sums[Rows][Columns] = {};
    for (std::int64_t p = 0; p + Lanes <= depth_; p += Lanes) {
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 4
        for (std::int64_t j = 0; j < Columns; ++j) {
          sums[i][j] += load_vector<Lanes>(a + i * a_.row_stride + p) *
                        load_vector<Lanes>(b + j * b_.column_stride + p);
        }
      }
    }
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 4
      for (std::int64_t j = 0; j < Columns; ++j) {
        sums_.data[(row + i) * sums_.row_stride + column + j] +=
            sum_of_lanes<Lanes, Real>(sums[i][j]);
      }
    }
  }

  Matrix a_;
  Matrix b_;
  Shape shape_;
  std::int64_t depth_;
  Sums<Real> sums_;
  Addresses wanted_next_;
};

/// A multiple of every instruction set's lanes.
constexpr std::int64_t kDotStep = 16;

template <class T>
void add_short_dots(const Matrix& a, const Matrix& b, Shape shape, std::int64_t depth,
                    Accumulator<T>* sums) {
  for (std::int64_t row = 0; row < shape.rows; ++row) {
    for (std::int64_t column = 0; column < shape.columns; ++column) {
      const T* const left = a.from(row, 0).data<T>();
      const T* const right = b.from(0, column).data<T>();
      Accumulator<T> sum = 0;
      for (std::int64_t p = 0; p < depth; ++p) sum += widen(left[p]) * widen(right[p]);
      sums[row * shape.columns + column] += sum;
    }
  }
}

template <class Real>
void scale_rows(const Matrix& a, const Matrix& b, Shape shape, std::int64_t depth, Sums<Real> sums,
                Addresses wanted_next) {
  with_element_type<Real>(a.dtype, [&]<class T>(T /*type*/) {
    vectorized([&]<int Bytes>(VectorBytes<Bytes> /*bytes*/) {
      constexpr int kLanes = Bytes / sizeof(Real);
      Tile<T> tile(a, b, shape, depth, sums, wanted_next);
      std::int64_t column = tile.template scale_rows<kLanes, vectors_across(Bytes)>(0);
      // One vector at a time has too few sums to hide the adder's latency.
      if constexpr (vectors_across(Bytes) == 4) {
        column = tile.template scale_rows<kLanes, 3>(column);
        column = tile.template scale_rows<kLanes, 2>(column);
      }
      column = tile.template scale_rows<kLanes, 1>(column);
      if constexpr (kLanes > 4) column = tile.template scale_rows<4, 1>(column);
      tile.template scale_rows<1, 1>(column);
    });
  });
}

}  // namespace

template <class Real>
void add_scaled_rows(const Matrix& a, const Matrix& b, Shape shape, std::int64_t depth, Real* sums,
                     Addresses wanted_next) {
  scale_rows<Real>(a, b, shape, depth, {sums, shape.columns, true}, wanted_next);
}

template <class Real>
void store_scaled_rows(const Matrix& a, const Matrix& b, Shape shape, std::int64_t depth, Real* out,
                       std::int64_t row_stride) {
  scale_rows<Real>(a, b, shape, depth, {out, row_stride, false}, {});
}

template <class Real>
void add_dot_products(const Matrix& a, const Matrix& b, Shape shape, std::int64_t depth,
                      Real* sums) {
  const std::int64_t whole = depth / kDotStep * kDotStep;
  with_element_type<Real>(a.dtype, [&]<class T>(T /*type*/) {
    vectorized([&]<int Bytes>(VectorBytes<Bytes> /*bytes*/) {
      constexpr int kLanes = Bytes / sizeof(Real);
      const Tile<T> tile(a, b, shape, whole, {sums, shape.columns, true});
      const std::int64_t column = tile.template take_dots<kLanes, vectors_across(Bytes)>(0);
      tile.template take_dots<kLanes, 1>(column);
    });
    if (whole < depth) {
      add_short_dots<T>(a.from(0, whole), b.from(whole, 0), shape, depth - whole, sums);
    }
  });
}

template void add_scaled_rows(const Matrix&, const Matrix&, Shape, std::int64_t, float*, Addresses);
template void add_scaled_rows(const Matrix&, const Matrix&, Shape, std::int64_t, double*,
                              Addresses);
template void store_scaled_rows(const Matrix&, const Matrix&, Shape, std::int64_t, float*,
                                std::int64_t);
template void store_scaled_rows(const Matrix&, const Matrix&, Shape, std::int64_t, double*,
                                std::int64_t);
template void add_dot_products(const Matrix&, const Matrix&, Shape, std::int64_t, float*);
template void add_dot_products(const Matrix&, const Matrix&, Shape, std::int64_t, double*);

}  // namespace hotplan::cpu::gemm
