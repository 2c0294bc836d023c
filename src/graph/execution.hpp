// One set of bindings, what follows from them, and the run of a program's steps.
#pragma once

#include <hotplan/program.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "graph/compiled.hpp"

namespace hotplan::impl {

class Execution {
 public:
  /// Called after each step's launch.
  using Observer = std::function<void(std::size_t step, const Launch& launch)>;

  explicit Execution(std::shared_ptr<const Compiled> program);

  const Compiled& program() const { return *program_; }
  static Slot slot_of(Named named);
  static NameKind kind_of(Slot slot);

  void set_tensor(Slot slot, const Tensor& tensor);
  void set_pointer(Slot slot, Address data);
  void set_size(Slot slot, std::int64_t value);
  void set_scalar(Slot slot, double value);
  void unset(Slot slot);

  void run(const detail::PackedCallOptions& options, const Observer* observer = nullptr);
  /// These two are as of the last run.
  const Tensor& tensor(int index) const { return tensors_[index]; }
  double flops() const;

 private:
  struct Bound {
    Tensor tensor{};  ///< Absent if only a pointer was given.
    std::optional<Address> data{};
  };
  struct Step {
    /// The last problem and the one before it, so that the two can be compared.
    std::array<std::optional<KeyedProblem>, 2> homes;
    const KeyedProblem* keyed = nullptr;
    Buffers buffers{};
    std::uint32_t in_workspace = 0;  ///< A bit for each slot.
    Scalars scalars{};
    StepMemo memo{};
  };

  int index_of(Slot slot, NameKind kind) const;
  Bound& bound(Slot slot);
  void resolve(const Workspace& workspace);
  void resolve_sizes();
  void resolve_scalars();
  void resolve_tensor(std::size_t index);
  void resolve_step(std::size_t index, const Workspace& workspace);
  void run_steps(detail::PackedCallOptions options, const UsableWorkspace& usable,
                 const Observer* observer);

  std::shared_ptr<const Compiled> program_;
  const GraphData& graph_;
  std::vector<Bound> given_tensors_;
  std::vector<std::optional<std::int64_t>> given_sizes_;
  std::vector<std::optional<double>> given_scalars_;

  bool resolved_ = false;
  bool addresses_checked_ = false;
  Workspace checked_workspace_;
  std::vector<std::int64_t> sizes_;
  std::vector<int> size_sources_;  ///< The tensor that gave each size.
  std::vector<double> scalars_;
  std::vector<Tensor> tensors_;
  std::vector<Step> steps_;
};

}  // namespace hotplan::impl
