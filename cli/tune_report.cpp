#include "tune_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

namespace hotplan::cli {
namespace {

constexpr std::size_t kMostRows = 30;
constexpr std::size_t kMostNotes = 10;

Json describe(const TunedItem& item) {
  const TuneResult& result = item.result;
  return {{"line", result.line},
          {"bucket", result.bucket},
          {"before", result.before},
          {"after", result.after},
          {"before_us", microseconds_or_null(result.seconds_before)},
          {"after_us", microseconds_or_null(result.seconds_after)},
          {"already_tuned", result.already_tuned},
          {"wrong", item.wrong},
          {"note", result.note}};
}

Json totals_of(std::span<const TunedItem> items) {
  std::size_t changed = 0;
  std::size_t already_tuned = 0;
  double timed = 0;
  double log_before = 0;
  double log_after = 0;
  for (const auto& [result, wrong] : items) {
    changed += result.after != result.before ? 1 : 0;
    already_tuned += result.already_tuned ? 1 : 0;
    if (result.seconds_before <= 0 || result.seconds_after <= 0) continue;
    ++timed;
    log_before += std::log(result.seconds_before);
    log_after += std::log(result.seconds_after);
  }
  const auto geomean = [&](double logs) { return timed == 0 ? 0 : std::exp(logs / timed); };
  return {
      {"items", items.size()},
      {"changed", changed},
      {"already_tuned", already_tuned},
      {"before_us", microseconds_or_null(geomean(log_before))},
      {"after_us", microseconds_or_null(geomean(log_after))},
      {"gain_percent", timed == 0 ? Json() : Json(100 * (geomean(log_before - log_after) - 1))}};
}

std::string commonest_change(const Json& results) {
  std::map<std::string, std::size_t> counts;
  for (const Json& result : results) {
    if (result.at("after") != result.at("before")) ++counts[result.at("after").get<std::string>()];
  }
  const auto most =
      std::ranges::max_element(counts, {}, [](const auto& one) { return one.second; });
  return most == counts.end() ? "" : most->first;
}

void print_gains(const Json& summary) {
  std::vector<const Json*> shown;
  for (const Json& line : summary.at("lines")) shown.push_back(&line);
  if (shown.size() > kMostRows) {
    fmt::print("The {} lines that gained most, of {}; --json has all.\n", kMostRows, shown.size());
    std::ranges::stable_sort(shown, std::greater{}, [](const Json* line) {
      const Json& gain = line->at("gain_percent");
      return gain.is_null() ? 0.0 : gain.get<double>();
    });
    shown.resize(kMostRows);
  }
  Json rows = Json::array();
  for (const Json* line : shown) {
    rows.push_back(*line);
    rows.back()["winner"] = commonest_change(line->at("results"));
  }
  if (rows.size() > 1) {
    rows.push_back(summary.at("total"));
    rows.back()["line"] = "all lines";
  }
  print_table(rows, {{"items", "/items"},
                     {"changed", "/changed"},
                     {"before", "/before_us"},
                     {"after", "/after_us"},
                     {"gain %", "/gain_percent"},
                     {"mostly to", "/winner"},
                     {"problem", "/line"}});
}

/// One row for all items with the same note.
void print_notes(const Json& summary) {
  Json rows = Json::array();
  std::size_t left_out = 0;
  for (const Json& line : summary.at("lines")) {
    for (const Json& result : line.at("results")) {
      const Json& note = result.at("note");
      if (note.get<std::string>().empty() || result.at("wrong") == true) continue;
      const auto same = std::find_if(rows.begin(), rows.end(),
                                     [&](const Json& row) { return row.at("note") == note; });
      if (same != rows.end()) {
        (*same)["items"] = same->at("items").get<std::size_t>() + 1;
      } else if (rows.size() < kMostNotes) {
        rows.push_back({{"items", 1}, {"note", note}, {"line", result.at("line")}});
      } else {
        ++left_out;
      }
    }
  }
  print_table(rows, {{"items", "/items"}, {"note", "/note"}, {"such as", "/line"}});
  if (left_out > 0) fmt::print("and {} more; --json has all.\n", left_out);
}

}  // namespace

Json summarize_tuning(const Workload& workload, std::span<const TunedItem> items) {
  std::map<std::size_t, std::vector<TunedItem>> by_line;
  for (const TunedItem& item : items) by_line[item.result.workload_index].push_back(item);
  Json lines = Json::array();
  for (const auto& [index, own] : by_line) {
    Json line{{"origin", workload[index].origin}, {"line", workload[index].text()}};
    line.update(totals_of(own));
    for (const TunedItem& item : own) line["results"].push_back(describe(item));
    lines.push_back(std::move(line));
  }
  return {{"total", totals_of(items)}, {"lines", std::move(lines)}};
}

void print_tuning(const Json& summary) {
  if (summary.at("lines").empty()) return;
  fmt::print(
      "An item is a problem or a bucket. before and after: geometric mean in microseconds.\n");
  print_gains(summary);
  print_notes(summary);
}

}  // namespace hotplan::cli
