#include "cuda/copy/box.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <numeric>

namespace hotplan::cuda::copy {
namespace {

using copying::Indices;
using copying::kOut;
using copying::kX;

constexpr std::int64_t kMost32 = std::numeric_limits<std::int32_t>::max();
constexpr int kSectorBytes = 32;

std::int64_t boxes_along(std::int64_t extent, int size) { return (extent + size - 1) / size; }

class Search {
 public:
  Search(const Indices& indices, BoxLimits limits, const Box& ordered)
      : indices_(indices), limits_(limits), ordered_(ordered) {}

  ByDimension best() const {
    ByDimension best{};
    double least = std::numeric_limits<double>::infinity();
    for (int run = std::max(kSectorBytes / limits_.word_bytes, 2); run <= limits_.capacity / 2;
         run += std::max(static_cast<int>(std::bit_floor(static_cast<unsigned>(run))) / 2, 1)) {
      ByDimension box;
      box.fill(1);
      if (in_pairs()) box[0] = 2;
      grow(box, kX, in_pairs() ? 2 * run : run);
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

  bool in_pairs() const { return limits_.piece == Piece::pair; }

  /// Lengthens the operand's run until the box has at most `volume` words.
  void grow(ByDimension& box, int operand, int volume) const {
    int words = std::reduce(box.begin(), box.end(), 1, std::multiplies());
    for (const int dim : ordered_.order(operand)) {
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
    if (dim == ordered_.order(kX)[0] || dim == ordered_.order(kOut)[0]) {
      const int sector = kSectorBytes / limits_.word_bytes;
      step = room >= 2 * sector ? sector : (in_pairs() ? 2 : 1);
    }
    const std::int64_t extent = indices_[dim].extent;
    const std::int64_t boxes = boxes_along(extent, std::max(room / step * step, 1));
    return static_cast<int>(boxes_along((extent + boxes - 1) / boxes, step) * step);
  }

  double run_bytes(const ByDimension& box, int operand) const {
    std::int64_t run = 1;
    for (const int dim : ordered_.order(operand)) {
      if (std::abs(indices_[dim].strides[operand]) != run) break;
      run *= box[dim];
    }
    return static_cast<double>(run * limits_.word_bytes);
  }

  double cost_of(const ByDimension& box) const {
    // Only the number of runs counts, and those of out write their ends apart.
    if (limits_.piece == Piece::run) return 1 / run_bytes(box, kX) + 2.2 / run_bytes(box, kOut);
    // A box takes about as long when it is half empty, and each run wastes part of a line.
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
  const Box& ordered_;
};

/// How far the box's last word lies from its first.
std::int64_t reach(const Indices& indices, const Box& box, int operand) {
  std::int64_t words = 0;
  for (int dim = 0; dim < box.rank; ++dim) {
    words += std::abs(indices[dim].strides[operand]) * (box.sizes[dim] - 1);
  }
  return words;
}

/// Boxes that run at the same time should be neighbours in both tensors, so that they share the
/// lines at their edges. The steps come in out's order.
void interleave_steps(BoxGrid& grid) {
  if (grid.step_count < 2) return;
  const std::span steps(grid.steps, grid.step_count);
  const auto along_x = std::ranges::min_element(
      steps, {}, [](const BoxGrid::Step& step) { return std::abs(step.x_stride); });
  if (along_x == steps.begin()) return;
  std::rotate(steps.begin() + 1, along_x, along_x + 1);
  if (steps[0].count.value > 4 * steps[1].count.value) std::swap(steps[0], steps[1]);
}

}  // namespace

std::optional<Box> choose_box(const Indices& indices, BoxLimits limits) {
  Box box{};
  box.rank = indices.size();
  for (ByDimension& order : box.orders) std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(std::span(box.orders[kX]).first(box.rank), {},
                    [&](int dim) { return std::pair(indices[dim].distance(kX), dim); });
  box.sizes = Search(indices, limits, box).best();
  if (std::max(reach(indices, box, kX), reach(indices, box, kOut)) > kMost32 / 2)
    return std::nullopt;

  BoxGrid& grid = box.grid;
  box.volume = 1;
  box.cuts.fill(-1);
  int cuts = 0;
  std::int64_t boxes = 1;
  for (int dim = 0; dim < box.rank; ++dim) {
    const auto [extent, strides] = indices[dim];
    const int size = box.sizes[dim];
    const std::int64_t count = boxes_along(extent, size);
    box.volume *= size;
    boxes *= count;
    if (boxes > kMost32 / 2) return std::nullopt;
    if (extent % size != 0) {
      grid.last_sizes[cuts] = static_cast<int>(extent % size);
      box.cuts[dim] = cuts++;
    }
    if (count == 1) continue;
    grid.steps[grid.step_count++] = {strides[kX] * size, strides[kOut] * size, Divisor(count),
                                     box.cuts[dim]};
  }
  if (limits.piece != Piece::run) interleave_steps(grid);
  grid.boxes = static_cast<std::uint32_t>(boxes);
  return box;
}

}  // namespace hotplan::cuda::copy
