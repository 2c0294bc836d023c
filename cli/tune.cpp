#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "checkpoints.hpp"
#include "commands.hpp"
#include "interruption.hpp"
#include "launcher.hpp"
#include "tune_report.hpp"

namespace hotplan::cli {
namespace {

/// A save that changes nothing does not write, so the first one would not find this out.
void require_replaceable(const std::string& file) {
  std::error_code not_there_yet;
  const std::filesystem::path path = std::filesystem::canonical(file, not_there_yet);
  if (not_there_yet) return;
  for (const std::filesystem::path& needed : {path, path.parent_path()}) {
    if (access(needed.c_str(), W_OK) == 0) continue;
    const std::string reason = std::generic_category().message(errno);
    throw Failure(Exit::cannot_run, fmt::format("cannot write {}: {}", needed.native(), reason));
  }
}

std::vector<TunedItem> tune_share(Context& context, const Workload& workload, const Rank& rank,
                                  Checkpoints& checkpoints) {
  std::vector<Envelope> envelopes;
  std::vector<std::size_t> envelope_places;
  for (std::size_t place = 0; place < workload.size(); ++place) {
    if (workload[place].graph() != nullptr) continue;
    envelopes.push_back(workload[place].envelope());
    envelope_places.push_back(place);
  }

  Progress progress;
  std::vector<TunedItem> items;
  std::uint64_t wrong_so_far = 0;
  const auto report = [&](TuneResult result, std::size_t place) {
    result.workload_index = place;
    const std::uint64_t wrong = context.stats().wrong_candidates;
    items.push_back({result, wrong > wrong_so_far});
    wrong_so_far = wrong;
    // The shares are alike, and several bars would overwrite one another.
    if (rank.index == 0) progress.fill_bar(result.index + 1, result.count, result.line);
    checkpoints.save_if_due();
    return interruption() == Exit::success;
  };
  try {
    const TuneOptions share{.share = rank.index, .share_count = rank.count};
    hotplan::tune(
        context, envelopes,
        [&](const TuneResult& result) {
          return report(result, envelope_places[result.workload_index]);
        },
        share);
    for (std::size_t place = 0; place < workload.size() && interruption() == Exit::success;
         ++place) {
      if (const GraphWork* const work = workload[place].graph()) {
        hotplan::tune(
            context, work->graph, [&](const TuneResult& result) { return report(result, place); },
            share);
      }
    }
  } catch (...) {
    checkpoints.save();
    throw;
  }
  checkpoints.save();
  return items;
}

/// The problem lines are counted together, and each graph that was reached on its own.
std::size_t share_size(const std::vector<TunedItem>& items) {
  std::size_t size = 0;
  for (const TunedItem& item : items) size += item.result.index == 0 ? item.result.count : 0;
  return size;
}

void print_rank_report(const Json& result) {
  // Ranks may share a terminal, so each writes its tables in one piece.
  static std::array<char, 1 << 16> buffer;
  static_cast<void>(std::setvbuf(stdout, buffer.data(), _IOFBF, buffer.size()));
  if (result.at("ranks") > 1) {
    fmt::print("rank {} of {} ({}) on ", result.at("rank").dump(), result.at("ranks").dump(),
               result.at("launcher").get<std::string>());
  }
  print_device(result.at("device"));
  print_tuning(result);
  const Json& total = result.at("total");
  fmt::print("\n{} of {} items done, {} of them earlier. The plans are in {}.{}\n",
             total.at("items").dump(), result.at("share_items").dump(),
             total.at("already_tuned").dump(), printable(result.at("file").get<std::string>()),
             total.at("items") < result.at("share_items") ? " The same command resumes." : "");
  static_cast<void>(std::fflush(stdout));
}

Exit report_wrong_candidates(const Workload& workload, const std::vector<TunedItem>& items) {
  Exit exit = Exit::success;
  for (const auto& [result, wrong] : items) {
    if (!wrong) continue;
    fmt::print(stderr, "hotplan: {}: {}: {}\n", printable(workload[result.workload_index].origin),
               result.line, result.note);
    exit = Exit::wrong_result;
  }
  return exit;
}

}  // namespace

Exit tune(const CommonOptions& common, const TuneCommandOptions& options) {
  const Rank rank = options.no_split ? Rank() : rank_from_environment();
  const Workload workload = read_workload(options.workload, options.graph_flags);
  require_replaceable(options.output);
  CommonOptions own = common;
  own.device = device_for(rank, common.device);
  Context context = open_context(own, {.plan_file = options.output,
                                       .candidates = options.candidates,
                                       .tuning_scratch = options.scratch_mib << 20});

  defer_interruptions();
  Checkpoints checkpoints(context, options.output);
  const std::vector<TunedItem> items = tune_share(context, workload, rank, checkpoints);
  const Exit stopped = interruption();
  Json result{{"device", describe(context.device())},
              {"file", checkpoints.last_saved()},
              {"launcher", rank.launcher},
              {"rank", rank.index},
              {"ranks", rank.count},
              {"local_rank", rank.local_index},
              {"share_items", share_size(items)},
              {"trials", context.stats().trials}};
  result.update(summarize_tuning(workload, items));
  (common.json ? print_json : print_rank_report)(result);
  const Exit verdict = report_wrong_candidates(workload, items);
  return stopped != Exit::success ? stopped : verdict;
}

}  // namespace hotplan::cli
