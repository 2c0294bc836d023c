#include <fmt/core.h>
#include <hotplan/tune.hpp>

#include "commands.hpp"
#include "output.hpp"

namespace hotplan::cli {

Exit explain(const CommonOptions& common, const ExplainOptions& options) {
  std::string line;
  for (const std::string& word : options.words) line += (line.empty() ? "" : " ") + word;
  const Problem problem = Envelope(line).largest();
  Context context = open_context(common, {.plan_file = options.plan_file});
  if (options.tune) hotplan::tune(context, std::vector{Envelope(problem.line())});

  Json result{{"device", describe(context.device())},
              {"problem", problem.line()},
              {"candidates", Json::array()},
              {"refusals", Json::array()}};
  for (const CandidateInfo& candidate : context.explain(problem)) {
    const std::string name =
        candidate.name.empty() ? candidate.provider : candidate.provider + "/" + candidate.name;
    if (candidate.refusal.empty()) {
      result["candidates"].push_back({{"name", name},
                                      {"grade", to_string(candidate.grade)},
                                      {"reach", to_string(candidate.reach)},
                                      {"current", candidate.current},
                                      {"estimated_us", microseconds_or_null(candidate.estimate)},
                                      {"us", microseconds_or_null(candidate.seconds)},
                                      {"remark", candidate.remark}});
    } else {
      result["refusals"].push_back({{"name", name}, {"reason", candidate.refusal}});
    }
  }

  if (common.json) {
    print_json(result);
  } else {
    print_device(result["device"]);
    fmt::print("{}\n", problem.line());
    print_table(result["candidates"], {{"candidate", "/name"},
                                       {"grade", "/grade"},
                                       {"reach", "/reach"},
                                       {"runs", "/current"},
                                       {"estimate", "/estimated_us"},
                                       {"us", "/us"},
                                       {"remark", "/remark"}});
    print_table(result["refusals"], {{"declined", "/name"}, {"reason", "/reason"}});
  }
  return context.stats().wrong_candidates == 0 ? Exit::success : Exit::wrong_result;
}

}  // namespace hotplan::cli
