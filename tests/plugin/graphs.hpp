// Small graphs for the plugin tests, and their inputs.
#pragma once

#include <hotplan/plugin.hpp>

#include <cstdint>
#include <vector>

namespace hotplan::test {

/// The call of mock::Product, at any m.
inline Graph product_graph(DType dtype = DType::f32) {
  Graph graph;
  graph.size("m", 1, 4096)
      .input("a", dtype, {"m", 16})
      .input("b", dtype, {16, 16})
      .input("bias", dtype, {16})
      .output("out", dtype, {"m", 16})
      .add("gemm", {{"a", "a"}, {"b", "b"}, {"bias", "bias"}, {"out", "out"}});
  return graph;
}

inline std::vector<Tensor> product_inputs(std::int64_t m, DType dtype = DType::f32) {
  return {{nullptr, dtype, {m, 16}}, {nullptr, dtype, {16, 16}}, {nullptr, dtype, {16}}};
}

inline void configure_product(PluginLifecycle& plugin, std::int64_t min, std::int64_t opt,
                              std::int64_t max) {
  plugin.configure(product_inputs(min), product_inputs(opt), product_inputs(max));
}

/// It turns the row [-1, 1] into [-0.5, 0.5].
inline Graph layer_norm_graph(DType dtype = DType::f32) {
  Graph graph;
  graph.size("rows", 1, 8)
      .input("x", dtype, {"rows", 2})
      .output("y", dtype, {"rows", 2})
      .add("layer_norm", {{"x", "x"}, {"epsilon", 3}, {"out", "y"}});
  return graph;
}

}  // namespace hotplan::test
