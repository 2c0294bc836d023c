// Some rows of a product, packed once and then multiplied by any number of threads, each with its
// own columns of b.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/gemm/microkernels.hpp"
#include "cpu/gemm/operands.hpp"

namespace hotplan::cpu::gemm {

class RowBlock {
 public:
  static constexpr std::int64_t kMostRows = 256;
  /// A product's blocks start at multiples of this, so that no bit depends on where it is cut.
  static constexpr std::int64_t kRowStep = 32;
  static constexpr std::int64_t kColumnStep = 32;

  /// Enough for a block with this many rows of such a product.
  static std::uint64_t most_bytes(const Product& product, std::int64_t rows);

  RowBlock() = default;
  /// At most kMostRows rows. `packed` is aligned to 64 bytes.
  RowBlock(const Product& product, std::int64_t first_row, std::int64_t rows, std::byte* packed);

  const Product& product() const { return product_; }
  /// In parallel_for's unit.
  double cost() const;

  /// Packing falls into this many independent parts.
  std::int64_t parts() const;
  void pack(std::int64_t part) const;

  /// A multiple of kColumnStep.
  std::int64_t most_columns() const;
  /// Writes these columns of out.
  void multiply(std::int64_t first_column, std::int64_t columns) const;

 private:
  class Multiplication;

  std::int64_t panel_rows() const { return round_up(product_.m - dot_rows_, kTileRows); }
  std::int64_t padded_depth() const { return round_up(product_.k, kDepthStep); }
  /// The terms in one part of the packing.
  std::int64_t slice() const { return std::min(chunk_, kernels_->depth); }
  /// Of the chunk of k that starts at `first`.
  std::byte* panel(std::int64_t first, std::int64_t row) const;
  Matrix plain_rows() const;

  Product product_;
  const Microkernels* kernels_ = nullptr;
  std::byte* packed_ = nullptr;
  std::int64_t dot_rows_ = 0;  ///< The last rows, which are in no panel.
  std::int64_t chunk_ = 0;     ///< The terms that one call of a microkernel takes.
  int bytes_ = 0;              ///< Of a packed element.
  int word_bytes_ = 0;         ///< Of a packed word, and of a sum.
  bool in_place_ = false;      ///< Whether whole strips of b are read where they lie.
  bool by_rows_ = false;       ///< Whether the rows are so few that b is read row by row.
};

}  // namespace hotplan::cpu::gemm
