// What the algorithms of the cpu provider share. Each is declared in its op's folder, and has a row
// in entry.cpp.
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

}  // namespace hotplan::cpu
