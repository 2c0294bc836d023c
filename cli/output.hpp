// A command builds its result as JSON, and prints either that or tables drawn from it.
#pragma once

#include <hotplan/reports.hpp>
#include <nlohmann/json.hpp>

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <string_view>

namespace hotplan::cli {

using Json = nlohmann::ordered_json;

Json describe(const DeviceInfo& device);

/// 0 seconds stand for what was not timed.
Json microseconds_or_null(double seconds);

/// Makes the rows of a long list one at a time.
using RowAt = std::function<Json(std::size_t index)>;

void print_json(const Json& result);
/// The same for `head`, which is not empty, with a list of `count` rows as its last member.
void print_json_with_list(const Json& head, std::string_view key, std::size_t count,
                          const RowAt& row_at);

/// Prints the line that names a result's device.
void print_device(const Json& device);

struct Column {
  std::string_view heading;
  std::string_view pointer;  ///< Where a row has the value, as a JSON pointer.
};

/// Aligns numbers right and text left. Leaves out a column in which no row has a value.
void print_table(const Json& rows, std::initializer_list<Column> columns);
void print_table(std::size_t count, const RowAt& row_at, std::initializer_list<Column> columns);

}  // namespace hotplan::cli
