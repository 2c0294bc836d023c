// The algorithms of the cuda provider. Each has a file of its own and a row in provider.cpp.
#pragma once

#include <hotplan/sdk/algorithm.hpp>

namespace hotplan::cuda {

/// What an algorithm may know of its GPU.
struct Environment {
  int multiprocessors = 0;
  int shared_bytes_per_block = 0;
  int l2_bytes = 0;
  int compute_capability = 0;          ///< 90 for 9.0.
  double memory_bytes_per_second = 0;  ///< At its peak.
};

using Algorithm = sdk::Algorithm<Environment>;

extern const Algorithm kGeneralGemm;

/// These take any gemm. They are offered only where cuBLASLt takes none.
namespace gemm {
extern const Algorithm kDirect32x32;
extern const Algorithm kDirect256x32;
extern const Algorithm kDirect256x96;
extern const Algorithm kDirect128x64;
extern const Algorithm kDirect128x96;
extern const Algorithm kDots;
}  // namespace gemm

namespace attention {
extern const Algorithm kDecode;
extern const Algorithm kHopper;
extern const Algorithm kFlash;
extern const Algorithm kGeneral;
}  // namespace attention

namespace contract {
extern const Algorithm kDirect32x32;
extern const Algorithm kDirect256x32;
extern const Algorithm kDirect256x96;
extern const Algorithm kDirect128x64;
extern const Algorithm kDirect128x96;
extern const Algorithm kDots;
extern const Algorithm kGeneral;
}  // namespace contract

namespace copy {
extern const Algorithm kTiled;
extern const Algorithm kGeneral;
}  // namespace copy

namespace norm {
extern const Algorithm kLayerNorm;
extern const Algorithm kRmsNorm;
}  // namespace norm

namespace batch_norm {
extern const Algorithm kSplit;
extern const Algorithm kGeneral;
}  // namespace batch_norm

}  // namespace hotplan::cuda
