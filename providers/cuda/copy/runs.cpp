#include "cuda/copy/runs.hpp"

#include <algorithm>
#include <numeric>

namespace hotplan::cuda::copy {
namespace {

using copying::Indices;
using copying::kOut;
using copying::kX;

struct Image {
  Runs runs{};
  ByDimension strides{};
};

Image image_of(const Indices& indices, const Box& box, int operand) {
  Image image;
  Runs& runs = image.runs;
  std::span<const int> order = box.order(operand);
  runs.length = runs.last_length = runs.count = 1;
  for (; !order.empty() && runs.cut_mask == 0; order = order.subspan(1)) {
    const int dim = order.front();
    if (indices[dim].strides[operand] != runs.length) break;
    const int cut = box.cuts[dim];
    image.strides[dim] = runs.length;
    runs.last_length *= cut < 0 ? box.sizes[dim] : box.grid.last_sizes[cut];
    runs.length *= box.sizes[dim];
    if (cut >= 0) runs.cut_mask = 1U << cut;
  }

  runs.ragged = runs.length % kChunkWords != 0 || runs.last_length % kChunkWords != 0 ||
                std::ranges::any_of(order, [&](int dim) {
                  return indices[dim].strides[operand] % kChunkWords != 0;
                });
  // No two runs of the image share a chunk.
  int words = runs.length + (runs.ragged ? kChunkWords - 1 : 0);
  for (const int dim : order) {
    if (box.sizes[dim] == 1) continue;
    const auto stride = static_cast<int>(indices[dim].strides[operand]);
    int& in_image = image.strides[dim] = words + ((stride - words) & (kChunkWords - 1));
    // An even number of chunks apart, the runs would crowd into few banks.
    if (in_image % (2 * kChunkWords) == 0) in_image += kChunkWords;
    words += in_image * (box.sizes[dim] - 1);
    runs.count *= box.sizes[dim];
    runs.starts.dimensions[runs.starts.rank++] = {Divisor(box.sizes[dim]), stride, in_image,
                                                  box.cuts[dim]};
  }
  // A box starts up to a chunk into its image.
  runs.image_words = (words + 2 * (kChunkWords - 1)) / kChunkWords * kChunkWords;
  return image;
}

/// A warp is contiguous in one image and strided in the other: the one with fewer bank conflicts.
BoxOrder transpose_order(const Box& box, const Image& x, const Image& out) {
  const bool along_x = std::gcd(out.strides[box.order(kX).front()], kChunkWords) <=
                       std::gcd(x.strides[box.order(kOut).front()], kChunkWords);
  BoxOrder order{};
  for (const int dim : box.order(along_x ? kX : kOut)) {
    if (box.sizes[dim] == 1) continue;
    order.dimensions[order.rank++] = {Divisor(box.sizes[dim]), x.strides[dim], out.strides[dim],
                                      -1};
  }
  return order;
}

}  // namespace

std::optional<Chunking> make_chunking(const Indices& indices, ChunkingLimits limits) {
  std::int64_t x_words = 1;
  for (const auto& [extent, strides] : indices) {
    // The chunk that a run starts in must lie within x.
    if (strides[kX] < 0) return std::nullopt;
    x_words += strides[kX] * (extent - 1);
  }
  constexpr int kWordBytes = sizeof(NarrowWord);
  for (int capacity = limits.box_words;; capacity -= capacity / 8) {
    const std::optional<Box> box = choose_box(indices, {kWordBytes, capacity, Piece::run});
    if (!box) return std::nullopt;
    const Image x = image_of(indices, *box, kX);
    Image out = image_of(indices, *box, kOut);
    if (std::min(x.runs.length, out.runs.length) < 2 * kChunkWords) return std::nullopt;
    out.runs.image_words += limits.spare_words;
    const int bytes = (limits.stages * (x.runs.image_words + out.runs.image_words) * kWordBytes) +
                      ((x.runs.count + out.runs.count) * int{sizeof(RunStart)});
    if (bytes <= limits.shared_bytes) {
      return Chunking{box->grid,   x.runs,  out.runs, transpose_order(*box, x, out),
                      box->volume, x_words, bytes};
    }
  }
}

}  // namespace hotplan::cuda::copy
