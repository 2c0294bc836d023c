#include "plugin/lineage.hpp"

#include <algorithm>
#include <string>

#include "api/access.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "plugin/sharing.hpp"

namespace hotplan::impl {
namespace {

constexpr std::size_t kMostProfiles = 1024;

bool same_shapes(const std::vector<PluginTensor>& one, const std::vector<PluginTensor>& other) {
  return std::ranges::equal(one, other, {}, &PluginTensor::sizes, &PluginTensor::sizes);
}

/// As "(bf16, bf16)".
template <class Tensors, class TypeOf>
std::string type_list(const Tensors& tensors, TypeOf type_of) {
  std::vector<std::string_view> names;
  names.reserve(tensors.size());
  for (const auto& tensor : tensors) names.emplace_back(to_string(std::invoke(type_of, tensor)));
  return fmt::format("({})", joined(names));
}

std::string input_types(const Variant& variant) {
  return type_list(variant.inputs(), &PluginTensor::dtype);
}

}  // namespace

bool Profile::contains(std::size_t of_variant, std::span<const std::int64_t> sizes) const {
  const auto within = [](const SizeRange& range, std::int64_t size) {
    return range.least <= size && size <= range.most;
  };
  return of_variant == variant && std::ranges::equal(ranges, sizes, within);
}

Lineage::Lineage(Context context, std::span<const Graph> graphs) : context_(std::move(context)) {
  Access::planner(context_);
  if (graphs.empty()) reject("", "it needs a graph");
  for (const Graph& graph : graphs) {
    Variant variant(graph);
    for (const Variant& earlier : variants_) {
      if (!same_shapes(variant.inputs(), earlier.inputs()) ||
          !same_shapes(variant.outputs(), earlier.outputs())) {
        reject("", "the variants differ in the shapes of their inputs or outputs");
      }
      if (input_types(variant) == input_types(earlier)) {
        reject("", "two variants take the types {}", input_types(variant));
      }
    }
    variants_.push_back(std::move(variant));
  }
}

std::shared_ptr<Lineage> Lineage::restore(Context context, const SavedPlugin& saved) {
  std::vector<Graph> graphs(saved.graphs.size());
  std::ranges::transform(saved.graphs, graphs.begin(), Graph::from_json);
  auto lineage = std::make_shared<Lineage>(context, graphs);
  // All of them first, since a profile's sizes may have their plans in another's file. A
  // deterministic context loads none.
  if (Access::planner(context).determinism().allows_new_decisions()) {
    for (const SavedProfile& profile : saved.profiles) {
      for (const std::vector<std::byte>& plans : profile.plan_files) context.load(plans);
    }
  }
  for (const SavedProfile& saved_profile : saved.profiles) {
    Profile profile = lineage->plan(saved_profile.variant, saved_profile.ranges);
    profile.workspace_bytes = saved_profile.workspace_bytes;
    if (const std::size_t needed = profile.programs.front()->workspace_size();
        needed > profile.workspace_bytes) {
      log(LogLevel::warning,
          "a plugin was built with {} bytes of workspace and needs {} here, so it uses the "
          "context's",
          profile.workspace_bytes, needed);
    }
    lineage->add(std::move(profile));
  }
  return lineage;
}

SavedPlugin Lineage::save() const {
  SavedPlugin saved;
  for (const Variant& variant : variants_) saved.graphs.push_back(variant.graph().to_json());
  for (const ProfilePtr& profile : profiles()) {
    SavedProfile one{static_cast<std::uint32_t>(profile->variant), profile->workspace_bytes,
                     profile->ranges};
    for (const auto& program : profile->programs) one.plan_files.push_back(program->serialize());
    saved.profiles.push_back(std::move(one));
  }
  return saved;
}

std::size_t Lineage::variant_for(std::span<const Tensor> inputs) const {
  for (std::size_t index = 0; index < variants_.size(); ++index) {
    if (variants_[index].takes_types_of(inputs)) return index;
  }
  std::string known;
  for (const Variant& variant : variants_) {
    known.append(known.empty() ? "" : " or ").append(input_types(variant));
  }
  reject("", "the inputs are {}, but must be {}", type_list(inputs, &Tensor::dtype), known);
}

Profile Lineage::plan(std::size_t variant, std::vector<SizeRange> ranges) const {
  std::vector<SizeRange> at_opt = ranges;
  for (SizeRange& range : at_opt) range.least = range.most = range.opt;
  std::vector programs{shared_program(context_, variants_[variant].narrowed(ranges))};
  if (at_opt != ranges) {
    programs.push_back(shared_program(context_, variants_[variant].narrowed(at_opt)));
  }
  const std::size_t bytes =
      std::max(programs.front()->workspace_size(), programs.back()->workspace_size());
  return {variant, std::move(ranges), std::move(programs), bytes};
}

void Lineage::record(std::size_t variant, const std::vector<SizeRange>& ranges) {
  {
    const std::scoped_lock lock(mutex_);
    if (has(variant, ranges)) return;
  }
  add(plan(variant, ranges));
}

void Lineage::add(Profile profile) {
  const auto added = std::make_shared<const Profile>(std::move(profile));
  const std::scoped_lock lock(mutex_);
  if (has(added->variant, added->ranges)) return;
  if (profiles_.size() == kMostProfiles) reject("", "it takes at most {} profiles", kMostProfiles);
  profiles_.push_back(added);
  profile_count_ = profiles_.size();
}

bool Lineage::has(std::size_t variant, const std::vector<SizeRange>& ranges) const {
  return std::ranges::any_of(profiles_, [&](const ProfilePtr& profile) {
    return profile->variant == variant && profile->ranges == ranges;
  });
}

std::vector<ProfilePtr> Lineage::profiles() const {
  const std::scoped_lock lock(mutex_);
  return profiles_;
}

}  // namespace hotplan::impl
