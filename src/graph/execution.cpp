#include "graph/execution.hpp"

#include <algorithm>
#include <bit>

#include "graph/shapes.hpp"

namespace hotplan::impl {
namespace {

constexpr unsigned kKindShift = 16;
constexpr std::int64_t kUnknown = -1;
constexpr const char* kSubject = "Program";

bool same_view(const Tensor& one, const Tensor& other) {
  return one.data() == other.data() && one.dtype() == other.dtype() &&
         one.writable() == other.writable() && std::ranges::equal(one.sizes(), other.sizes()) &&
         std::ranges::equal(one.strides(), other.strides());
}

bool same_strides(const Tensor& one, const Tensor& other) {
  if (std::ranges::count(one.sizes(), 0) != 0) return true;
  for (int dim = 0; dim < one.rank(); ++dim) {
    if (one.sizes()[dim] > 1 && one.strides()[dim] != other.strides()[dim]) return false;
  }
  return true;
}

void check_like_compile(const detail::PackedCallOptions& run,
                        const detail::PackedCallOptions& compiled) {
  if ((run.tag != 0 && run.tag != compiled.tag) || (run.tf32 && !compiled.tf32) ||
      (!run.use.empty() && run.use != compiled.use) ||
      (run.workspace_limit != unbounded && run.workspace_limit != compiled.workspace_limit)) {
    reject(kSubject,
           "tag, tf32, use and workspace_limit are set by compile, and a run cannot change them");
  }
}

}  // namespace

Execution::Execution(std::shared_ptr<const Compiled> program)
    : program_(std::move(program)),
      graph_(program_->graph),
      given_tensors_(graph_.tensors().size()),
      given_sizes_(graph_.sizes().size()),
      given_scalars_(graph_.scalars().size()),
      sizes_(graph_.sizes().size()),
      size_sources_(graph_.sizes().size()),
      scalars_(graph_.scalars().size()),
      tensors_(graph_.tensors().size()),
      steps_(graph_.ops().size()) {}

Slot Execution::slot_of(Named named) {
  return Slot{(static_cast<unsigned>(named.kind) << kKindShift) |
              static_cast<unsigned>(named.index)};
}

NameKind Execution::kind_of(Slot slot) {
  return static_cast<NameKind>(static_cast<unsigned>(slot) >> kKindShift);
}

int Execution::index_of(Slot slot, NameKind kind) const {
  const unsigned index = static_cast<unsigned>(slot) & ((1U << kKindShift) - 1);
  const unsigned actual = static_cast<unsigned>(slot) >> kKindShift;
  const std::array counts{given_sizes_.size(), given_scalars_.size(), given_tensors_.size()};
  if (actual >= counts.size() || index >= counts[actual])
    reject(kSubject, "the slot is another program's");
  if (kind_of(slot) == kind) return static_cast<int>(index);
  const std::string& name = kind_of(slot) == NameKind::size     ? graph_.sizes()[index].name
                            : kind_of(slot) == NameKind::scalar ? graph_.scalars()[index].name
                                                                : graph_.tensors()[index].name;
  reject(kSubject, "{} is a {}, not a {}", name, to_string(kind_of(slot)), to_string(kind));
}

Execution::Bound& Execution::bound(Slot slot) {
  const int index = index_of(slot, NameKind::tensor);
  if (const GraphTensor& tensor = graph_.tensors()[index]; !tensor.external()) {
    reject(kSubject, "{} is {}, and takes no value", tensor.name,
           tensor.role == TensorRole::view ? "a view" : "virtual");
  }
  return given_tensors_[index];
}

void Execution::set_tensor(Slot slot, const Tensor& tensor) {
  Bound& held = bound(slot);
  const GraphTensor& declared = graph_.tensors()[index_of(slot, NameKind::tensor)];
  if (tensor.dtype() != declared.dtype || tensor.rank() != std::ssize(declared.sizes)) {
    reject(kSubject, "{} is {} with {} dimensions, but must be {} with {}", declared.name,
           to_string(tensor.dtype()), tensor.rank(), to_string(declared.dtype),
           declared.sizes.size());
  }
  if (same_view(held.tensor, tensor)) return;
  held = {tensor, tensor.data()};
  resolved_ = false;
}

void Execution::set_pointer(Slot slot, Address data) {
  Bound& held = bound(slot);
  if (!held.tensor && held.data && held.data->value == data.value &&
      held.data->writable == data.writable)
    return;
  held = {{}, data};
  resolved_ = false;
}

void Execution::set_size(Slot slot, std::int64_t value) {
  std::optional<std::int64_t>& held = given_sizes_[index_of(slot, NameKind::size)];
  resolved_ &= std::exchange(held, value) == value;
}

void Execution::set_scalar(Slot slot, double value) {
  const int index = index_of(slot, NameKind::scalar);
  const NamedScalar& named = graph_.scalars()[index];
  if (named.scalar.state() == ScalarState::constant) {
    reject(kSubject, "{} is a constant, and takes no value", named.name);
  }
  const double typed = located([] { return kSubject; }, [&] { return as_typed(named, value); });
  const std::optional<double> before = std::exchange(given_scalars_[index], typed);
  resolved_ &=
      before && std::bit_cast<std::uint64_t>(*before) == std::bit_cast<std::uint64_t>(typed);
}

void Execution::unset(Slot slot) {
  const int index = index_of(slot, kind_of(slot));
  if (kind_of(slot) == NameKind::size) given_sizes_[index].reset();
  if (kind_of(slot) == NameKind::scalar) given_scalars_[index].reset();
  if (kind_of(slot) == NameKind::tensor) given_tensors_[index] = {};
  resolved_ = false;
}

void Execution::resolve_sizes() {
  std::ranges::fill(size_sources_, kNoSlot);
  std::ranges::transform(given_sizes_, sizes_.begin(),
                         [](const auto& given) { return given.value_or(kUnknown); });
  for (std::size_t index = 0; index < given_tensors_.size(); ++index) {
    const Tensor& tensor = given_tensors_[index].tensor;
    for (int dim = 0; dim < tensor.rank(); ++dim) {
      const int size = graph_.tensors()[index].sizes[dim].bare_size();
      if (size == kNoSlot || tensor.sizes()[dim] == sizes_[size]) continue;
      if (given_sizes_[size] || size_sources_[size] != kNoSlot) {
        reject("", "{} has {}={}, but {} {}", graph_.tensors()[index].name,
               graph_.sizes()[size].name, tensor.sizes()[dim],
               given_sizes_[size] ? "it was set to"
                                  : graph_.tensors()[size_sources_[size]].name + " has",
               sizes_[size]);
      }
      sizes_[size] = tensor.sizes()[dim];
      size_sources_[size] = static_cast<int>(index);
    }
  }
  for (std::size_t index = 0; index < sizes_.size(); ++index) {
    const auto& [name, least, most] = graph_.sizes()[index];
    if (!given_sizes_[index] && size_sources_[index] == kNoSlot) {
      if (least != most) reject("", "the size {} is not set, and no tensor gives it", name);
      sizes_[index] = least;
    }
    if (sizes_[index] < least || sizes_[index] > most) {
      reject("", "{} is {}, outside its range {}..{}", name, sizes_[index], least, most);
    }
  }
}

void Execution::resolve_scalars() {
  for (std::size_t index = 0; index < scalars_.size(); ++index) {
    const NamedScalar& named = graph_.scalars()[index];
    const std::optional<double>& given = given_scalars_[index];
    if (!given && named.scalar.state() == ScalarState::runtime) {
      reject("", "the scalar {} has no default, and is not set", named.name);
    }
    scalars_[index] = given ? *given : preset_value(named);
  }
}

void Execution::resolve_tensor(std::size_t index) {
  const GraphTensor& declared = graph_.tensors()[index];
  const Tensor& given = given_tensors_[index].tensor;
  const std::optional<Address> data = given_tensors_[index].data;
  Tensor& tensor = tensors_[index];
  if (declared.role == TensorRole::view) {
    tensor = view_at(graph_, declared, sizes_, tensors_[declared.base]);
    return;
  }
  if (!declared.external()) {
    tensor =
        tensor_at(declared, sizes_, address_at(kWorkspaceBase + program_->layout.origins[index]));
    return;
  }
  if (!data) reject("", "the tensor {} is not set", declared.name);
  tensor = tensor_at(declared, sizes_, *data);
  // A view's offset would hide it.
  if (data->value == nullptr && std::ranges::count(tensor.sizes(), 0) == 0)
    reject("", "{} is a null pointer", declared.name);
  if (!given) return;
  if (!std::ranges::equal(given.sizes(), tensor.sizes())) {
    reject("", "{} has sizes {}, but must have {}", declared.name, bracketed(given.sizes()),
           bracketed(tensor.sizes()));
  }
  if (declared.has_views && !same_strides(given, tensor)) {
    reject("", "{} has strides {}, but its views need {}", declared.name,
           bracketed(given.strides()), bracketed(tensor.strides()));
  }
  tensor = given;
}

void Execution::resolve_step(std::size_t index, const Workspace& workspace) {
  const GraphOp& op = graph_.ops()[index];
  Step& step = steps_[index];
  auto& [first, second] = step.homes;
  std::optional<KeyedProblem>& home = first && &*first == step.keyed ? second : first;
  const Invocation call = call_of(graph_, op, tensors_, scalars_, program_->options, home);
  if (!call.empty()) call.check_memory(workspace);
  if (step.keyed == nullptr || step.keyed->key.view() != call.key()) step.memo = {};
  step.keyed = home ? &*home : nullptr;
  step.buffers = call.buffers();
  step.scalars = call.scalars();
  step.in_workspace = 0;
  for (int slot = 0; slot < kMaxOperands; ++slot) {
    if (op.tensors[slot] != kNoSlot &&
        !graph_.tensors()[graph_.tensors()[op.tensors[slot]].base].external()) {
      step.in_workspace |= HOTPLAN_SLOT(slot);
    }
  }
}

void Execution::resolve(const Workspace& workspace) {
  resolved_ = addresses_checked_ = false;
  located([] { return kSubject; },
          [&] {
            resolve_sizes();
            resolve_scalars();
            for (std::size_t index = 0; index < tensors_.size(); ++index) resolve_tensor(index);
            for (std::size_t index = 0; index < steps_.size(); ++index) {
              located([&] { return step_name(graph_, index, sizes_); },
                      [&] { resolve_step(index, workspace); });
            }
            if (UsableWorkspace(workspace).bytes < program_->layout.bytes) {
              reject("", "the workspace has {} bytes, but the virtual tensors alone need {}",
                     workspace.bytes(), with_alignment_slack(program_->layout.bytes));
            }
          });
  checked_workspace_ = workspace;
  resolved_ = true;
}

void Execution::run_steps(detail::PackedCallOptions options, const UsableWorkspace& usable,
                          const Observer* observer) {
  Planner& planner = *program_->planner;
  const std::uint64_t taken = program_->layout.bytes;
  const std::uintptr_t shift = reinterpret_cast<std::uintptr_t>(usable.aligned) - kWorkspaceBase;
  const auto buffers_of = [&](const Step& step) {
    Buffers buffers = step.buffers;
    for (std::uint32_t rest = step.in_workspace; rest != 0; rest &= rest - 1) {
      void*& buffer = buffers[std::countr_zero(rest)];
      buffer = address_at(reinterpret_cast<std::uintptr_t>(buffer) + shift);
    }
    return buffers;
  };
  for (std::size_t index = 0; !addresses_checked_ && index < steps_.size(); ++index) {
    const Step& step = steps_[index];
    if (!step.keyed || step.keyed->empty) continue;
    located([&] { return step_name(graph_, index, sizes_); },
            [&] {
              planner.check_addresses(
                  {step.keyed->problem, buffers_of(step), step.scalars, options.stream},
                  options.workspace);
            });
  }
  addresses_checked_ = true;

  UsableWorkspace rest = usable;
  rest.aligned = address_at(reinterpret_cast<std::uintptr_t>(usable.aligned) + taken);
  rest.bytes -= taken;
  options.workspace = {rest.aligned, rest.bytes};
  for (std::size_t index = 0; index < steps_.size(); ++index) {
    Step& step = steps_[index];
    if (!step.keyed || step.keyed->empty) continue;
    const Buffers buffers = buffers_of(step);
    planner.run_step(*step.keyed, buffers, step.scalars, options, rest, step.memo);
    if (observer != nullptr)
      (*observer)(index, {step.keyed->problem, buffers, step.scalars, options.stream});
  }
}

void Execution::run(const detail::PackedCallOptions& options, const Observer* observer) {
  check_like_compile(options, program_->options);
  const Workspace& workspace = options.workspace;
  if (!resolved_ || workspace != checked_workspace_) resolve(workspace);
  const auto body = [&](const UsableWorkspace& usable) { run_steps(options, usable, observer); };
  program_->planner->run_batch(options, program_->aligned_workspace_bytes(), std::cref(body));
}

double Execution::flops() const {
  double sum = 0;
  for (const Step& step : steps_)
    sum += step.keyed ? step.keyed->problem.op->flops(step.keyed->problem) : 0;
  return sum;
}

}  // namespace hotplan::impl
