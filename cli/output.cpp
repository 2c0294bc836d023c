#include "output.hpp"

#include <fmt/core.h>
#include <hotplan/error.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

namespace hotplan::cli {
namespace {

std::string cell_text(const Json& value) {
  if (value.is_null()) return {};
  if (value.is_string()) return printable(value.get<std::string>());
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "";
  if (value.is_number_float()) return fmt::format("{:.1f}", value.get<double>());
  if (!value.is_array()) return value.dump();
  std::string list;
  for (const Json& item : value) list += (list.empty() ? "" : ",") + item.get<std::string>();
  return list;
}

void append_column(const Json& rows, const Column& column, std::vector<std::string>& lines) {
  const Json::json_pointer pointer{std::string(column.pointer)};
  std::vector<std::string> cells{std::string(column.heading)};
  std::size_t width = 0;
  bool numeric = false;
  for (const Json& row : rows) {
    const Json value = row.contains(pointer) ? row.at(pointer) : Json();
    numeric = numeric || value.is_number();
    width = std::max(width, cells.emplace_back(cell_text(value)).size());
  }
  if (width == 0) return;
  width = std::max(width, column.heading.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::string padding(width - cells[i].size(), ' ');
    lines[i] += (numeric ? padding + cells[i] : cells[i] + padding) + "  ";
  }
}

}  // namespace

Json describe(const DeviceInfo& device) { return {{"name", device.name}, {"model", device.model}}; }

Json microseconds_or_null(double seconds) { return seconds > 0 ? Json(seconds * 1e6) : Json(); }

void print_json(const Json& result) {
  // Paths and providers' messages need not be valid UTF-8.
  fmt::print("{}\n", result.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_device(const Json& device) {
  fmt::print("{}: {}\n", cell_text(device.at("name")), cell_text(device.at("model")));
}

void print_table(const Json& rows, std::initializer_list<Column> columns) {
  if (rows.empty()) return;
  std::vector<std::string> lines(rows.size() + 1);
  for (const Column& column : columns) append_column(rows, column, lines);
  fmt::print("\n");
  for (const std::string& line : lines) {
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace hotplan::cli
