#include "cuda/attention/hopper/tensor_map.hpp"

#include <hotplan/ops/attention.h>

#include <array>
#include <cstdint>
#include <stdexcept>

#include "cuda/device/driver.hpp"

namespace hotplan::cuda::attention::hopper {
namespace {

constexpr int kElementBytes = 2;
constexpr std::int64_t kStrideLimit = (std::int64_t{1} << 40) / kElementBytes;
constexpr int kPositions = 2;

}  // namespace

bool has_tensor_maps(const sdk::Problem& problem) {
  for (const int slot :
       {HOTPLAN_ATTENTION_Q, HOTPLAN_ATTENTION_K, HOTPLAN_ATTENTION_V, HOTPLAN_ATTENTION_OUT}) {
    const hotplan_layout& layout = problem.operand(slot);
    for (int dim = 0; dim <= kPositions; ++dim) {
      const bool may_broadcast =
          dim != kPositions && (slot == HOTPLAN_ATTENTION_K || slot == HOTPLAN_ATTENTION_V);
      const std::int64_t stride = layout.strides[dim];
      if (layout.sizes[dim] > 1 && (stride < (may_broadcast ? 0 : 1) || stride >= kStrideLimit)) {
        return false;
      }
    }
  }
  return true;
}

CUtensorMap tensor_map(const hotplan_layout& layout, void* data, int heads, int rows) {
  std::array<cuuint64_t, 4> sizes{static_cast<cuuint64_t>(layout.sizes[3])};
  std::array<cuuint64_t, 3> strides{};
  for (int at = 0; const int dim : {1, kPositions, 0}) {
    const bool single = layout.sizes[dim] == 1 || layout.strides[dim] == 0;
    strides[at] = (single ? layout.sizes[3] : layout.strides[dim]) * kElementBytes;
    sizes[++at] = single ? 1 : layout.sizes[dim];
  }
  const std::array<cuuint32_t, 4> box{64, static_cast<cuuint32_t>(heads),
                                      static_cast<cuuint32_t>(rows / heads), 1};
  constexpr std::array<cuuint32_t, 4> kSteps{1, 1, 1, 1};
  const Driver* const driver = find_driver();
  if (driver == nullptr) throw std::runtime_error("the driver lacks a function of CUDA 12.0");
  CUtensorMap map;
  driver->check(driver->encode_tensor_map(&map, CU_TENSOR_MAP_DATA_TYPE_UINT16, sizes.size(), data,
                                          sizes.data(), strides.data(), box.data(), kSteps.data(),
                                          CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                          CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                                          CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
                "describing a tensor");
  return map;
}

}  // namespace hotplan::cuda::attention::hopper
