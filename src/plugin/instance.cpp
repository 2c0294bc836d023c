#include "plugin/instance.hpp"

#include <utility>

#include "core/fail.hpp"
#include "core/log.hpp"

namespace hotplan::impl {

PluginInstance::Runner::Runner(ProfilePtr of, const Variant& variant)
    : profile(std::move(of)), bindings(*profile->programs.front()) {
  const Program& program = *profile->programs.front();
  for (const PluginTensor& tensor : variant.inputs()) inputs.push_back(program.slot(tensor.name));
  for (const PluginTensor& tensor : variant.outputs()) outputs.push_back(program.slot(tensor.name));
}

PluginInstance::PluginInstance(std::shared_ptr<Lineage> lineage) : lineage_(std::move(lineage)) {
  for (const Variant& variant : lineage_->variants()) {
    sizes_.reserve(variant.graph().sizes().size());
  }
  catch_up();
}

void PluginInstance::catch_up() {
  if (runners_.size() == lineage_->profile_count()) return;
  const std::vector<ProfilePtr> profiles = lineage_->profiles();
  for (const ProfilePtr& profile : std::span(profiles).subspan(runners_.size())) {
    runners_.emplace_back(profile, lineage_->variants()[profile->variant]);
  }
}

void PluginInstance::configure(std::span<const Tensor> min, std::span<const Tensor> opt,
                               std::span<const Tensor> max) {
  const std::size_t variant = lineage_->variant_for(opt);
  lineage_->record(variant, lineage_->variants()[variant].read_ranges(min, opt, max));
  catch_up();
}

PluginInstance::Runner& PluginInstance::runner_for(std::span<const Tensor> inputs) {
  const std::size_t variant = lineage_->variant_for(inputs);
  lineage_->variants()[variant].read_sizes(inputs, sizes_);
  catch_up();
  // An engine says neither which profile is active nor how large the workspace is. Where profiles
  // overlap, only the smallest of their workspaces is sure to be there.
  Runner* frugal = nullptr;
  for (Runner& runner : runners_) {
    if (!runner.profile->contains(variant, sizes_)) continue;
    if (frugal == nullptr || runner.profile->workspace_bytes < frugal->profile->workspace_bytes) {
      frugal = &runner;
    }
  }
  return frugal != nullptr ? *frugal : runner_outside_profiles(variant);
}

PluginInstance::Runner& PluginInstance::runner_outside_profiles(std::size_t variant) {
  if (stray_ && stray_->profile->contains(variant, sizes_)) return *stray_;
  std::vector<SizeRange> ranges;
  ranges.reserve(sizes_.size());
  for (const std::int64_t size : sizes_) ranges.push_back({size, size, size});
  Profile profile = lineage_->plan(variant, std::move(ranges));
  profile.workspace_bytes = 0;
  if (!stray_) {
    log(LogLevel::warning, "a plugin has the sizes {}, outside its profiles, and plans as it runs",
        bracketed(sizes_));
  }
  return stray_.emplace(std::make_shared<const Profile>(std::move(profile)),
                        lineage_->variants()[variant]);
}

void PluginInstance::enqueue(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                             void* workspace, void* stream) {
  Runner& runner = runner_for(inputs);
  if (outputs.size() != runner.outputs.size()) {
    reject("", "it has {} outputs, but was given {}", runner.outputs.size(), outputs.size());
  }
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    runner.bindings.set_tensor(runner.inputs[input], inputs[input]);
  }
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    runner.bindings.set_tensor(runner.outputs[output], outputs[output]);
  }
  const Program& program = *runner.profile->programs.front();
  CallOptions options{.stream = stream};
  if (program.workspace_size() <= runner.profile->workspace_bytes) {
    options.workspace = {workspace, runner.profile->workspace_bytes};
  }
  program.run(runner.bindings, options);
}

}  // namespace hotplan::impl
