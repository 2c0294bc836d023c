// The kernel that summarizes a mask's rows.
#pragma once

#include <cstdint>

#include "cuda/attention/arguments.hpp"

namespace hotplan::cuda::attention {

class MaskScan {
 public:
  /// Loads the kernels for this type of mask.
  MaskScan(std::int32_t mask_dtype, int multiprocessors);

  static std::int64_t workspace_bytes(const Arguments& args);
  /// Also sets `*counter` to 0.
  MaskSummaries launch(const Arguments& args, void* workspace, int* counter, void* stream) const;

 private:
  int multiprocessors_;
  bool pdl_;
};

}  // namespace hotplan::cuda::attention
