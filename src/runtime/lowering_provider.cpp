#include "runtime/lowering_provider.hpp"

#include <algorithm>

#include "common/thread_scratch.hpp"
#include "core/fail.hpp"
#include "core/op.hpp"
#include "runtime/lowered_plan.hpp"

namespace hotplan::impl {
namespace {

/// Past this many, a lowering that is estimated so much slower than the best is not offered.
constexpr std::size_t kAlwaysOffered = 4;
constexpr double kHopeless = 3;
/// Of lowerings within one another. It ends an op's lowering to itself.
constexpr int kMostDepth = 3;
/// Of a saved lowering, and not of the library: plan files ignore the entries of any other version.
constexpr const char* kLoweringVersion = "1.0.0";

using Providers = std::vector<std::shared_ptr<const Provider>>;

class LoweringProvider final : public Provider {
 public:
  LoweringProvider(const NamedDevice& device, Providers others, std::size_t user_count, int depth)
      : Provider(std::string(kLoweringProvider), kLoweringVersion),
        device_kind_(device.kind),
        device_provider_(device.provider),
        rates_(device.device->asynchronous() ? rates::kGpu : rates::kCpu),
        others_(std::move(others)) {
    if (depth < kMostDepth) {
      with_inner_ = others_;
      with_inner_.insert(
          with_inner_.begin() + static_cast<std::ptrdiff_t>(user_count),
          std::make_shared<const LoweringProvider>(device, others_, user_count, depth + 1));
    }
    std::vector<std::string> served;
    for (const auto& other : others_) {
      std::ranges::copy(other->info().ops, std::back_inserter(served));
    }
    const auto is_served = [&](std::int32_t id) {
      return std::ranges::count(served, op_with_id(id).schema().name) != 0;
    };
    std::ranges::copy_if(all_ops(), std::back_inserter(ops_), [&](const Op* op) {
      return op->lowerings() != nullptr &&
             std::ranges::all_of(op->lowerings()->step_ops(), is_served);
    });
  }

  ProviderInfo info() const override {
    ProviderInfo info{.name = name(),
                      .device_kind = device_kind_,
                      .version = version(),
                      .abi_version = HOTPLAN_ABI_VERSION};
    for (const Op* op : ops_) info.ops.emplace_back(op->schema().name);
    return info;
  }

  std::string objection(const Problem& problem) const override {
    if (std::ranges::count(ops_, problem.op) == 0) {
      return fmt::format("it has no {}", problem.schema->name);
    }
    const char* const reason = problem.op->lowerings()->objection(problem, rates_);
    return reason == nullptr ? "" : reason;
  }

  void offer(const Problem& problem, std::uint32_t /*wanted*/, Offers& offers) const override {
    const Lowerings& lowerings = *problem.op->lowerings();
    std::vector<Candidate> found;
    const ThreadScratch<Lowering> scratch;
    Lowering& lowering = *scratch;
    for (int which = 0; which < std::ssize(lowerings.names()); ++which) {
      const std::string candidate(lowerings.names()[which]);
      if (std::string refusal = lower({&lowerings, which, &rates_}, problem, lowering);
          !refusal.empty()) {
        offers.refusals.push_back({name(), candidate, std::move(refusal)});
      } else {
        found.push_back({.provider = name(),
                         .name = candidate,
                         .grade = lowering.grade,
                         .reach = Reach::bucket,
                         .estimate = lowering.seconds});
      }
    }
    std::ranges::stable_sort(found, {}, &Candidate::estimate);
    for (std::size_t place = 0; place < found.size(); ++place) {
      if (place < kAlwaysOffered || found[place].estimate <= kHopeless * found[0].estimate ||
          !problem.use.candidate().empty()) {
        offers.candidates.push_back(found[place]);
      } else {
        offers.refusals.push_back({name(), found[place].name, "others are estimated far faster"});
      }
    }
  }

  PlanPtr build(const Problem& problem, const Candidate& candidate, bool preload,
                std::span<const std::byte> saved) const override {
    const std::span<const std::string_view> names = problem.op->lowerings()->names();
    const auto named = std::ranges::find(names, candidate.name);
    if (named == names.end()) {
      fail(ErrorCode::unsupported, "", "no candidate is named {}", candidate.name);
    }
    const LoweringChoice choice{problem.op->lowerings(), static_cast<int>(named - names.begin()),
                                &rates_};
    auto lowering = std::make_unique<Lowering>();
    if (const std::string refusal = lower(choice, problem, *lowering); !refusal.empty()) {
      throw Error(ErrorCode::unsupported, refusal);
    }
    const std::vector<SavedChild> saved_children = read_children(saved);
    if (!saved.empty() && std::ssize(saved_children) != lowering->size()) {
      fail(ErrorCode::unsupported, "", "it was saved with other steps");
    }
    std::vector<Child> children;
    for (int step = 0; step < lowering->size(); ++step) {
      Problem& part = lowering->problem(step);
      const StepFreedom freedom = lowering->freedom(step);
      if (problem.workspace_limit != unbounded) {
        part.workspace_limit = problem.workspace_limit - lowering->temporary_bytes();
      }
      children.push_back(saved.empty()
                             ? build_child(part, freedom, preload)
                             : restore_child(part, freedom, saved_children[step], preload));
      if (lowering->changes_input_before(step, problem)) {
        children.back().stand_in = build_stand_in(part, preload);
      }
    }
    return make_lowered_plan(candidate, choice, std::move(lowering), std::move(children));
  }

 private:
  /// Returns the refusal, if any.
  static std::string lower(LoweringChoice choice, const Problem& problem, Lowering& lowering) {
    if (const char* const refusal = choice.lower(problem, lowering)) return refusal;
    const std::uint64_t limit = problem.abi().workspace_limit;
    if (lowering.temporary_bytes() <= limit) return {};
    return fmt::format("it needs {} bytes of workspace, but the limit leaves {}",
                       lowering.temporary_bytes(), limit);
  }

  const Providers& providers_for(StepFreedom freedom) const {
    return freedom.lowering && !with_inner_.empty() ? with_inner_ : others_;
  }

  /// A failure that may pass is thrown, so that a slower step is not kept for good.
  Child build_child(const Problem& part, StepFreedom freedom, bool preload) const {
    const Providers& providers = providers_for(freedom);
    Offers offers;
    for (const auto& other : providers) {
      if (other->objection(part).empty()) other->offer(part, 1, offers);
    }
    if (const auto failed = std::ranges::find_if(offers.refusals, &Refusal::failure);
        failed != offers.refusals.end()) {
      fail(failed->code, failed->provider, "{}", failed->reason);
    }
    rank(offers.candidates);
    for (const Candidate& candidate : offers.candidates) {
      if (candidate.grade == Grade::fallback && !freedom.general_path) break;
      const Provider& provider =
          **std::ranges::find(providers, candidate.provider, &Provider::name);
      try {
        return {provider.build(part, candidate, preload, {}), provider.version()};
      } catch (const Error& error) {
        if (error.code() != ErrorCode::unsupported) throw;
      }
    }
    fail(ErrorCode::unsupported, "", "only the general path runs its {}", part.schema->name);
  }

  Child restore_child(const Problem& part, StepFreedom freedom, const SavedChild& saved,
                      bool preload) const {
    const Providers& providers = providers_for(freedom);
    const auto provider = std::ranges::find(providers, saved.candidate.provider, &Provider::name);
    if (provider == providers.end() || (*provider)->version() != saved.provider_version ||
        !(*provider)->objection(part).empty()) {
      fail(ErrorCode::unsupported, "", "the provider of its {} has changed", part.schema->name);
    }
    return {(*provider)->build(part, saved.candidate, preload, saved.plan), saved.provider_version};
  }

  PlanPtr build_stand_in(const Problem& part, bool preload) const {
    const Provider& provider = **std::ranges::find(others_, device_provider_, &Provider::name);
    if (PlanPtr plan = provider.build_general(part, preload)) return plan;
    fail(ErrorCode::unsupported, "", "no general path could finish its {} in place",
         part.schema->name);
  }

  std::string device_kind_;
  std::string device_provider_;
  const rates::Rates& rates_;
  Providers others_;
  Providers with_inner_;  ///< Those, and the provider of the lowerings one level further in.
  std::vector<const Op*> ops_;
};

}  // namespace

std::shared_ptr<const Provider> make_lowering_provider(const NamedDevice& device, Providers others,
                                                       std::size_t user_count) {
  return std::make_shared<const LoweringProvider>(device, std::move(others), user_count, 1);
}

}  // namespace hotplan::impl
