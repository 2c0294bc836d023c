#include "graph/passes.hpp"

#include <algorithm>

namespace hotplan::impl {
namespace {

void check_dataflow(const GraphData& graph) {
  const std::vector<GraphTensor>& tensors = graph.tensors();
  std::vector<bool> written(tensors.size());
  for (const GraphOp& op : graph.ops()) {
    graph.for_each_operand(op, [&](int slot, int base) {
      if (op.reads(slot) && !written[base] && !tensors[base].external()) {
        reject(op.name(), "it reads {}, which no earlier op has written", tensors[base].name);
      }
    });
    graph.for_each_operand(op, [&](int slot, int base) {
      if (op.writes(slot)) written[base] = true;
    });
  }
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    if (tensors[index].role == TensorRole::output && !written[index]) {
      reject("", "no op writes the output {}", tensors[index].name);
    }
  }
}

/// Drops the ops that write only virtual tensors which no later op reads. A write may be to a part
/// of a tensor, so it does not make the earlier ones needless.
void eliminate_dead_ops(GraphData& graph) {
  std::vector<bool> needed(graph.tensors().size());
  for (std::size_t index = 0; index < needed.size(); ++index) {
    needed[index] = graph.tensors()[index].external();
  }
  std::vector<GraphOp> kept;
  for (auto op = graph.ops().rbegin(); op != graph.ops().rend(); ++op) {
    bool live = false;
    graph.for_each_operand(*op,
                           [&](int slot, int base) { live |= op->writes(slot) && needed[base]; });
    if (!live) continue;
    graph.for_each_operand(*op, [&](int slot, int base) {
      if (op->reads(slot)) needed[base] = true;
    });
    kept.push_back(*op);
  }
  std::ranges::reverse(kept);
  graph.replace_ops(std::move(kept));
}

}  // namespace

GraphData apply_passes(GraphData graph) {
  check_dataflow(graph);
  eliminate_dead_ops(graph);
  return graph;
}

}  // namespace hotplan::impl
