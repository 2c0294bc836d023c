// A graph's tensors and problems at given sizes.
#pragma once

#include <hotplan/detail/packing.hpp>

#include <cstdint>
#include <span>
#include <string>

#include "core/invocation.hpp"
#include "graph/graph_data.hpp"

namespace hotplan::impl {

using SizeValues = std::span<const std::int64_t>;

/// Stands for the workspace's address until a run knows it. No real memory is there.
inline constexpr std::uintptr_t kWorkspaceBase = std::uintptr_t{1} << 63U;
inline constexpr std::int64_t kMostTensorBytes = std::int64_t{1} << 46;

/// With the sizes and strides that the graph gives it.
Tensor tensor_at(const GraphTensor& tensor, SizeValues sizes, Address data);
/// Throws if the view reaches outside `base`, which is the tensor that it is of.
Tensor view_at(const GraphData& graph, const GraphTensor& view, SizeValues sizes,
               const Tensor& base);
/// Throws past kMostTensorBytes.
ByteRange byte_range(const Tensor& tensor);

/// One op as a checked call, whose problem goes to `home`. `tensors` and `scalars` are all of the
/// graph's.
Invocation call_of(const GraphData& graph, const GraphOp& op, std::span<const Tensor> tensors,
                   std::span<const double> scalars, const detail::PackedCallOptions& options,
                   std::optional<KeyedProblem>& home);

/// As "ops[3] at s=17", for errors.
std::string step_name(const GraphData& graph, const GraphOp& op, SizeValues sizes);

}  // namespace hotplan::impl
