// The one suite that every provider must pass.
#pragma once

#include <hotplan/context.hpp>
#include <hotplan/export.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace hotplan {

enum class Outcome : std::int32_t { passed, declined, failed };

/// Only grows at the end.
struct ConformanceResult {
  std::string line{};       ///< The problem, ready for `hotplan run`.
  std::string candidate{};  ///< As `use` takes it.
  Outcome outcome = Outcome::failed;
  std::string detail{};  ///< Why it was declined, or what was wrong.
};

/// The suite's envelope lines for one op, or for all if `op` is empty.
HOTPLAN_API std::vector<std::string> conformance_cases(std::string_view op = {});

/// Checks one case on one of the context's providers, and reports each result. A fixed case runs on
/// every candidate offered. One with ranges is prepared and run at several sizes, which tests what
/// the plans claim to accept. A provider of ABI version 1 gets every scalar as a constant.
HOTPLAN_API void check_conformance(Context& context, std::string_view provider,
                                   std::string_view line,
                                   const std::function<void(const ConformanceResult&)>& report);

}  // namespace hotplan
