#include <nlohmann/json.hpp>

#include <cmath>
#include <set>
#include <sstream>

#include "core/line.hpp"
#include "core/text.hpp"
#include "graph/graph_file.hpp"

namespace hotplan::impl {
namespace {

using Json = nlohmann::ordered_json;

/// JSON that remembers the line of each value.
class Document {
 public:
  /// Refuses what the parser would take silently or slowly: a repeated key, deep nesting, huge
  /// lists.
  explicit Document(std::string_view text) : text_(text) {
    constexpr int kMostDepth = 8;
    struct Level {
      std::set<std::string> keys;
      std::size_t items = 0;
    };
    std::vector<Level> levels(1);
    std::istringstream stream{std::string(text)};
    // The parser reads one byte past a number, and that may end the line.
    const auto last_read = [&] {
      return text.size() - 1 - std::max<std::streamsize>(stream.rdbuf()->in_avail(), 0);
    };
    const auto watch = [&](int depth, Json::parse_event_t event, const Json& parsed) {
      using Event = Json::parse_event_t;
      const std::size_t offset = last_read();
      if (event == Event::key) {
        if (!levels.back().keys.insert(parsed.get<std::string>()).second) {
          fail(ErrorCode::syntax, line_at(offset), "the key {} appears twice in one object",
               parsed.dump());
        }
      } else if (event == Event::object_end || event == Event::array_end) {
        levels.pop_back();
      } else {
        if (++levels.back().items > kMostGraphItems || depth > kMostDepth) {
          fail(ErrorCode::bad_file, line_at(offset),
               "a graph file nests at most {} deep, with at most {} items in a list", kMostDepth,
               kMostGraphItems);
        }
        offsets_.push_back(offset);
        if (event != Event::value) levels.emplace_back();
      }
      return true;
    };
    // The parser would take it for the end, and drop what follows.
    if (const std::size_t null = text.find('\0'); null != std::string_view::npos) {
      fail(ErrorCode::bad_file, line_at(null), "it has a null byte; save it as UTF-8 text");
    }
    try {
      root_ = Json::parse(stream, watch, true, true);
    } catch (const Json::exception& error) {
      std::string_view message = error.what();
      message = message.substr(message.find("] ") + 2, 300);
      // Only a number that overflows has no line in its message.
      const bool has_line = message.starts_with("parse error at line");
      fail(ErrorCode::syntax, has_line ? "" : line_at(last_read()), "{}", message);
    }
  }

  const Json& root() const { return root_; }

  /// As "line 3".
  std::string line_of(const Json& value) const {
    std::size_t before = 0;
    count_up_to(value, root_, before);
    return line_at(offsets_.at(before));
  }

 private:
  std::string line_at(std::size_t offset) const {
    return fmt::format("line {}", std::ranges::count(text_.substr(0, offset), '\n') + 1);
  }

  /// Counts the values in the order of the text. Returns whether it came to `wanted`.
  static bool count_up_to(const Json& wanted, const Json& from, std::size_t& count) {
    if (&from == &wanted) return true;
    ++count;
    return from.is_structured() && std::any_of(from.begin(), from.end(), [&](const Json& item) {
             return count_up_to(wanted, item, count);
           });
  }

  std::string_view text_;
  Json root_;
  std::vector<std::size_t> offsets_;
};

/// A JSON value that knows where it is.
class Node {
 public:
  Node(const Document& document, const Json& value, std::string path)
      : document_(&document), value_(&value), path_(std::move(path)) {}

  [[noreturn]] void refuse(std::string_view reason) const {
    fail(ErrorCode::syntax, place(), "{}", reason);
  }
  template <class Body>
  auto here(const Body& body) const {
    return located([&] { return place(); }, body);
  }

  const Json& json() const { return *value_; }
  std::vector<std::pair<std::string, Node>> members() const {
    if (!value_->is_object()) refuse("it must be an object");
    std::vector<std::pair<std::string, Node>> members;
    for (const auto& item : value_->items())
      members.emplace_back(item.key(), child(item.key(), item.value()));
    return members;
  }
  std::vector<Node> items() const {
    if (!value_->is_array()) refuse("it must be a list");
    std::vector<Node> items;
    for (const Json& item : *value_)
      items.emplace_back(*document_, item, fmt::format("{}[{}]", path_, items.size()));
    return items;
  }
  void allow_only(const std::vector<std::string_view>& fields) const {
    for (const auto& [key, member] : members()) {
      if (std::ranges::count(fields, key) == 0)
        member.refuse("unknown field; the fields are " + joined(fields));
    }
  }
  std::optional<Node> find(const std::string& key) const {
    if (!value_->is_object()) refuse("it must be an object");
    const auto found = value_->find(key);
    return found == value_->end() ? std::nullopt : std::optional(child(key, *found));
  }
  Node at(const std::string& key) const {
    std::optional<Node> found = find(key);
    if (!found) refuse(fmt::format("the field {} is missing", key));
    return std::move(*found);
  }

  std::string text() const {
    if (!value_->is_string()) refuse("it must be a string");
    return value_->get<std::string>();
  }
  double number() const {
    if (!value_->is_number()) refuse("it must be a number");
    return value_->get<double>();
  }
  std::int64_t whole() const {
    if (value_->is_string()) refuse("it must be a whole number, without quotes");
    // A script that divides writes 64.0. From 2^53 on, such a number may have been rounded.
    const bool exact = value_->is_number_integer() ||
                       (value_->is_number_float() && number() == std::trunc(number()) &&
                        std::abs(number()) < 0x1p53);
    if (!exact || std::abs(number()) > static_cast<double>(kMaxSpan)) {
      refuse("it must be a whole number, up to 2^56");
    }
    return value_->get<std::int64_t>();
  }
  Dim dim() const { return value_->is_string() ? Dim(text()) : Dim(whole()); }
  std::vector<Dim> dims() const {
    std::vector<Dim> dims;
    for (const Node& item : items()) dims.push_back(item.dim());
    return dims;
  }
  DType dtype() const {
    const std::optional<DType> type = dtype_named(lower_case(text()));
    if (!type) refuse("'" + text() + "' is not " + sdk::type_names());
    return *type;
  }

 private:
  Node child(const std::string& key, const Json& value) const {
    return {*document_, value, path_.empty() ? key : fmt::format("{}.{}", path_, key)};
  }
  std::string place() const {
    return document_->line_of(*value_) + (path_.empty() ? "" : ": " + path_);
  }

  const Document* document_;
  const Json* value_;
  std::string path_;
};

void read_size(const std::string& name, const Node& node, GraphData& graph) {
  const std::vector<Node> ends = node.json().is_array() ? node.items() : std::vector{node, node};
  if (ends.size() != 2) node.refuse("it must be a number, or [least, most]");
  const std::int64_t least = ends[0].whole();
  const std::int64_t most = ends[1].whole();
  node.here([&] { graph.add_size(name, least, most); });
}

void read_scalar(const std::string& name, const Node& node, GraphData& graph) {
  if (node.find("role"))
    node.refuse("a scalar is a host value, and cannot be virtual or have any other role");
  node.allow_only({"dtype", "constant", "default"});
  const auto dtype = node.find("dtype");
  const auto constant = node.find("constant");
  const auto fallback = node.find("default");
  if (constant && fallback) node.refuse("a constant has no default");
  const DType type = dtype ? dtype->dtype() : DType::f32;
  const GraphScalar scalar = constant   ? GraphScalar::constant(constant->number(), type)
                             : fallback ? GraphScalar::with_default(fallback->number(), type)
                                        : GraphScalar::runtime(type);
  node.here([&] { graph.add_scalar(name, scalar); });
}

std::vector<Dim> strides_of(const Node& node) {
  const auto strides = node.find("strides");
  return strides ? strides->dims() : std::vector<Dim>();
}

void read_tensor(const std::string& name, const Node& node, GraphData& graph) {
  node.allow_only({"role", "dtype", "sizes", "strides"});
  const Node given = node.at("role");
  const auto* const role = std::ranges::find(kRoleNames, lower_case(given.text()));
  if (role == kRoleNames.end())
    given.refuse("'" + given.text() + "' is not input, output or virtual");
  const DType type = node.at("dtype").dtype();
  const std::vector<Dim> sizes = node.at("sizes").dims();
  const std::vector<Dim> strides = strides_of(node);
  node.here([&] {
    graph.add_tensor(name, static_cast<TensorRole>(role - kRoleNames.begin()), type, sizes,
                     strides);
  });
}

void read_view(const std::string& name, const Node& node, GraphData& graph) {
  node.allow_only({"of", "sizes", "strides", "offset"});
  const std::string of = node.at("of").text();
  const std::vector<Dim> sizes = node.at("sizes").dims();
  const std::vector<Dim> strides = strides_of(node);
  const auto given = node.find("offset");
  const Dim offset = given ? given->dim() : Dim(0);
  node.here([&] { graph.add_view(name, of, sizes, strides, offset); });
}

void read_op(const Node& node, GraphData& graph) {
  const std::string op = lower_case(node.at("op").text());
  std::vector<Argument> arguments;
  for (const auto& [key, value] : node.members()) {
    if (key == "op") continue;
    if (value.json().is_string()) {
      arguments.emplace_back(key, value.text());
    } else if (value.json().is_boolean()) {
      arguments.emplace_back(key, value.json().get<bool>());
    } else if (value.json().is_number()) {
      arguments.emplace_back(key, value.number());
    } else {
      value.refuse("it must be a name or a number");
    }
  }
  node.here([&] { graph.add_op(op, arguments); });
}

GraphData read_root(const Node& root) {
  if (!root.json().is_object() || !root.find(kGraphStamp)) {
    fail(ErrorCode::bad_file, "", "it is not a graph file, which is an object with a field {}",
         kGraphStamp);
  }
  const std::int64_t stamp = root.at(kGraphStamp).whole();
  if (stamp > kGraphFileVersion) {
    fail(ErrorCode::newer_file, "",
         "it needs a reader of graph file version {}, but hotplan {} reads up to version {}", stamp,
         HOTPLAN_VERSION, kGraphFileVersion);
  }
  root.allow_only({kGraphStamp, "sizes", "scalars", "tensors", "views", "ops"});
  GraphData graph;
  for (const auto& [section, read] : {std::pair{"sizes", &read_size},
                                      {"scalars", &read_scalar},
                                      {"tensors", &read_tensor},
                                      {"views", &read_view}}) {
    const auto node = root.find(section);
    if (!node) continue;
    for (const auto& [name, member] : node->members()) read(name, member, graph);
  }
  for (const Node& op : root.at("ops").items()) read_op(op, graph);
  if (const std::uint32_t needed = reader_version(graph); stamp < needed) {
    root.at(kGraphStamp)
        .refuse(fmt::format("it is {}, but the content needs version {}", stamp, needed));
  }
  return graph;
}

}  // namespace

void check_graph_start(std::string_view start, std::string_view subject) {
  using namespace std::string_view_literals;
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    fail(ErrorCode::bad_file, subject, "it is UTF-16; save it as UTF-8");
  }
  // Past a byte order mark, and the null bytes of UTF-16 without one.
  const std::size_t first = start.find_first_not_of(" \t\r\n\0\xEF\xBB\xBF"sv);
  if (first == std::string_view::npos || start[first] == '{' || start[first] == '/') return;
  // Other text gets the parser's message.
  if (start[first] >= ' ' && start[first] <= '~' && start.find('\0') == std::string_view::npos)
    return;
  fail(ErrorCode::bad_file, subject,
       "it is not a graph file, which is a JSON object with the field {}", kGraphStamp);
}

GraphData read_graph(std::string_view text, std::string_view subject) {
  check_graph_start(text, subject);
  return located([&] { return subject; },
                 [&] {
                   if (text.size() > kMaxGraphFileBytes) {
                     fail(ErrorCode::bad_file, "", "a graph file has at most {} MiB",
                          kMaxGraphFileBytes >> 20);
                   }
                   const Document document(text);
                   return read_root(Node(document, document.root(), ""));
                 });
}

}  // namespace hotplan::impl
