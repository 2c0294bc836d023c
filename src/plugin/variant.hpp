// One graph of a plugin, seen from outside: its inputs and outputs, and the sizes that they give.
#pragma once

#include <hotplan/plugin.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "graph/graph_data.hpp"

namespace hotplan::impl {

/// One size's part of a profile.
struct SizeRange {
  std::int64_t least;
  std::int64_t opt;
  std::int64_t most;

  bool operator==(const SizeRange&) const = default;
};

class Variant {
 public:
  /// Throws if an engine could not run the graph from its inputs alone.
  explicit Variant(Graph graph);

  const Graph& graph() const { return graph_; }
  const std::vector<PluginTensor>& inputs() const { return inputs_; }
  const std::vector<PluginTensor>& outputs() const { return outputs_; }
  bool takes_types_of(std::span<const Tensor> inputs) const;

  /// The graph's sizes. Throws unless every dimension agrees with them.
  void read_sizes(std::span<const Tensor> inputs, std::vector<std::int64_t>& sizes) const;
  /// Where several inputs give a size, its range is what they have in common.
  std::vector<SizeRange> read_ranges(std::span<const Tensor> min, std::span<const Tensor> opt,
                                     std::span<const Tensor> max) const;
  /// The graph over these ranges, which must lie within its own.
  Graph narrowed(std::span<const SizeRange> ranges) const;

 private:
  const GraphData& data() const;
  const GraphTensor& declared_input(std::size_t input) const;
  void check_ranks(std::span<const Tensor> inputs) const;
  void find_sources();
  PluginTensor describe(const GraphTensor& tensor) const;

  Graph graph_;
  std::vector<std::size_t> input_indices_;
  /// The first dimension that gives each size. A size without one is fixed.
  std::vector<std::optional<InputDim>> sources_;
  std::vector<PluginTensor> inputs_;
  std::vector<PluginTensor> outputs_;
};

}  // namespace hotplan::impl
