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

struct ColumnLayout {
  std::string_view heading;
  Json::json_pointer pointer;
  std::size_t width = 0;  ///< Of its widest value.
  bool numeric = false;

  Json value_in(const Json& row) const { return row.contains(pointer) ? row.at(pointer) : Json(); }
};

template <class Cell>
void print_row(const std::vector<ColumnLayout>& layouts, const Cell& cell_of) {
  std::string line;
  for (const ColumnLayout& layout : layouts) {
    if (layout.width == 0) continue;
    const std::string cell = cell_of(layout);
    const std::string padding(std::max(layout.width, layout.heading.size()) - cell.size(), ' ');
    line += (layout.numeric ? padding + cell : cell + padding) + "  ";
  }
  fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
}

std::string json_text(const Json& value) {
  // Paths and providers' messages need not be valid UTF-8.
  return value.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

Json describe(const DeviceInfo& device) { return {{"name", device.name}, {"model", device.model}}; }

Json microseconds_or_null(double seconds) { return seconds > 0 ? Json(seconds * 1e6) : Json(); }

void print_json(const Json& result) { fmt::print("{}\n", json_text(result)); }

void print_json_with_list(const Json& head, std::string_view key, std::size_t count,
                          const RowAt& row_at) {
  const std::string members = json_text(head);
  fmt::print("{},\n  \"{}\": [", members.substr(0, members.rfind('\n')), key);
  for (std::size_t index = 0; index < count; ++index) {
    std::string indented = index == 0 ? "" : ",";
    for (const char letter : '\n' + json_text(row_at(index))) {
      indented += letter;
      if (letter == '\n') indented += "    ";
    }
    fmt::print("{}", indented);
  }
  fmt::print("\n  ]\n}}\n");
}

void print_device(const Json& device) {
  fmt::print("{}: {}\n", cell_text(device.at("name")), cell_text(device.at("model")));
}

void print_table(const Json& rows, std::initializer_list<Column> columns) {
  print_table(rows.size(), [&](std::size_t index) { return rows.at(index); }, columns);
}

void print_table(std::size_t count, const RowAt& row_at, std::initializer_list<Column> columns) {
  if (count == 0) return;
  std::vector<ColumnLayout> layouts;
  for (const Column& column : columns) {
    layouts.push_back({column.heading, Json::json_pointer(std::string(column.pointer))});
  }
  for (std::size_t index = 0; index < count; ++index) {
    const Json row = row_at(index);
    for (ColumnLayout& layout : layouts) {
      const Json value = layout.value_in(row);
      layout.numeric = layout.numeric || value.is_number();
      layout.width = std::max(layout.width, cell_text(value).size());
    }
  }
  fmt::print("\n");
  print_row(layouts, [](const ColumnLayout& layout) { return std::string(layout.heading); });
  for (std::size_t index = 0; index < count; ++index) {
    const Json row = row_at(index);
    print_row(layouts, [&](const ColumnLayout& layout) { return cell_text(layout.value_in(row)); });
  }
}

}  // namespace hotplan::cli
