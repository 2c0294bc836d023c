#include "cuda/copy/tiling.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <span>

namespace hotplan::cuda::copy {
namespace {

using copying::Indices;
using copying::kOut;
using copying::kX;

constexpr std::int64_t kMost32 = std::numeric_limits<std::int32_t>::max();
constexpr int kSectorBytes = 32;

/// By dimension.
using Box = std::array<int, HOTPLAN_MAX_RANK>;

std::int64_t boxes_along(std::int64_t extent, int size) { return (extent + size - 1) / size; }

/// Whether the operand is contiguous along `unit`, and everything else about it is even.
bool is_even(const Indices& indices, int operand, int unit) {
  if (unit < 0 || indices[unit].strides[operand] != 1 || indices[unit].extent % 2 != 0)
    return false;
  for (int dim = 0; dim < indices.size(); ++dim) {
    if (dim != unit && indices[dim].strides[operand] % 2 != 0) return false;
  }
  return true;
}

class Search {
 public:
  Search(const Indices& indices, BoxLimits limits) : indices_(indices), limits_(limits) {
    std::iota(out_order_.begin(), out_order_.end(), 0);
    x_order_ = out_order_;
    std::ranges::sort(std::span(x_order_).first(indices.size()), {},
                      [&](int dim) { return std::pair(indices[dim].distance(kX), dim); });
  }

  std::span<const int> order(int operand) const {
    return std::span(operand == kX ? x_order_ : out_order_).first(indices_.size());
  }

  Box best() const {
    Box best{};
    double least = std::numeric_limits<double>::infinity();
    for (int run = std::max(kSectorBytes / limits_.word_bytes, 2); run <= limits_.capacity / 2;
         run += std::max(static_cast<int>(std::bit_floor(static_cast<unsigned>(run))) / 2, 1)) {
      Box box;
      box.fill(1);
      if (limits_.pairs) box[0] = 2;
      grow(box, kX, limits_.pairs ? 2 * run : run);
      grow(box, kOut, limits_.capacity);
      if (const double cost = cost_of(box); cost < least) {
        least = cost;
        best = box;
      }
      if (run * limits_.word_bytes >= kLongRunBytes) break;
    }
    return best;
  }

 private:
  static constexpr int kLongRunBytes = 1024;

  /// Lengthens the operand's run until the box has at most `volume` words.
  void grow(Box& box, int operand, int volume) const {
    int words = std::reduce(box.begin(), box.end(), 1, std::multiplies());
    for (const int dim : order(operand)) {
      const std::int64_t extent = indices_[dim].extent;
      const int others = words / box[dim];
      const int room = volume / others;
      if (room < extent) {
        box[dim] = std::max(box[dim], even_cut(dim, room));
        return;
      }
      box[dim] = static_cast<int>(extent);
      words = others * box[dim];
    }
  }

  /// At most `room`, with the boxes about equal and, where it matters, whole sectors long.
  int even_cut(int dim, int room) const {
    int step = 1;
    if (dim == x_order_[0] || dim == out_order_[0]) {
      const int sector = kSectorBytes / limits_.word_bytes;
      step = room >= 2 * sector ? sector : (limits_.pairs ? 2 : 1);
    }
    const std::int64_t extent = indices_[dim].extent;
    const std::int64_t boxes = boxes_along(extent, std::max(room / step * step, 1));
    return static_cast<int>(boxes_along((extent + boxes - 1) / boxes, step) * step);
  }

  double run_bytes(const Box& box, int operand) const {
    std::int64_t run = 1;
    for (const int dim : order(operand)) {
      if (std::abs(indices_[dim].strides[operand]) != run) break;
      run *= box[dim];
    }
    return static_cast<double>(run * limits_.word_bytes);
  }

  /// A box takes about as long when it is half empty, and each run wastes part of a line.
  double cost_of(const Box& box) const {
    constexpr double kWastedBytes = 48;
    double boxes = 1;
    for (int dim = 0; dim < indices_.size(); ++dim) {
      boxes *= static_cast<double>(boxes_along(indices_[dim].extent, box[dim]));
    }
    return boxes * limits_.capacity + static_cast<double>(indices_.volume()) * kWastedBytes *
                                          (1 / run_bytes(box, kX) + 1.5 / run_bytes(box, kOut));
  }

  const Indices& indices_;
  BoxLimits limits_;
  Box x_order_{};
  Box out_order_{};
};

/// In x's order, with a gap that spreads the steps along out's first dimension over the banks.
Box shared_strides(std::span<const int> x_order, const Box& box, int word_bytes, int& words) {
  constexpr int kLeastPadded = 8;
  const int per_bank = word_bytes == 2 ? 2 : 1;
  Box strides{};
  words = 1;
  for (const int dim : x_order) {
    while (dim == 0 && words >= kLeastPadded && words % (2 * per_bank) != per_bank) ++words;
    strides[dim] = words;
    words *= box[dim];
  }
  return strides;
}

}  // namespace

std::optional<Tiling> make_tiling(const Indices& indices, BoxLimits limits) {
  const Search search(indices, limits);
  const Box box = search.best();
  Tiling tiling{};
  const Box shared = shared_strides(search.order(kX), box, limits.word_bytes, tiling.shared_words);
  Box cut_of;
  cut_of.fill(-1);
  int cuts = 0;
  std::int64_t boxes = 1;
  tiling.box_volume = 1;
  // In out's order, boxes that share one of its lines run at the same time and write it whole.
  for (int dim = 0; dim < indices.size(); ++dim) {
    const auto [extent, strides] = indices[dim];
    const std::int64_t count = boxes_along(extent, box[dim]);
    tiling.box_volume *= box[dim];
    boxes *= count;
    if (boxes > kMost32 / 2) return std::nullopt;
    if (extent % box[dim] != 0) {
      tiling.last_sizes[cuts] = static_cast<int>(extent % box[dim]);
      cut_of[dim] = cuts++;
    }
    if (count == 1) continue;
    tiling.steps[tiling.step_count++] = {strides[kX] * box[dim], strides[kOut] * box[dim],
                                         Divisor(count), cut_of[dim]};
  }
  tiling.boxes = static_cast<std::uint32_t>(boxes);

  for (const int operand : {kX, kOut}) {
    BoxOrder& order = operand == kX ? tiling.read : tiling.write;
    std::int64_t reach = 0;
    tiling.box_rank = 0;
    for (const int dim : search.order(operand)) {
      if (box[dim] == 1) continue;
      const std::int64_t stride = indices[dim].strides[operand];
      reach += std::abs(stride) * (box[dim] - 1);
      order.dimensions[tiling.box_rank++] = {Divisor(box[dim]), static_cast<int>(stride),
                                             shared[dim], cut_of[dim]};
    }
    if (reach > kMost32) return std::nullopt;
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
