#include <fmt/core.h>
#include <hotplan/error.hpp>
#include <hotplan/plan_file.hpp>

#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "commands.hpp"
#include "output.hpp"

namespace hotplan::cli {
namespace {

/// Device model, provider and its version.
using Origin = std::tuple<std::string, std::string, std::string>;

Origin origin_of(const PlanInfo& entry) {
  return {entry.device_model, entry.provider, entry.provider_version};
}

std::set<Origin> origins_here(const CommonOptions& common) {
  ignore_plan_file_variable();
  std::map<std::string, std::string> device_of_model;
  if (common.device == "auto") {
    for (const DeviceInfo& device : devices()) device_of_model.emplace(device.model, device.name);
  } else {
    device_of_model.emplace("", common.device);
  }
  std::set<Origin> origins;
  std::vector<ProviderInfo> found;
  for (const auto& [model, device] : device_of_model) {
    const Context context({.device = device, .providers = common.providers});
    for (const ProviderInfo& provider : context.providers()) {
      found.push_back(provider);
      if (!provider.skipped.empty()) continue;
      origins.emplace(context.device().model, provider.name, provider.version);
    }
  }
  // The entries of one that did not load would pass for foreign, and be pruned.
  require_named_providers(common, found, common.device == "auto" ? "any device" : common.device);
  return origins;
}

class Filter {
 public:
  Filter(const CommonOptions& common, const PlansOptions& options)
      : options_(options), here_(options.foreign ? origins_here(common) : std::set<Origin>()) {}

  bool selects(const PlanInfo& entry) const {
    const bool narrowed =
        options_.foreign || options_.untuned || !options_.from.empty() || !options_.match.empty();
    // A bare --prune must not empty the file.
    if (!narrowed) return !options_.prune;
    return !here_.contains(origin_of(entry)) && !(options_.untuned && entry.tuned) &&
           (options_.from.empty() || entry.provider == options_.from) &&
           entry.line.find(options_.match) != std::string::npos;
  }

 private:
  const PlansOptions& options_;
  std::set<Origin> here_;
};

Json describe(const PlanInfo& entry) {
  return {{"line", entry.line},
          {"covers", entry.covers},
          {"provider", entry.provider},
          {"candidate", entry.candidate},
          {"provider_version", entry.provider_version},
          {"device_model", entry.device_model},
          {"tuned", entry.tuned},
          {"us", microseconds_or_null(entry.seconds)},
          {"plan_bytes", entry.plan_bytes}};
}

/// Origins are long and few, so they get a table of their own.
void print_entries(const std::vector<PlanInfo>& entries) {
  std::map<Origin, std::size_t> numbers;
  Json origins = Json::array();
  Json rows = Json::array();
  for (const PlanInfo& entry : entries) {
    const auto [place, added] = numbers.emplace(origin_of(entry), numbers.size() + 1);
    Json row = describe(entry);
    row["origin"] = place->second;
    if (entry.plan_bytes == 0) row.erase("plan_bytes");
    if (added) origins.push_back(row);
    rows.push_back(std::move(row));
  }
  print_table(origins, {{"origin", "/origin"},
                        {"device", "/device_model"},
                        {"provider", "/provider"},
                        {"version", "/provider_version"}});
  print_table(rows, {{"origin", "/origin"},
                     {"candidate", "/candidate"},
                     {"tuned", "/tuned"},
                     {"us", "/us"},
                     {"covers", "/covers"},
                     {"plan bytes", "/plan_bytes"},
                     {"problem", "/line"}});
}

}  // namespace

Exit plans(const CommonOptions& common, const PlansOptions& options) {
  PlanListing listing = list_plan_file(options.file);
  const std::size_t total = listing.entries.size();
  const Filter filter(common, options);
  std::vector<PlanInfo>& selected = listing.entries;
  std::erase_if(selected, [&](const PlanInfo& entry) { return !filter.selects(entry); });

  const bool rewrites = options.prune && !options.dry_run;
  const std::uint64_t removed =
      rewrites ? prune_plan_file(options.file,
                                 [&](const PlanInfo& entry) { return filter.selects(entry); })
               : 0;

  if (common.json) {
    Json entries = Json::array();
    for (const PlanInfo& entry : selected) entries.push_back(describe(entry));
    print_json({{"file", options.file},
                {"total", total},
                {"damaged", listing.damaged},
                {"removed", removed},
                {"entries", std::move(entries)}});
    return Exit::success;
  }
  fmt::print("{}: {} entries, {} damaged\n", printable(options.file), total, listing.damaged);
  print_entries(selected);
  if (options.prune) {
    fmt::print("\n{} {} entries and {} damaged ones.\n", rewrites ? "Removed" : "Would remove",
               rewrites ? removed : selected.size(), listing.damaged);
  }
  return Exit::success;
}

}  // namespace hotplan::cli
