// One planned cuDNN attention graph. graph.cpp alone includes the frontend, which is slow to
// compile.
#pragma once

#include <cudnn.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace cudnn_frontend::graph {
class Graph;
}

namespace hotplan::cudnn {

struct View {
  std::array<std::int64_t, 4> sizes;
  std::array<std::int64_t, 4> strides;
};

struct Attention {
  std::int32_t dtype;
  View q, k, v, out;
  std::int32_t causal;
  std::int32_t window;  ///< 0 for none.
};

struct Pointers {
  void *q, *k, *v, *out, *workspace;
};

/// For one thread at a time. Throws sdk::Declined for what cuDNN does not support.
class Graph {
 public:
  /// Without cuDNN's kernel cache. In 9.19 a plan that is found there runs with the sizes and
  /// strides of the graph that put it there, shape overrides or not.
  Graph(cudnnHandle_t handle, const Attention& attention, std::uint64_t workspace_limit);
  Graph(cudnnHandle_t handle, std::span<const std::byte> serialized);

  std::uint64_t workspace_bytes() const { return workspace_bytes_; }
  /// On the handle's stream.
  void execute(cudnnHandle_t handle, const Pointers& pointers, float scale) const;
  std::vector<std::byte> serialize() const;

 private:
  void get_ready();

  std::shared_ptr<cudnn_frontend::graph::Graph> graph_;
  std::uint64_t workspace_bytes_ = 0;
};

/// As 12300 for 1.23.0.
int frontend_version();

}  // namespace hotplan::cudnn
