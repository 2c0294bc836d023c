#include <fmt/core.h>

#include "commands.hpp"
#include "output.hpp"

namespace hotplan::cli {

Exit explain(const CommonOptions& common, const ExplainOptions& options) {
  std::string line;
  for (const std::string& word : options.words) line += (line.empty() ? "" : " ") + word;
  const Problem problem = Envelope(line).largest();
  const Context context = open_context(common);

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
                                      {"current", candidate.current}});
    } else {
      result["refusals"].push_back({{"name", name}, {"reason", candidate.refusal}});
    }
  }

  if (common.json) {
    print_json(result);
  } else {
    print_device(result["device"]);
    fmt::print("{}\n", problem.line());
    print_table(
        result["candidates"],
        {{"candidate", "/name"}, {"grade", "/grade"}, {"reach", "/reach"}, {"runs", "/current"}});
    print_table(result["refusals"], {{"declined", "/name"}, {"reason", "/reason"}});
  }
  return Exit::success;
}

}  // namespace hotplan::cli
