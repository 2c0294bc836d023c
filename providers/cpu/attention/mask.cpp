#include "cpu/attention/mask.hpp"

#include <bit>
#include <cstring>
#include <limits>
#include <span>

#include "cpu/attention/softmax.hpp"
#include "cpu/elements.hpp"
#include "cpu/simd.hpp"
#include "cpu/threads.hpp"

namespace hotplan::cpu::attention {
namespace {

constexpr std::int64_t kTileKeys = MaskSummary::kTileKeys;

/// Of a tile in which every element has these bits.
Masking masking_of(std::int32_t dtype, std::uint32_t bits) {
  const sdk::TypeInfo& type = sdk::type_info(dtype);
  if (type.kind == sdk::TypeKind::boolean) return bits != 0 ? Masking::shown : Masking::hidden;
  if (bits == 0) return Masking::shown;
  const std::uint64_t minus_infinity = type.sign_bit() | type.exponent_mask();
  if (bits == minus_infinity) return Masking::hidden;
  // The lowest f16 is only -65504, and scores do tell beside it.
  const bool is_lowest = bits == minus_infinity - 1 && dtype != sdk::kTypeOf<Half>;
  return is_lowest ? Masking::lowest : Masking::mixed;
}

/// Finds the tiles whose elements all have the same bits. Rows are compared with the first one
/// from end to end, which streams through memory and leaves a single reduction for each tile.
template <class Bits>
class UniformTiles {
 public:
  UniformTiles(const Matrix& first_row, std::int64_t keys) : keys_(keys), dtype_(first_row.dtype) {
    const std::int64_t padded = ceil_div(keys, kTileKeys) * kTileKeys;
    for_each_key(first_row, [this](std::int64_t key, Bits bits) { first_[key] = bits; });
    std::fill(first_ + keys, first_ + padded, first_[keys - 1]);
    std::fill_n(differences_, padded, 0);
  }

  void compare(const Matrix& row) {
    for_each_key(row,
                 [this](std::int64_t key, Bits bits) { differences_[key] |= bits ^ first_[key]; });
  }

  /// By the rows so far.
  void classify(std::span<Masking> tiles) const {
    // Whole words, since a reduction over a vector of bytes takes many steps.
    using Words = std::array<std::uint64_t, kTileKeys * sizeof(Bits) / sizeof(std::uint64_t)>;
    constexpr std::uint64_t kInEachLane = ~std::uint64_t{0} / std::numeric_limits<Bits>::max();
    for (std::size_t tile = 0; tile < tiles.size(); ++tile) {
      Words first;
      Words differences;
      std::memcpy(&first, first_ + tile * kTileKeys, sizeof first);
      std::memcpy(&differences, differences_ + tile * kTileKeys, sizeof differences);
      const Bits bits = first_[tile * kTileKeys];
      std::uint64_t unequal = 0;
      for (std::size_t word = 0; word < first.size(); ++word) {
        unequal |= differences[word] | (first[word] ^ (bits * kInEachLane));
      }
      tiles[tile] = unequal != 0 ? Masking::mixed : masking_of(dtype_, bits);
    }
  }

 private:
  template <class Visit>
  void for_each_key(const Matrix& row, const Visit& visit) const {
    const auto* const bytes = reinterpret_cast<const std::byte*>(row.data<Bits>());
    const auto load = [bytes](std::int64_t index) {
      Bits bits;
      std::memcpy(&bits, bytes + index * std::int64_t{sizeof bits}, sizeof bits);
      return bits;
    };
    const std::int64_t keys = keys_;
    if (const std::int64_t stride = row.column_stride; stride != 1) {
      for (std::int64_t key = 0; key < keys; ++key) visit(key, load(key * stride));
      return;
    }
#pragma omp simd
    for (std::int64_t key = 0; key < keys; ++key) visit(key, load(key));
  }

  alignas(64) Bits first_[MaskSummary::kChunkKeys];
  alignas(64) Bits differences_[MaskSummary::kChunkKeys];
  std::int64_t keys_;
  std::int32_t dtype_;
};

template <class Bits>
void summarize(const Call& call, const Block& block, Range chunk, std::int64_t row_step,
               std::span<Masking> tiles) {
  vectorized([&](auto /*bytes*/) {
    Matrix last = call.row(HOTPLAN_ATTENTION_MASK, block, 0).from(0, chunk.first);
    UniformTiles<Bits> uniform(last, chunk.size());
    uniform.classify(tiles);
    // As with a bias: the other rows cannot change that.
    if (std::ranges::count(tiles, Masking::mixed) == std::ssize(tiles)) return;
    bool compared = false;
    for (std::int64_t row = row_step; row < block.rows.size(); row += row_step) {
      const Matrix next = call.row(HOTPLAN_ATTENTION_MASK, block, row).from(0, chunk.first);
      if (next.offset == last.offset) continue;  // Broadcast over heads or queries.
      uniform.compare(last = next);
      compared = true;
    }
    if (compared) uniform.classify(tiles);
  });
}

}  // namespace

MaskSummary::MaskSummary(const Call& call, const Block& block, Range chunk, std::int64_t row_step)
    : chunk_(chunk) {
  const std::span tiles = std::span(tiles_).first(ceil_div(chunk.size(), kTileKeys));
  if (call.mask_dtype() == HOTPLAN_DTYPE_NONE) return;
  sdk::visit_type<bool, float, Half, BFloat16>(call.mask_dtype(), [&]<class T>(T /*type*/) {
    summarize<sdk::BitsOf<T>>(call, block, chunk, row_step, tiles);
  });
}

MaskSummary::Run MaskSummary::run_from(std::int64_t key) const {
  const auto kind_at = [this](std::int64_t first) {
    return at(first) == Masking::shown ? Masking::mixed : at(first);
  };
  const Masking kind = kind_at(key);
  std::int64_t end = key + kTileKeys;
  while (end < chunk_.end && kind_at(end) == kind) end += kTileKeys;
  return {{key, std::min(end, chunk_.end)}, kind};
}

Range MaskSummary::masked_part(Range keys) const {
  Range part{keys.end, keys.end};
  for (std::int64_t key = keys.first; key < keys.end; key += kTileKeys) {
    if (at(key) == Masking::shown) continue;
    part = {std::min(part.first, key), std::min(key + kTileKeys, keys.end)};
  }
  return part;
}

void load_mask_row(const Matrix& mask, std::int64_t keys, float* added, std::int64_t step) {
  if (mask.dtype == sdk::kTypeOf<bool>) {
    // A table, because a branch on an irregular mask is mispredicted.
    static constexpr float kAdded[]{kHidden, 0};
    const auto* const attends = mask.data<std::uint8_t>();
    for (std::int64_t key = 0; key < keys; ++key) {
      added[key * step] = kAdded[attends[key * mask.column_stride] != 0 ? 1 : 0];
    }
    return;
  }
  with_element_type<float>(mask.dtype, [&]<class T>(T /*type*/) {
    for (std::int64_t key = 0; key < keys; ++key) {
      added[key * step] = widen(mask.data<T>()[key * mask.column_stride]);
    }
  });
}

}  // namespace hotplan::cpu::attention
