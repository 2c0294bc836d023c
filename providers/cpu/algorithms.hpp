// The CPU's algorithms. Each has a file of its own, with its variants, and rows in entry.cpp.
#pragma once

#include <hotplan/sdk/algorithm.hpp>

#include <memory>

namespace hotplan::cpu {

/// Empty: instruction set and thread count are looked up when a plan runs.
struct Environment {};

using Algorithm = sdk::Algorithm<Environment>;

template <class Plan>
std::unique_ptr<sdk::Plan> build_stateless(const Environment& /*environment*/,
                                           const sdk::BuildRequest& /*request*/) {
  return std::make_unique<Plan>();
}

inline sdk::Verdict always_fallback(const Environment& /*environment*/,
                                    const sdk::Problem& /*problem*/) {
  return sdk::fallback();
}

inline sdk::Verdict always_preferred(const Environment& /*environment*/,
                                     const sdk::Problem& /*problem*/) {
  return sdk::preferred();
}

namespace attention {
extern const Algorithm kTiled;
extern const Algorithm kTiledSerial;
extern const Algorithm kTiledHalf;
extern const Algorithm kTiled48;
extern const Algorithm kTiled192;
extern const Algorithm kGeneral;
}  // namespace attention

namespace batch_norm {
extern const Algorithm kGeneral;
}  // namespace batch_norm

namespace contract {
extern const Algorithm kCblas;
extern const Algorithm kDirect;
extern const Algorithm kGeneral;
}  // namespace contract

namespace copy {
extern const Algorithm kGeneral;
}  // namespace copy

namespace norm {
extern const Algorithm kLayer;
extern const Algorithm kRms;
}  // namespace norm

namespace gemm {
extern const Algorithm kBatched;
extern const Algorithm kDirect;
extern const Algorithm kDirectSerial;
extern const Algorithm kDirectHalf;
extern const Algorithm kDirectTall;
extern const Algorithm kCblas;
extern const Algorithm kCblasSerial;
extern const Algorithm kCblasSplit;
extern const Algorithm kCblasHalf;
extern const Algorithm kPacked;
extern const Algorithm kPackedSerial;
extern const Algorithm kPacked256;
extern const Algorithm kPacked512;
extern const Algorithm kGeneral;
}  // namespace gemm

}  // namespace hotplan::cpu
