#pragma once

namespace hotplan::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kAllLanes = 0xffffffff;

}  // namespace hotplan::cuda
