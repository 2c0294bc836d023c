#include "runtime/lowered_plan.hpp"

#include <algorithm>

#include "common/thread_scratch.hpp"
#include "core/bytes.hpp"
#include "core/fail.hpp"
#include "core/line.hpp"

namespace hotplan::impl {
namespace {

std::uint64_t workspace_of(const Lowering& lowering, const std::vector<Child>& children) {
  std::uint64_t most = 0;
  for (const Child& child : children) most = std::max(most, child.plan->workspace_bytes());
  return lowering.temporary_bytes() + most;
}

bool has_device_state(const Child& child) {
  return child.plan->owns_device_state() || (child.stand_in && child.stand_in->owns_device_state());
}

/// The steps of one bucket's problems can differ in family, as a merged index changes alignment.
/// The plans of "cpu" fix nothing of a layout when they are built, and check it in accepts().
bool takes_any_family(const Plan& plan) { return plan.candidate().provider == "cpu"; }

void run_child(const Child& child, Launch launch, void* workspace) {
  try {
    child.plan->run(launch, child.plan->workspace_bytes() == 0 ? nullptr : workspace);
  } catch (const LaunchDeclined&) {
    if (!child.stand_in) throw;
    launch.as_built = false;
    child.stand_in->run(launch, nullptr);
  }
}

class LoweredPlan final : public Plan {
 public:
  LoweredPlan(const Candidate& candidate, LoweringChoice choice,
              std::unique_ptr<const Lowering> lowering, std::vector<Child> children)
      : Plan(candidate, workspace_of(*lowering, children),
             std::ranges::any_of(children, has_device_state)),
        choice_(choice),
        built_(std::move(lowering)),
        children_(std::move(children)) {
    for (int step = 0; step < built_->size(); ++step) {
      families_.emplace_back(Key::family(built_->problem(step)).view());
    }
  }

  std::optional<Grade> grade_for(const Problem& problem) const override {
    const ThreadScratch<Lowering> lowering;
    if (!lower_alike(problem, *lowering)) return std::nullopt;
    for (int step = 0; step < lowering->size(); ++step) {
      const Problem& part = lowering->problem(step);
      const Plan& plan = *children_[step].plan;
      if (!(takes_any_family(plan) || Key::family(part).view() == families_[step].view()) ||
          !(plan.accepts(part) || part == built_->problem(step))) {
        return std::nullopt;
      }
    }
    return grade();
  }

  void run(const Launch& launch, void* workspace) const override {
    if (launch.as_built) return run(*built_, launch, static_cast<std::byte*>(workspace));
    const ThreadScratch<Lowering> lowering;
    if (!lower_alike(launch.problem, *lowering)) {
      fail(ErrorCode::provider_failure, to_line(launch.problem), "{} does not accept this",
           candidate().full_name());
    }
    run(*lowering, launch, static_cast<std::byte*>(workspace));
  }

  std::vector<std::byte> serialize() const override {
    Writer out;
    for (const auto& [plan, version, stand_in] : children_) {
      const Candidate& child = plan->candidate();
      out.put(child.provider);
      out.put(child.name);
      out.put(static_cast<std::uint8_t>(child.reach));
      out.put(child.data);
      out.put(version);
      out.put(plan->serialize());
    }
    return out.take();
  }

 private:
  bool lower_alike(const Problem& problem, Lowering& lowering) const {
    if (choice_.lower(problem, lowering) != nullptr || lowering.size() != built_->size() ||
        lowering.temporary_bytes() > built_->temporary_bytes()) {
      return false;
    }
    for (int step = 0; step < lowering.size(); ++step) {
      lowering.problem(step).workspace_limit = built_->problem(step).workspace_limit;
    }
    return true;
  }

  void run(const Lowering& lowering, const Launch& launch, std::byte* workspace) const {
    run_steps(
        lowering.steps(), {launch.buffers, launch.scalars, workspace},
        [&](std::size_t step, const Problem& part, const Buffers& buffers, const Scalars& scalars) {
          run_child(children_[step], {part, buffers, scalars, launch.stream, launch.as_built},
                    workspace + built_->temporary_bytes());
        });
  }

  LoweringChoice choice_;
  std::unique_ptr<const Lowering> built_;
  std::vector<Child> children_;
  std::vector<StoredKey> families_;
};

}  // namespace

const char* LoweringChoice::lower(const Problem& problem, Lowering& lowering) const {
  lowering.clear();
  const char* const objection = lowerings->objection(problem, *device);
  return objection != nullptr ? objection : lowerings->lower(which, problem, *device, lowering);
}

std::vector<SavedChild> read_children(std::span<const std::byte> saved) {
  std::vector<SavedChild> children;
  Reader in(saved);
  while (!in.rest().empty()) {
    SavedChild& child = children.emplace_back();
    child.candidate.provider = in.text();
    child.candidate.name = in.text();
    const auto reach = in.get<std::uint8_t>();
    child.candidate.data = in.blob();
    child.provider_version = in.text();
    child.plan = in.blob();
    if (!in.good() || reach > HOTPLAN_REACH_FAMILY || children.size() > Lowering::kMaxSteps) {
      fail(ErrorCode::unsupported, "", "its saved steps are damaged");
    }
    child.candidate.reach = static_cast<Reach>(reach);
  }
  return children;
}

PlanPtr make_lowered_plan(const Candidate& candidate, LoweringChoice choice,
                          std::unique_ptr<const Lowering> lowering, std::vector<Child> children) {
  return std::make_shared<const LoweredPlan>(candidate, choice, std::move(lowering),
                                             std::move(children));
}

}  // namespace hotplan::impl
