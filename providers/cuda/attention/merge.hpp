// The kernel that combines the partial rows of sequences whose keys were split.
#pragma once

#include <cstdint>

#include "cuda/attention/schedule.hpp"

namespace hotplan::cuda::attention {

class Merge {
 public:
  /// Loads the kernel.
  Merge(std::int32_t dtype, int multiprocessors);

  void launch(const Arguments& args, const Schedule& schedule, void* stream) const;

 private:
  int multiprocessors_;
  bool pdl_;
};

}  // namespace hotplan::cuda::attention
