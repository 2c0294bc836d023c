#include <hotplan/conformance.hpp>

#include <algorithm>
#include <cstring>

#include "api/access.hpp"
#include "api/sample_call.hpp"
#include "core/line.hpp"

namespace hotplan {
namespace impl {
namespace {

using Report = std::function<void(const ConformanceResult&)>;

/// Exactly as large as was asked for, full of NaN, and watched at both ends.
class GuardedWorkspace {
 public:
  GuardedWorkspace(Device& device, std::uint64_t bytes)
      : bytes_(static_cast<std::int64_t>(bytes)), memory_(device, bytes_) {
    memory_.place({0, bytes_}, 0);
    memory_.poison_window();
    memory_.upload_window(nullptr);
  }

  Workspace get() const { return {memory_.device_origin(), static_cast<std::size_t>(bytes_)}; }

  bool intact() const {
    const HostBytes after = memory_.download_window(nullptr);
    std::memset(after.data() + memory_.offset_in_window(), 0xFF, bytes_);
    return std::ranges::equal(after.span(), memory_.window());
  }

 private:
  std::int64_t bytes_;
  MirroredBuffer memory_;
};

class Trial {
 public:
  Trial(Planner& planner, const Envelope& envelope)
      : planner_(planner),
        envelope_(envelope),
        sample_(planner.providers().named_device(), envelope.largest(), 1, Placement::as_promised) {
  }

  /// Prepares the envelope with `use`, and runs one of its problems.
  ConformanceResult run(const Problem& problem, const std::string& use) {
    ConformanceResult result{.line = to_line(problem), .candidate = use};
    try {
      result.detail = failure_of(problem, use);
      result.outcome = result.detail.empty() ? Outcome::passed : Outcome::failed;
    } catch (const Error& error) {
      result.detail = error.what();
      result.outcome = error.code() == ErrorCode::unsupported ? Outcome::declined : Outcome::failed;
    }
    return result;
  }

 private:
  std::string failure_of(const Problem& problem, const std::string& use) {
    Device& device = planner_.providers().device();
    const DeviceScope scope(device, "hotplan conformance");
    detail::PackedCallOptions options = detail::pack(CallOptions{.use = use});
    preparation_ = planner_.prepare(envelope_, options);
    const GuardedWorkspace workspace(device, preparation_->aligned_workspace_bytes);
    // With no prepared plan for this problem, the one that it gets may need more.
    if (envelope_.fixed()) options.workspace = workspace.get();
    sample_.select(problem);
    const CheckResult check =
        sample_.check([&] { call_on_sample(planner_, sample_, options); }, options);
    if (!check.failure.empty() || workspace.intact()) return check.failure;
    return "something was written outside the workspace";
  }

  Planner& planner_;
  const Envelope& envelope_;
  SampleData sample_;
  std::shared_ptr<const Preparation> preparation_;
};

void check_every_candidate(Planner& planner, const Envelope& envelope, const std::string& provider,
                           const Report& report) {
  const Problem problem = envelope.largest();
  Trial trial(planner, envelope);
  if (problem.empty()) return report(trial.run(problem, provider));
  for (const CandidateInfo& info :
       planner.explain(problem, detail::pack(CallOptions{.cache = false, .use = provider}))) {
    const std::string use = info.name.empty() ? provider : provider + '/' + info.name;
    report(info.refusal.empty()
               ? trial.run(problem, use)
               : ConformanceResult{to_line(problem), use, Outcome::declined, info.refusal});
  }
}

void check_several_sizes(Planner& planner, const Envelope& envelope, const std::string& provider,
                         const Report& report) {
  constexpr std::uint64_t kDraws = 10;
  Trial trial(planner, envelope);
  report(trial.run(envelope.largest(), provider));
  report(trial.run(envelope.smallest(), provider));
  for (std::uint64_t seed = 0; seed < kDraws; ++seed) {
    report(trial.run(envelope.draw(seed), provider));
  }
}

/// For a provider that is offered no runtime scalars: each gets the value that the sample would
/// have passed.
void make_scalars_constant(Envelope& envelope) {
  const Problem largest = envelope.largest();
  const Scalars values = largest.op->reference().sample_scalars(largest);
  for (int slot = 0; slot < largest.schema->scalar_count(); ++slot) {
    if (largest.is_constant(slot) || !has_slot(largest.used_scalars(), slot)) continue;
    envelope.base.constants[slot] = values[slot];
    envelope.base.constant_slots |= HOTPLAN_SLOT(slot);
  }
}

}  // namespace
}  // namespace impl

std::vector<std::string> conformance_cases(std::string_view op) {
  if (!op.empty()) return impl::op_named(op).reference().conformance_cases();
  std::vector<std::string> lines;
  for (const impl::Op* each : impl::all_ops()) {
    std::ranges::move(each->reference().conformance_cases(), std::back_inserter(lines));
  }
  return lines;
}

void check_conformance(Context& context, std::string_view provider, std::string_view line,
                       const std::function<void(const ConformanceResult&)>& report) {
  // Gathered first, so that what `report` throws is not taken for a failure of the library's.
  std::vector<ConformanceResult> results;
  impl::as_errors([&] {
    impl::Planner& planner = impl::Access::planner(context);
    const ProviderInfo info = planner.providers().named(provider).info();
    impl::Envelope envelope = impl::parse_envelope(line);
    if (info.abi_version < HOTPLAN_ABI_RUNTIME_SCALARS) impl::make_scalars_constant(envelope);
    const auto check = envelope.fixed() ? impl::check_every_candidate : impl::check_several_sizes;
    check(planner, envelope, info.name, [&](const auto& result) { results.push_back(result); });
  });
  std::ranges::for_each(results, report);
}

}  // namespace hotplan
