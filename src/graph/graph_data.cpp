#include "graph/graph_data.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/notation.hpp"
#include "core/text.hpp"

namespace hotplan::impl {
namespace {

void check_range(std::string_view name, std::int64_t least, std::int64_t most) {
  if (least < 0 || least > most || most > kMaxSpan) {
    reject("", "{} has the range {}..{}, which does not rise from 0 or more to 2^56 or less", name,
           least, most);
  }
}

std::int64_t option_value(const OptionSpec& spec, const std::variant<std::string, double>& value) {
  const std::string text =
      std::visit([](const auto& given) { return fmt::format("{}", given); }, value);
  if (spec.values.empty()) {
    const auto number = to_number<std::int64_t>(text);
    if (!number || *number < 0)
      reject("", "{} is {}, not a whole number from 0 on", spec.name, text);
    return *number;
  }
  const auto found = std::ranges::find(spec.values, lower_case(text));
  if (found == spec.values.end()) {
    reject("", "{} is {}, not one of {}", spec.name, text,
           joined({spec.values.begin(), spec.values.end()}));
  }
  return found - spec.values.begin();
}

/// In a file "op" names the op itself, so reduce's option of that name has a second one.
constexpr std::string_view kOpOption = "op";
constexpr std::string_view kOpOptionInFiles = "reduction";

int option_named(const Schema& schema, std::string_view name) {
  return slot_named(schema.options, name == kOpOptionInFiles ? kOpOption : name);
}

[[noreturn]] void reject_unknown(const Op& op, std::string_view name) {
  const Schema& schema = op.schema();
  std::vector<std::string_view> known;
  if (op.notation() != nullptr) known.push_back(op.notation()->key());
  for (const OperandSpec& spec : schema.operands) known.push_back(spec.name);
  for (const OptionSpec& spec : schema.options)
    known.push_back(spec.name == kOpOption ? kOpOptionInFiles : spec.name);
  for (const ScalarSpec& spec : schema.scalars) known.push_back(spec.name);
  std::erase(known, std::string_view());
  reject("", "{} has no argument '{}', only {}", schema.name, name, joined(known));
}

}  // namespace

GraphOp blank_op(const Op& op) {
  GraphOp blank{&op, {}, {}};
  blank.tensors.fill(kNoSlot);
  for (int slot = 0; slot < op.schema().scalar_count(); ++slot) {
    const ScalarSpec& spec = op.schema().scalars[slot];
    blank.scalars[slot].literal =
        spec.enabled_by == kNoSlot ? spec.default_value : detail::kUnsetScalar;
  }
  return blank;
}

const char* to_string(NameKind kind) {
  return std::array{"size", "scalar", "tensor"}[static_cast<std::size_t>(kind)];
}

double as_typed(const NamedScalar& scalar, double value) {
  const DType type = scalar.scalar.dtype();
  bool fits = std::isfinite(value);
  if (const sdk::TypeInfo& info = type_info(type); info.kind == sdk::TypeKind::integer) {
    fits = value == std::trunc(value) && std::abs(value) < static_cast<double>(info.sign_bit());
  }
  if (type == DType::f32) fits = std::abs(value) <= std::numeric_limits<float>::max();
  std::array<std::byte, sizeof(double)> element{};
  if (fits) store_element(type, element.data(), value);
  const double rounded = load_element(type, element.data());
  if (!fits || !std::isfinite(rounded)) {
    reject("", "{} is {}, which {} cannot hold", scalar.name, value, to_string(type));
  }
  return rounded;
}

double preset_value(const NamedScalar& scalar) {
  const GraphScalar& state = scalar.scalar;
  return as_typed(scalar, state.constant_value().value_or(state.default_value().value_or(0)));
}

Named GraphData::find(std::string_view name) const {
  const auto found = names_.find(name);
  if (found == names_.end()) reject("", "nothing is named '{}'", name);
  return found->second;
}

int GraphData::index_of(std::string_view name, NameKind kind) const {
  const Named named = find(name);
  if (named.kind == kind) return named.index;
  const bool is_virtual =
      named.kind == NameKind::tensor && tensors_[named.index].role == TensorRole::in_workspace;
  reject("", "{} is a {}{}, not a {}", name, is_virtual ? "virtual " : "", to_string(named.kind),
         to_string(kind));
}

bool GraphData::has_runtime_scalars() const {
  return std::ranges::any_of(
      scalars_, [](const NamedScalar& one) { return one.scalar.state() != ScalarState::constant; });
}

void GraphData::check_new(std::string_view name, NameKind kind, std::size_t count) const {
  if (!is_identifier(name, kind == NameKind::size ? "" : "./")) {
    reject("",
           "'{}' is not a name: one of at most 256 letters, digits{} and '_' that starts with no "
           "digit",
           name, kind == NameKind::size ? "" : ", '.', '/'");
  }
  if (names_.contains(name))
    reject("", "{} is the name of a {} already", name, to_string(find(name).kind));
  if (count == kMostGraphItems)
    reject("", "a graph has at most {} {}s", kMostGraphItems, to_string(kind));
}

void GraphData::add_size(std::string_view name, std::int64_t least, std::int64_t most) {
  check_new(name, NameKind::size, sizes_.size());
  check_range(name, least, most);
  sizes_.push_back({std::string(name), least, most});
  names_.emplace(name, Named{NameKind::size, static_cast<int>(sizes_.size()) - 1});
}

void GraphData::set_range(std::string_view name, std::int64_t least, std::int64_t most) {
  check_range(name, least, most);
  GraphSize& size = sizes_[index_of(name, NameKind::size)];
  size.least = least;
  size.most = most;
}

void GraphData::add_scalar(std::string_view name, const GraphScalar& scalar) {
  check_new(name, NameKind::scalar, scalars_.size());
  constexpr std::array kScalarTypes{DType::f32, DType::f16, DType::bf16, DType::f64, DType::i32};
  if (std::ranges::count(kScalarTypes, scalar.dtype()) == 0) {
    reject("", "{} is {}, not f32, f16, bf16, f64 or i32", name, to_string(scalar.dtype()));
  }
  NamedScalar named{std::string(name), scalar};
  preset_value(named);  // Throws if its type cannot hold it.
  scalars_.push_back(std::move(named));
  names_.emplace(name, Named{NameKind::scalar, static_cast<int>(scalars_.size()) - 1});
}

std::vector<Expression> GraphData::parse(const std::vector<Dim>& dims) const {
  std::vector<Expression> expressions;
  expressions.reserve(dims.size());
  for (const Dim& dim : dims) {
    expressions.emplace_back(dim.text,
                             [&](std::string_view size) { return index_of(size, NameKind::size); });
  }
  return expressions;
}

GraphTensor GraphData::make_tensor(std::string_view name, TensorRole role, DType dtype,
                                   const std::vector<Dim>& sizes,
                                   const std::vector<Dim>& strides) const {
  check_new(name, NameKind::tensor, tensors_.size());
  if (element_size(dtype) == 0) reject("", "{} has no type", name);
  if (sizes.size() > kMaxRank)
    reject("", "{} has {} dimensions, above {}", name, sizes.size(), kMaxRank);
  if (!strides.empty() && strides.size() != sizes.size()) {
    reject("", "{} has {} sizes but {} strides", name, sizes.size(), strides.size());
  }
  GraphTensor tensor{std::string(name), role,           dtype,
                     parse(sizes),      parse(strides), static_cast<int>(tensors_.size())};
  // Memory is set aside for the largest sizes.
  const auto all_grow = [](const auto& list) {
    return std::ranges::all_of(list, &Expression::grows);
  };
  if (role != TensorRole::view && !(all_grow(tensor.sizes) && all_grow(tensor.strides))) {
    reject("", "{} subtracts a size, which only a view may", name);
  }
  return tensor;
}

void GraphData::add_tensor(std::string_view name, TensorRole role, DType dtype,
                           const std::vector<Dim>& sizes, const std::vector<Dim>& strides) {
  tensors_.push_back(make_tensor(name, role, dtype, sizes, strides));
  names_.emplace(name, Named{NameKind::tensor, tensors_.back().base});
}

void GraphData::add_view(std::string_view name, std::string_view of, const std::vector<Dim>& sizes,
                         const std::vector<Dim>& strides, const Dim& offset) {
  const int base = index_of(of, NameKind::tensor);
  if (tensors_[base].role == TensorRole::view) {
    reject("", "{} is a view itself; make {} one of {}", of, name,
           tensors_[tensors_[base].base].name);
  }
  GraphTensor view = make_tensor(name, TensorRole::view, tensors_[base].dtype, sizes, strides);
  view.offset = parse({offset}).front();
  const int index = std::exchange(view.base, base);
  tensors_.push_back(std::move(view));
  tensors_[base].has_views = true;
  names_.emplace(name, Named{NameKind::tensor, index});
}

void GraphData::take_argument(const Argument& argument, GraphOp& op) const {
  const Schema& schema = op.op->schema();
  const std::string* const text = std::get_if<std::string>(&argument.value);
  const Notation* const notation = op.op->notation();
  if (argument.name.empty()) reject_unknown(*op.op, argument.name);
  if (notation != nullptr && argument.name == notation->key()) {
    if (text == nullptr) reject("", "{} takes a text, not a number", argument.name);
    static_cast<void>(notation->read(*text, op.options));
    op.notation = *text;
  } else if (const int operand = slot_named(schema.operands, argument.name); operand != kNoSlot) {
    if (text == nullptr) reject("", "{} takes a tensor's name, not a number", argument.name);
    op.tensors[operand] = index_of(*text, NameKind::tensor);
  } else if (const int option = option_named(schema, argument.name); option != kNoSlot) {
    op.options[option] = option_value(schema.options[option], argument.value);
  } else if (const int scalar = slot_named(schema.scalars, argument.name); scalar == kNoSlot) {
    reject_unknown(*op.op, argument.name);
  } else if (text != nullptr) {
    op.scalars[scalar].named = index_of(*text, NameKind::scalar);
  } else {
    op.scalars[scalar].literal = std::get<double>(argument.value);
    if (!std::isfinite(op.scalars[scalar].literal)) reject("", "{} is not finite", argument.name);
  }
}

void GraphData::add_op(std::string_view name, const std::vector<Argument>& arguments) {
  if (ops_.size() == kMostGraphItems) reject("", "a graph has at most {} ops", kMostGraphItems);
  GraphOp op = blank_op(op_named(name));
  const Schema& schema = op.op->schema();
  if (schema.fused) reject(schema.name, "only compile makes this op, by fusing others");
  op.arguments = arguments;
  op.origins = {ops_.size()};
  for (Argument& argument : op.arguments) {
    take_argument(argument, op);
    if (argument.name == kOpOption) argument.name = kOpOptionInFiles;
    if (std::ranges::count(op.arguments, argument.name, &Argument::name) > 1)
      reject("", "{} is given twice", argument.name);
  }
  if (op.op->notation() != nullptr && op.notation.empty()) {
    reject(schema.name, "{} is required", op.op->notation()->key());
  }
  for (int slot = 0; slot < schema.operand_count(); ++slot) {
    const OperandSpec& spec = schema.operands[slot];
    if (op.tensors[slot] == kNoSlot) {
      if (!spec.optional) reject(schema.name, "{} is required", spec.name);
    } else if (const GraphTensor& base = tensors_[tensors_[op.tensors[slot]].base];
               op.writes(slot) && base.role == TensorRole::input) {
      reject(schema.name, "{} is written, but {} is an input", spec.name, base.name);
    }
  }
  for (int slot = 0; slot < schema.scalar_count(); ++slot) {
    const ScalarSpec& spec = schema.scalars[slot];
    if (spec.imaginary_part_of == kNoSlot || op.scalars[slot].named == kNoSlot) continue;
    // A real op would never look at the value that a run gives it.
    const GraphTensor& out = tensors_[op.tensors[schema.main_output]];
    if (type_info(out.dtype).kind != sdk::TypeKind::complex) {
      reject(schema.name, "{} is an imaginary part, but {} is {}", spec.name, out.name,
             to_string(out.dtype));
    }
  }
  ops_.push_back(std::move(op));
}

}  // namespace hotplan::impl
