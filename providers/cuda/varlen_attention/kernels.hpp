// The two tensor-core kernels. Each is loaded for the types and head sizes of one family.
#pragma once

#include <hotplan/sdk/problem.hpp>

#include "cuda/algorithm.hpp"
#include "cuda/varlen_attention/schedule.hpp"

namespace hotplan::cuda::attention::varlen {

namespace flash {

struct Variant;

/// For any GPU, within 99 KB of shared memory.
class Kernel {
 public:
  Kernel(const Environment& environment, const Batch& shape);

  int rows() const;
  void launch(const Call& call, void* stream) const;

 private:
  const Variant* variant_;
  int multiprocessors_;
  int shared_limit_;   ///< Of a block, beside the kernel's own variables.
  int own_bytes_;      ///< Those, and what the system keeps.
  int most_resident_;  ///< For the registers of a multiprocessor.
  bool pdl_;
};

}  // namespace flash

namespace hopper {

struct Variant;

/// With WGMMA and TMA, for 16-bit queries in rows that are aligned to 16 bytes.
class Kernel {
 public:
  Kernel(const Environment& environment, const Batch& shape);

  int rows() const;
  void launch(const Call& call, void* stream) const;

 private:
  const Variant* variant_;
  int multiprocessors_;
  bool pdl_;
};

}  // namespace hopper

}  // namespace hotplan::cuda::attention::varlen
