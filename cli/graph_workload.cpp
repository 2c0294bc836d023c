#include "graph_workload.hpp"

#include <fmt/core.h>
#include <hotplan/error.hpp>

#include <algorithm>
#include <charconv>
#include <memory>
#include <optional>
#include <string_view>

#include "common.hpp"

namespace hotplan::cli {
namespace {

struct Assignment {
  Assignment(std::string_view option, const std::string& given, std::string_view wanted_form)
      : flag(fmt::format("{} {}", option, given)), form(wanted_form) {
    const std::size_t equals = given.find('=');
    if (equals == std::string::npos) refuse(fmt::format("it must be {}", form));
    name = given.substr(0, equals);
    value = given.substr(equals + 1);
  }

  [[noreturn]] void refuse(std::string_view reason) const {
    throw Failure(Exit::bad_input, fmt::format("{}: {}", flag, reason));
  }
  template <class Number>
  Number number(std::string_view text) const {
    Number result{};
    const char* const end = std::to_address(text.end());
    const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, result);
    if (error != std::errc() || stop != end) refuse(fmt::format("it must be {}", form));
    return result;
  }

  std::string flag;
  std::string_view form;
  std::string name;
  std::string value;
};

bool set_size(const Assignment& given, GraphWork& work) {
  const std::string_view range = given.value;
  const std::size_t dots = range.find("..");
  const auto least = given.number<std::int64_t>(range.substr(0, dots));
  const auto most =
      dots == std::string_view::npos ? least : given.number<std::int64_t>(range.substr(dots + 2));
  if (std::ranges::count(work.graph.sizes(), given.name, &GraphSize::name) == 0) return false;
  try {
    work.graph.set_range(given.name, least, most);
  } catch (const Error& error) {
    given.refuse(error.what());
  }
  return true;
}

bool set_scalar(const Assignment& given, GraphWork& work) {
  const auto value = given.number<double>(given.value);
  try {
    if (work.graph.scalar(given.name).state() == ScalarState::constant) {
      given.refuse(given.name + " is a constant, and takes no value");
    }
  } catch (const Error&) {
    return false;
  }
  work.scalars.emplace_back(given.name, value);
  return true;
}

void apply_to_all(const Assignment& given, const std::vector<GraphWork*>& graphs,
                  bool (*set)(const Assignment&, GraphWork&), std::string_view kind) {
  if (std::ranges::count_if(graphs, [&](GraphWork* work) { return set(given, *work); }) == 0) {
    given.refuse(fmt::format("no graph of the workload has a {} named {}", kind, given.name));
  }
}

}  // namespace

std::string GraphWork::summary() const {
  std::string text = fmt::format("graph of {} ops", graph.op_names().size());
  for (const auto& [name, least, most] : graph.sizes()) {
    text += least == most ? fmt::format(", {}={}", name, least)
                          : fmt::format(", {}={}..{}", name, least, most);
  }
  return text;
}

void apply(const GraphFlags& flags, const std::vector<GraphWork*>& graphs) {
  for (const std::string& flag : flags.sizes) {
    apply_to_all({"--size", flag, "NAME=N or NAME=LEAST..MOST"}, graphs, set_size, "size");
  }
  for (const std::string& flag : flags.scalars) {
    apply_to_all({"--scalar", flag, "NAME=NUMBER"}, graphs, set_scalar, "scalar");
  }
}

}  // namespace hotplan::cli
