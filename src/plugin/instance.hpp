// One clone of a plugin: its own bindings for each of its lineage's profiles.
#pragma once

#include <hotplan/program.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "plugin/lineage.hpp"

namespace hotplan::impl {

class PluginInstance {
 public:
  explicit PluginInstance(std::shared_ptr<Lineage> lineage);

  const std::shared_ptr<Lineage>& lineage() const { return lineage_; }
  void configure(std::span<const Tensor> min, std::span<const Tensor> opt,
                 std::span<const Tensor> max);
  void set_shapes(std::span<const Tensor> inputs) { runner_for(inputs); }
  void enqueue(std::span<const Tensor> inputs, std::span<const Tensor> outputs, void* workspace,
               void* stream);

 private:
  struct Runner {
    Runner(ProfilePtr of, const Variant& variant);

    ProfilePtr profile;
    Bindings bindings;
    std::vector<Slot> inputs;
    std::vector<Slot> outputs;
  };

  void catch_up();
  Runner& runner_for(std::span<const Tensor> inputs);
  Runner& runner_outside_profiles(std::size_t variant);

  std::shared_ptr<Lineage> lineage_;
  std::vector<Runner> runners_;
  /// For the last shapes that no profile contains.
  std::optional<Runner> stray_;
  std::vector<std::int64_t> sizes_;
};

}  // namespace hotplan::impl
