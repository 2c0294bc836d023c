// Reading and pruning plan files without a context.
#pragma once

#include <hotplan/export.hpp>
#include <hotplan/reports.hpp>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace hotplan {

/// One entry of a plan file. Only grows at the end.
struct PlanInfo {
  std::string line{};
  bool covers = false;  ///< Whether it is the plan for the problems near this one too.
  std::string provider{};
  std::string candidate{};
  std::string provider_version{};
  std::string device_model{};
  bool tuned = false;
  double seconds = 0;            ///< Of one call; 0 if it was not timed.
  std::uint64_t plan_bytes = 0;  ///< Of the provider's own form of the plan, if that is stored.
};

struct PlanListing {
  std::vector<PlanInfo> entries{};
  std::uint64_t damaged = 0;
};

namespace detail {
HOTPLAN_API std::uint64_t visit_plan_file(std::string_view path, const Visitor<PlanInfo>& visit);
HOTPLAN_API std::uint64_t prune_plan_file(std::string_view path,
                                          const std::function<bool(const PlanInfo&)>& unwanted);
}  // namespace detail

inline PlanListing list_plan_file(const std::filesystem::path& path) {
  PlanListing listing;
  listing.damaged = detail::visit_plan_file(
      path.native(), [&](const PlanInfo& entry) { listing.entries.push_back(entry); });
  return listing;
}

/// Rewrites the file, as safely as Context::save does, without its damaged entries and those for
/// which `unwanted` is true. Returns the number of the latter.
inline std::uint64_t prune_plan_file(const std::filesystem::path& path,
                                     const std::function<bool(const PlanInfo&)>& unwanted) {
  return detail::prune_plan_file(path.native(), unwanted);
}

}  // namespace hotplan
