// Names and expressions hold no character that JSON escapes, so they are written as they are.
#include <fmt/format.h>

#include <cmath>

#include "graph/graph_file.hpp"

namespace hotplan::impl {
namespace {

using Lines = std::vector<std::string>;

/// Without the point, a reader would drop the sign of -0.
std::string number(double value) {
  return value == 0 && std::signbit(value) ? "-0.0" : fmt::format("{}", value);
}

std::string expression(const Expression& value) {
  std::string text = value.text();
  std::erase(text, '\t');
  const auto plain = to_number<std::int64_t>(text);
  return plain && std::abs(*plain) <= kMaxSpan ? fmt::format("{}", *plain)
                                               : fmt::format("\"{}\"", text);
}

std::string list_field(std::string_view name, const std::vector<Expression>& values) {
  Lines texts;
  for (const Expression& value : values) texts.push_back(expression(value));
  return fmt::format(R"(, "{}": [{}])", name, fmt::join(texts, ", "));
}

std::string scalar_line(const NamedScalar& named) {
  std::string line =
      fmt::format(R"("{}": {{"dtype": "{}")", named.name, to_string(named.scalar.dtype()));
  if (const auto value = named.scalar.constant_value())
    line += R"(, "constant": )" + number(*value);
  if (const auto value = named.scalar.default_value()) line += R"(, "default": )" + number(*value);
  return line + '}';
}

std::string tensor_line(const GraphData& graph, const GraphTensor& tensor) {
  std::string line =
      tensor.offset ? fmt::format(R"("{}": {{"of": "{}", "offset": {})", tensor.name,
                                  graph.tensors()[tensor.base].name, expression(*tensor.offset))
                    : fmt::format(R"("{}": {{"role": "{}", "dtype": "{}")", tensor.name,
                                  kRoleNames.at(static_cast<std::size_t>(tensor.role)),
                                  to_string(tensor.dtype));
  line += list_field("sizes", tensor.sizes);
  if (!tensor.strides.empty()) line += list_field("strides", tensor.strides);
  return line + '}';
}

std::string op_line(const GraphOp& op) {
  std::string line = fmt::format(R"({{"op": "{}")", op.op->schema().name);
  for (const Argument& argument : op.arguments) {
    const auto* const text = std::get_if<std::string>(&argument.value);
    line += text != nullptr ? fmt::format(R"(, "{}": "{}")", argument.name, *text)
                            : fmt::format(R"(, "{}": {})", argument.name,
                                          number(std::get<double>(argument.value)));
  }
  return line + '}';
}

std::string section(std::string_view name, std::string_view brackets, const Lines& lines) {
  if (lines.empty()) return fmt::format(",\n  \"{}\": {}", name, brackets);
  return fmt::format(",\n  \"{}\": {}\n    {}\n  {}", name, brackets[0],
                     fmt::join(lines, ",\n    "), brackets[1]);
}

}  // namespace

std::string write_graph(const GraphData& graph) {
  Lines sizes;
  Lines scalars;
  Lines tensors;
  Lines views;
  Lines ops;
  for (const auto& [name, least, most] : graph.sizes())
    sizes.push_back(fmt::format(R"("{}": [{}, {}])", name, least, most));
  for (const NamedScalar& scalar : graph.scalars()) scalars.push_back(scalar_line(scalar));
  for (const GraphTensor& tensor : graph.tensors())
    (tensor.offset ? views : tensors).push_back(tensor_line(graph, tensor));
  for (const GraphOp& op : graph.ops()) ops.push_back(op_line(op));
  std::string text = fmt::format(
      "{{\n  \"{}\": {}{}{}{}{}{}\n}}\n", kGraphStamp, reader_version(graph),
      section("sizes", "{}", sizes), section("scalars", "{}", scalars),
      section("tensors", "{}", tensors), section("views", "{}", views), section("ops", "[]", ops));
  if (text.size() > kMaxGraphFileBytes) {
    fail(ErrorCode::bad_file, "Graph", "its file would pass the limit of {} MiB",
         kMaxGraphFileBytes >> 20);
  }
  return text;
}

}  // namespace hotplan::impl
