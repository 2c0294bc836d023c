// The kernel that combines the partial rows of tokens whose keys were split.
#pragma once

#include <array>
#include <cstdint>

#include "cuda/varlen_attention/schedule.hpp"

namespace hotplan::cuda::attention::varlen {

class Merge {
 public:
  /// Loads the kernel.
  Merge(std::int32_t dtype, int multiprocessors);

  /// With the spaces of the one or two kernels before it.
  void launch(const Arguments& args, const std::array<SplitSpace, 2>& spaces, void* stream) const;

 private:
  int multiprocessors_;
  bool pdl_;
};

}  // namespace hotplan::cuda::attention::varlen
