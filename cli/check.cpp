#include <fmt/format.h>
#include <hotplan/conformance.hpp>

#include <algorithm>

#include "commands.hpp"
#include "output.hpp"
#include "progress.hpp"

namespace hotplan::cli {
namespace {

std::vector<std::string> select_providers(const Context& context,
                                          const std::vector<std::string>& wanted) {
  std::vector<std::string> usable;
  for (const ProviderInfo& provider : context.providers()) {
    if (provider.skipped.empty()) usable.push_back(provider.name);
  }
  for (const std::string& name : wanted) {
    if (std::ranges::find(usable, name) != usable.end()) continue;
    throw Failure(Exit::bad_input,
                  fmt::format("{} has no provider named '{}', only: {}", context.device().name,
                              name, fmt::join(usable, ", ")));
  }
  return wanted.empty() ? usable : wanted;
}

/// Returns the provider's counts, and adds to `failures`.
Json check_provider(Context& context, const std::string& provider,
                    const std::vector<std::string>& cases, Json& failures) {
  std::size_t passed = 0;
  std::size_t declined = 0;
  const std::size_t earlier_failures = failures.size();
  const auto record = [&](const ConformanceResult& result) {
    if (result.outcome == Outcome::passed) {
      ++passed;
    } else if (result.outcome == Outcome::declined) {
      ++declined;
    } else {
      failures.push_back(
          {{"candidate", result.candidate}, {"line", result.line}, {"detail", result.detail}});
    }
  };

  Progress progress;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    progress.begin(i, cases.size(), cases[i]);
    progress.update(provider.c_str());
    check_conformance(context, provider, cases[i], record);
  }
  return {{"name", provider},
          {"passed", passed},
          {"declined", declined},
          {"failed", failures.size() - earlier_failures}};
}

}  // namespace

Exit check(const CommonOptions& common, const CheckOptions& options) {
  const std::vector<std::string> cases = conformance_cases(options.op);
  Context context = open_context(common);

  Json counts = Json::array();
  Json failures = Json::array();
  for (const std::string& provider : select_providers(context, options.providers)) {
    counts.push_back(check_provider(context, provider, cases, failures));
  }

  const Json device = describe(context.device());
  if (common.json) {
    print_json({{"device", device}, {"providers", counts}, {"failures", failures}});
  } else {
    print_device(device);
    print_table(failures, {{"failed", "/candidate"}, {"problem", "/line"}, {"detail", "/detail"}});
    print_table(counts, {{"provider", "/name"},
                         {"passed", "/passed"},
                         {"declined", "/declined"},
                         {"failed", "/failed"}});
  }
  return failures.empty() ? Exit::success : Exit::wrong_result;
}

}  // namespace hotplan::cli
