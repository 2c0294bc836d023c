// The attention plugin's work. It needs no TensorRT header.
#pragma once

#include <hotplan/graph.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hotplan::tensorrt {

/// The plugin's fields.
struct AttentionFields {
  std::string causal = "none";  ///< As in a problem line.
  std::int64_t window = 0;
  std::optional<double> scale{};
  std::string layout = "bhsd";  ///< Or "bshd".
};

/// From q, k and v to out: one graph for f16 and one for bf16.
std::vector<Graph> attention_graphs(const AttentionFields& fields);

}  // namespace hotplan::tensorrt
