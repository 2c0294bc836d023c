#include "cuda/copy/tiling.hpp"

namespace hotplan::cuda::copy {
namespace {

using copying::Indices;
using copying::kOut;
using copying::kX;

/// Whether the operand is contiguous along `unit`, and everything else about it is even.
bool is_even(const Indices& indices, int operand, int unit) {
  if (unit < 0 || indices[unit].strides[operand] != 1 || indices[unit].extent % 2 != 0)
    return false;
  for (int dim = 0; dim < indices.size(); ++dim) {
    if (dim != unit && indices[dim].strides[operand] % 2 != 0) return false;
  }
  return true;
}

/// In x's order, with a gap that spreads the steps along out's first dimension over the banks.
ByDimension shared_strides(const Box& box, int word_bytes, int& words) {
  constexpr int kLeastPadded = 8;
  const int per_bank = word_bytes == 2 ? 2 : 1;
  ByDimension strides{};
  words = 1;
  for (const int dim : box.order(kX)) {
    while (dim == 0 && words >= kLeastPadded && words % (2 * per_bank) != per_bank) ++words;
    strides[dim] = words;
    words *= box.sizes[dim];
  }
  return strides;
}

}  // namespace

std::optional<Tiling> make_tiling(const Indices& indices, BoxLimits limits) {
  const std::optional<Box> box = choose_box(indices, limits);
  if (!box) return std::nullopt;
  Tiling tiling{};
  tiling.grid = box->grid;
  tiling.box_volume = box->volume;
  const ByDimension shared = shared_strides(*box, limits.word_bytes, tiling.shared_words);
  for (const int operand : {kX, kOut}) {
    BoxOrder& order = operand == kX ? tiling.read : tiling.write;
    for (const int dim : box->order(operand)) {
      if (box->sizes[dim] == 1) continue;
      order.dimensions[order.rank++] = {Divisor(box->sizes[dim]),
                                        static_cast<int>(indices[dim].strides[operand]),
                                        shared[dim], box->cuts[dim]};
    }
  }
  return tiling;
}

int widen_words(Indices& indices, int element_bytes, int alignment) {
  int bytes = element_bytes;
  for (; bytes < alignment && is_even(indices, kX, 0) && is_even(indices, kOut, 0); bytes *= 2) {
    indices[0].extent /= 2;
    for (int dim = 1; dim < indices.size(); ++dim) {
      for (std::int64_t& stride : indices[dim].strides) stride /= 2;
    }
  }
  if (indices[0].extent == 1 && indices.size() > 1) indices.remove(0);
  return bytes;
}

bool moves_in_pairs(const Indices& indices, int alignment) {
  const int unit = indices.unit_in(kX);
  return alignment >= 4 && unit > 0 && is_even(indices, kX, unit) && is_even(indices, kOut, 0);
}

}  // namespace hotplan::cuda::copy
