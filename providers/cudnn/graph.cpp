#include "cudnn/graph.hpp"

#include <cudnn_frontend.h>
#include <hotplan/ops/attention.h>
#include <hotplan/sdk/provider.hpp>

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <string>

namespace hotplan::cudnn {
namespace {

namespace frontend = cudnn_frontend;

/// In the order that execute() passes them.
enum Uid : std::int64_t { kQ = 1, kK, kV, kOut, kScale };

void check(frontend::error_t status, const char* action) {
  if (status.is_good()) return;
  const std::string message = std::string(action) + ": " + status.get_message();
  switch (status.get_code()) {
    case frontend::error_code_t::GRAPH_NOT_SUPPORTED:
    case frontend::error_code_t::HEURISTIC_QUERY_FAILED:
    case frontend::error_code_t::GRAPH_EXECUTION_PLAN_CREATION_FAILED:
      throw sdk::Declined(message);
    default:
      throw std::runtime_error(message);
  }
}

frontend::graph::Tensor_attributes& lay_out(frontend::graph::Tensor_attributes& tensor, Uid uid,
                                            const View& view) {
  return tensor.set_uid(uid)
      .set_dim({view.sizes.begin(), view.sizes.end()})
      .set_stride({view.strides.begin(), view.strides.end()});
}

void describe(frontend::graph::Graph& graph, const Attention& attention) {
  graph
      .set_io_data_type(attention.dtype == HOTPLAN_DTYPE_F16 ? frontend::DataType_t::HALF
                                                             : frontend::DataType_t::BFLOAT16)
      .set_intermediate_data_type(frontend::DataType_t::FLOAT)
      .set_compute_data_type(frontend::DataType_t::FLOAT);
  const auto input = [&](const char* name, Uid uid, const View& view) {
    frontend::graph::Tensor_attributes tensor;
    return graph.tensor(lay_out(tensor.set_name(name), uid, view));
  };
  // Without a value of its own, so that each launch gives one.
  const auto scale = input("scale", kScale, {{1, 1, 1, 1}, {1, 1, 1, 1}});
  scale->set_data_type(frontend::DataType_t::FLOAT).set_is_pass_by_value(true);

  frontend::graph::SDPA_attributes options;
  options.set_name("attention").set_generate_stats(false).set_attn_scale(scale);
  if (attention.causal != HOTPLAN_CAUSAL_NONE) {
    options.set_diagonal_band_right_bound(0).set_diagonal_alignment(
        attention.causal == HOTPLAN_CAUSAL_TOP_LEFT ? frontend::DiagonalAlignment_t::TOP_LEFT
                                                    : frontend::DiagonalAlignment_t::BOTTOM_RIGHT);
  }
  if (attention.window != 0) options.set_diagonal_band_left_bound(attention.window);
  const auto outputs = graph.sdpa(input("q", kQ, attention.q), input("k", kK, attention.k),
                                  input("v", kV, attention.v), options);
  lay_out(*outputs[0], kOut, attention.out).set_output(true);
}

}  // namespace

int frontend_version() { return CUDNN_FRONTEND_VERSION; }

Graph::Graph(cudnnHandle_t handle, const Attention& attention, std::uint64_t workspace_limit)
    : graph_(std::make_shared<frontend::graph::Graph>()) {
  describe(*graph_, attention);
  check(graph_->validate(), "validating the graph");
  check(graph_->build_operation_graph(handle), "building the graph");
  check(graph_->create_execution_plans({frontend::HeurMode_t::A}), "asking cuDNN's heuristic");
  graph_->deselect_numeric_notes({frontend::NumericalNote_t::NONDETERMINISTIC});
  graph_->deselect_workspace_greater_than(static_cast<std::int64_t>(
      std::min<std::uint64_t>(workspace_limit, std::numeric_limits<std::int64_t>::max())));
  check(graph_->check_support(), "checking cuDNN's engines");
  check(graph_->build_plans(), "building cuDNN's plan");
  get_ready();
}

Graph::Graph(cudnnHandle_t handle, std::span<const std::byte> serialized)
    : graph_(std::make_shared<frontend::graph::Graph>()) {
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(serialized.data());
  check(graph_->deserialize(handle, {bytes, bytes + serialized.size()}), "restoring cuDNN's plan");
  get_ready();
}

void Graph::get_ready() {
  std::int64_t bytes = 0;
  check(graph_->get_workspace_size(bytes), "reading the workspace size");
  workspace_bytes_ = static_cast<std::uint64_t>(bytes);
  check(graph_->prepare_variant_pack_template(), "preparing the launch");
  if (graph_->get_variant_pack_uids_sorted() !=
      std::vector<std::int64_t>{kQ, kK, kV, kOut, kScale}) {
    throw std::runtime_error("the plan takes other tensors than q, k, v, out and the scale");
  }
}

void Graph::execute(cudnnHandle_t handle, const Pointers& pointers, float scale) const {
  std::array<void*, 5> sorted{pointers.q, pointers.k, pointers.v, pointers.out, &scale};
  frontend::error_t status =
      graph_->execute(handle, sorted.data(), sorted.size(), pointers.workspace);
  if (status.is_bad()) throw std::runtime_error("launching cuDNN's plan: " + status.get_message());
}

std::vector<std::byte> Graph::serialize() const {
  std::vector<std::uint8_t> bytes;
  check(graph_->serialize(bytes), "serializing cuDNN's plan");
  const std::span view = std::as_bytes(std::span(bytes));
  return {view.begin(), view.end()};
}

}  // namespace hotplan::cudnn
