// A flat list of ops over named tensors, views, sizes and scalars. All names share one namespace.
#pragma once

#include <hotplan/export.hpp>
#include <hotplan/tensor.hpp>

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace hotplan {

namespace impl {
struct Access;
class GraphData;
}  // namespace impl

/// A whole number, or a sum of products of them and named sizes, such as "batch*s" or "768*s-768".
struct Dim {
  template <std::integral Number>
  Dim(Number value) : text(std::to_string(value)) {}
  Dim(const char* expression) : text(expression) {}
  Dim(std::string expression) : text(std::move(expression)) {}

  std::string text;
};

struct GraphSize {
  std::string name;
  std::int64_t least;
  std::int64_t most;
};

enum class ScalarState : std::int32_t {
  constant,              ///< Part of the problem. A provider may bake it in, and no run may set it.
  runtime_with_default,  ///< A run may set it.
  runtime,               ///< A run must set it.
};

/// Its values are rounded to its type: f32, f16, bf16, f64, or i32, which takes whole numbers only.
class GraphScalar {
 public:
  static GraphScalar constant(double value, DType dtype = DType::f32) {
    return {ScalarState::constant, dtype, value};
  }
  static GraphScalar with_default(double value, DType dtype = DType::f32) {
    return {ScalarState::runtime_with_default, dtype, value};
  }
  static GraphScalar runtime(DType dtype = DType::f32) { return {ScalarState::runtime, dtype, 0}; }

  ScalarState state() const { return state_; }
  DType dtype() const { return dtype_; }
  /// Each is empty in the other states.
  std::optional<double> constant_value() const { return value_if(ScalarState::constant); }
  std::optional<double> default_value() const {
    return value_if(ScalarState::runtime_with_default);
  }

 private:
  GraphScalar(ScalarState state, DType dtype, double value)
      : state_(state), dtype_(dtype), value_(value) {}
  std::optional<double> value_if(ScalarState state) const {
    return state_ == state ? std::optional(value_) : std::nullopt;
  }

  ScalarState state_;
  DType dtype_;
  double value_;
};

/// An operand and its tensor's name, an option and its value as in a problem line, or a scalar and
/// its name. A number in place of a scalar's name is a constant.
struct Argument {
  Argument(std::string key, std::string text) : name(std::move(key)), value(std::move(text)) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Argument(std::string key, Number number)
      : name(std::move(key)), value(static_cast<double>(number)) {}

  std::string name;
  std::variant<std::string, double> value;
};

/// A value: a copy is another graph. A name is declared before it is used, and a method that throws
/// changes nothing.
class HOTPLAN_API Graph {
 public:
  Graph();
  static Graph load(const std::filesystem::path& path);
  static Graph from_json(std::string_view text);

  void save(const std::filesystem::path& path) const;
  std::string to_json() const;
  /// The lowest version of the file format that holds this graph.
  std::uint32_t reader_version() const;

  Graph& size(std::string_view name, std::int64_t least, std::int64_t most);
  /// Changes the range of a size that is declared already.
  Graph& set_range(std::string_view name, std::int64_t least, std::int64_t most);
  Graph& scalar(std::string_view name, const GraphScalar& scalar);

  /// Without strides, a tensor is dense and row-major. Ops may not write an input, and may read an
  /// output. A virtual tensor lives in the workspace, from its first op to its last.
  Graph& input(std::string_view name, DType dtype, const std::vector<Dim>& sizes,
               const std::vector<Dim>& strides = {});
  Graph& output(std::string_view name, DType dtype, const std::vector<Dim>& sizes,
                const std::vector<Dim>& strides = {});
  Graph& virtual_tensor(std::string_view name, DType dtype, const std::vector<Dim>& sizes,
                        const std::vector<Dim>& strides = {});
  /// Part of another tensor's memory, from `offset` elements on.
  Graph& view(std::string_view name, std::string_view of, const std::vector<Dim>& sizes,
              const std::vector<Dim>& strides = {}, const Dim& offset = 0);

  /// Ops run in the order of these calls. A scalar that is left out is a constant at its default.
  Graph& add(std::string_view op, const std::vector<Argument>& arguments);

  std::vector<GraphSize> sizes() const;
  GraphScalar scalar(std::string_view name) const;
  /// Of each op, in order.
  std::vector<std::string> op_names() const;

 private:
  friend struct impl::Access;

  impl::GraphData& own();

  std::shared_ptr<impl::GraphData> state_;
};

}  // namespace hotplan
