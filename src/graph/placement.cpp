#include "graph/placement.hpp"

#include <algorithm>

#include "graph/shapes.hpp"

namespace hotplan::impl {
namespace {

struct Life {
  int first = kNoSlot;  ///< The first op that writes to it.
  int last = kNoSlot;
};

struct Block {
  std::size_t tensor;
  Life life;
  std::uint64_t bytes;
  std::uint64_t start = 0;
};

std::vector<Life> lives_of(const GraphData& graph) {
  std::vector<Life> lives(graph.tensors().size());
  for (int step = 0; step < std::ssize(graph.ops()); ++step) {
    const GraphOp& op = graph.ops()[step];
    graph.for_each_operand(op, [&](int slot, int base) {
      Life& life = lives[base];
      if (life.first == kNoSlot && op.writes(slot)) life.first = step;
      life.last = step;
    });
  }
  return lives;
}

/// The lowest place that no block with an overlapping life takes. `placed` ascends.
std::uint64_t first_fit(const Block& block, const std::vector<Block>& placed) {
  std::uint64_t start = 0;
  for (const Block& other : placed) {
    if (other.life.last < block.life.first || block.life.last < other.life.first) continue;
    if (start + block.bytes <= other.start) break;
    start = std::max(start, other.start + other.bytes);
  }
  return start;
}

}  // namespace

std::vector<std::int64_t> largest_sizes(const GraphData& graph) {
  std::vector<std::int64_t> sizes(graph.sizes().size());
  std::ranges::transform(graph.sizes(), sizes.begin(), &GraphSize::most);
  return sizes;
}

VirtualLayout place_virtual_tensors(const GraphData& graph) {
  const std::vector<Life> lives = lives_of(graph);
  const std::vector<std::int64_t> sizes = largest_sizes(graph);
  std::vector<Block> blocks;
  for (std::size_t index = 0; index < lives.size(); ++index) {
    const GraphTensor& tensor = graph.tensors()[index];
    if (tensor.role != TensorRole::in_workspace || lives[index].first == kNoSlot) continue;
    const Tensor largest = tensor_at(tensor, sizes, nullptr);
    // With strides that only grow, and none below 0, no smaller sizes reach further.
    const ByteRange range = byte_range(largest);
    const std::uint64_t bytes = round_up_to(range.end, HOTPLAN_WORKSPACE_ALIGNMENT);
    blocks.push_back({index, lives[index], bytes});
  }
  std::ranges::stable_sort(blocks, std::greater(), &Block::bytes);

  VirtualLayout placement{std::vector<std::uint64_t>(lives.size())};
  std::vector<Block> placed;
  for (Block& block : blocks) {
    block.start = first_fit(block, placed);
    placed.insert(std::ranges::upper_bound(placed, block.start, {}, &Block::start), block);
    placement.origins[block.tensor] = block.start;
    placement.bytes = std::max(placement.bytes, block.start + block.bytes);
  }
  return placement;
}

}  // namespace hotplan::impl
