#pragma once

#include <hotplan/sdk/problem.hpp>

#include <cstdint>

namespace hotplan::cuda {

/// A vector that may be absent, and is f32 or else of the data's type.
struct Parameter {
  void* data;
  std::int64_t stride;
  bool is_f32;
};

inline Parameter read_parameter(const sdk::Launch& launch, std::uint32_t slot) {
  if (!launch.problem().has(slot)) return {};
  const hotplan_layout& layout = launch.problem().operand(slot);
  return {launch.buffer(slot), layout.strides[0], layout.dtype == HOTPLAN_DTYPE_F32};
}

}  // namespace hotplan::cuda
