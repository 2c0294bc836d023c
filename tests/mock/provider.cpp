// The scripted providers. They report every promise to a provider that hotplan breaks.
#include <hotplan/ops/copy.h>
#include <hotplan/ops/gemm.h>
#include <hotplan/sdk/provider.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "mock/driver.hpp"
#include "mock/operation.hpp"
#include "mock/script.hpp"

namespace hotplan::mock {
namespace {

/// The device index of a provider for the CPU.
constexpr int kHost = -1;

struct Site {
  void check(const char* action) const {
    if (device != kHost) require_scope(device, action);
  }

  Script& script;
  int device;
};

bool aligned(const void* address, std::uintptr_t alignment) {
  return reinterpret_cast<std::uintptr_t>(address) % alignment == 0;
}

class Plan final : public sdk::Plan {
 public:
  Plan(Site site, Candidate candidate, const Problem& problem)
      : site_(site),
        candidate_(std::make_shared<const Candidate>(std::move(candidate))),
        planned_(problem),
        workspace_bytes_(candidate_->workspace ? candidate_->workspace(problem) : 0) {
    site_.script.note([](Record& record) { ++record.live_plans; });
  }
  ~Plan() override {
    site_.check("destroy");
    site_.script.note([](Record& record) { --record.live_plans; });
  }

  std::uint64_t workspace_bytes() const override { return workspace_bytes_; }
  bool owns_device_state() const override { return candidate_->owns_device_state; }

  std::vector<std::byte> serialize() const override {
    site_.check("serialize");
    const auto bytes = std::as_bytes(std::span(candidate_->saved_form));
    return {bytes.begin(), bytes.end()};
  }

  bool accepts(const sdk::Problem& raw) const override {
    site_.check("accepts");
    return candidate_->silent || takes(Problem(raw.raw()));
  }

  void run(const sdk::Launch& launch) const override {
    site_.check("run");
    if (candidate_->silent) return;
    if (candidate_->flaw == Flaw::launch_fails) throw std::runtime_error("the launch was refused");
    if (candidate_->flaw == Flaw::launch_declines) throw sdk::Declined("not this alpha");
    const hotplan_problem& raw = launch.problem().raw();
    Arguments arguments{Problem(raw), {}, {}};
    for (std::uint32_t slot = 0; slot < raw.operand_count; ++slot) {
      arguments.buffers.push_back(launch.buffer(slot));
    }
    for (std::uint32_t slot = 0; slot < raw.scalar_count; ++slot) {
      arguments.scalars.push_back(launch.scalar(slot));
    }
    check_promises(arguments, launch.workspace());
    site_.script.note([&](Record& record) {
      record.runs.push_back(
          {candidate_->name, planned_, arguments.problem, launch.workspace(), launch.stream()});
    });
    enqueue(arguments, launch);
  }

 private:
  bool takes(const Problem& problem) const {
    const Candidate& it = *candidate_;
    return (!it.takes || it.takes(problem)) && (!it.accepts || it.accepts(problem)) &&
           (!it.workspace || it.workspace(problem) <= workspace_bytes_);
  }

  void check_promises(const Arguments& arguments, const void* workspace) const {
    const auto report = [&](const std::string& what) { violate(candidate_->name + ' ' + what); };
    const Problem& problem = arguments.problem;
    for (std::size_t slot = 0; slot < problem.operands.size(); ++slot) {
      const void* const buffer = arguments.buffers[slot];
      if (buffer != nullptr && !aligned(buffer, problem.operands[slot].alignment)) {
        report("got a pointer less aligned than its problem says");
      }
    }
    if (workspace_bytes_ > 0 &&
        (workspace == nullptr || !aligned(workspace, HOTPLAN_WORKSPACE_ALIGNMENT))) {
      report("got no aligned workspace");
    }
    if (candidate_->name == device_table::kGeneralCandidate ||
        candidate_->name == device_table::kDispatchCandidate ||
        out_of_reach(planned_, problem, HOTPLAN_REACH_EXACT).empty()) {
      return;
    }
    const std::string why =
        out_of_reach(planned_, problem, static_cast<std::int32_t>(candidate_->reach));
    if (!why.empty()) report("ran a problem " + why);
    if (!takes(problem)) report("ran a problem that it refuses");
    if (candidate_->grade == Grade::fallback) report("covered, though it is a fallback");
  }

  /// With workspace, a launch is two kernels: the first signs it, the second reads the signature.
  void enqueue(const Arguments& arguments, const sdk::Launch& launch) const {
    std::vector<Need> needs;
    if (candidate_->owns_device_state) needs.push_back({"plan", lifetime_});
    auto* const workspace = static_cast<unsigned char*>(launch.workspace());
    const std::uint64_t bytes = workspace_bytes_;
    // Never 0xFF, which is the poison that the conformance suite looks for.
    const auto signature = static_cast<unsigned char>(Locked()->next_id++ % 127);
    if (bytes > 0) {
      if (site_.device != kHost) needs.push_back({"workspace", lifetime_of(workspace)});
      const std::uint64_t written =
          bytes + (candidate_->flaw == Flaw::writes_past_workspace ? 1 : 0);
      submit(launch.stream(), {[=] { std::memset(workspace, signature, written); }, needs});
      std::this_thread::yield();  // Gives another thread its chance to get in between.
    }
    const auto compute = [=, candidate = candidate_] {
      if (bytes > 0 && (workspace[0] != signature || workspace[bytes - 1] != workspace[0])) {
        violate("two launches shared a workspace");
      }
      compute_gemm(arguments, *candidate);
    };
    submit(launch.stream(),
           {compute, needs, candidate_->microseconds ? candidate_->microseconds() : 1});
  }

  /// Expired unless all of the workspace is memory of this device.
  std::weak_ptr<const void> lifetime_of(const unsigned char* workspace) const {
    const Locked driver;
    const Block* const block = driver->block_of(workspace);
    const bool whole = block != nullptr && block->device == site_.device &&
                       block == driver->block_of(workspace + workspace_bytes_ - 1);
    return whole ? block->memory : nullptr;
  }

  void submit(void* stream, Kernel kernel) const {
    if (site_.device == kHost) return kernel.body();
    Locked()->queue_of(stream)->push(std::move(kernel));
  }

  Site site_;
  std::shared_ptr<const Candidate> candidate_;
  Problem planned_;
  std::uint64_t workspace_bytes_;
  std::shared_ptr<const void> lifetime_ = std::make_shared<const bool>();
};

class Provider : public sdk::Provider {
 public:
  explicit Provider(Site site) : sdk::Provider(site.script.version()), site_(site) {
    site_.check("open");
    site_.script.note([](Record& record) { ++record.live_instances; });
  }
  ~Provider() override {
    site_.check("close");
    site_.script.note([](Record& record) {
      if (--record.live_instances == 0 && record.live_plans != 0) violate("closed before destroy");
    });
  }

  void offer(const sdk::Problem& raw, const sdk::Offers& offers) const override {
    site_.check("offer");
    site_.script.note([](Record& record) { ++record.queries; });
    const Problem problem(raw.raw());
    for (const Candidate& one : candidates()) {
      if (one.name == device_table::kDispatchCandidate) continue;
      if (one.takes && !one.takes(problem)) {
        offers.decline(one.name, "the script rules it out");
      } else {
        offers.add(one.name, static_cast<std::int32_t>(one.grade),
                   static_cast<std::int32_t>(one.reach), {}, 0,
                   one.slow_to_load ? HOTPLAN_CANDIDATE_SLOW_TO_LOAD : 0);
      }
    }
  }

  std::unique_ptr<sdk::Plan> build(const sdk::BuildRequest& request) const override {
    site_.check("build");
    const Problem problem(request.problem.raw());
    const std::vector<Candidate> all = candidates();
    const auto chosen = std::ranges::find(all, request.name, &Candidate::name);
    if (chosen == all.end()) throw sdk::Declined("no candidate has that name");
    if (chosen->on_build) chosen->on_build(problem);
    const bool saved = !request.saved.empty();
    if (saved && !std::ranges::equal(request.saved, std::as_bytes(std::span(chosen->saved_form)))) {
      throw std::runtime_error("the saved form does not load");
    }
    site_.script.note([&](Record& record) {
      record.builds.push_back({chosen->name, problem, site_.device, request.preload,
                               std::this_thread::get_id(), saved});
    });
    return std::make_unique<Plan>(site_, *chosen, problem);
  }

 private:
  std::vector<Candidate> candidates() const {
    std::vector<Candidate> all = site_.script.candidates();
    if (&site_.script == &script()) {
      all.push_back({device_table::kGeneralCandidate, Grade::fallback, Reach::family});
    }
    return all;
  }

  Site site_;
};

template <Script& (*kScript)()>
struct Scripted : Provider {
  explicit Scripted(int device) : Provider({kScript(), kScript == host_script ? kHost : device}) {}
};

struct Unopenable : Provider {
  explicit Unopenable(int /*device*/) : Provider({host_script(), kHost}) {
    throw std::runtime_error("the licence has expired");
  }
};

constexpr std::uint32_t kScalars = sdk::first_slots(HOTPLAN_GEMM_BETA + 1);
constexpr hotplan_op_support kGemm =
    sdk::op_support(HOTPLAN_OP_GEMM, sdk::first_slots(HOTPLAN_GEMM_OUT + 1),
                    sdk::first_slots(HOTPLAN_GEMM_TF32 + 1), kScalars);
constexpr hotplan_op_support kPlainGemm = sdk::op_support(
    HOTPLAN_OP_GEMM, kGemm.operand_slots & ~HOTPLAN_SLOT(HOTPLAN_GEMM_BIAS), 0, kScalars);
/// With it a device gets the lowerings. It knows no operand, so it is never offered a copy.
constexpr hotplan_op_support kCopy = sdk::op_support(HOTPLAN_OP_COPY, 0, 0, 0);
constexpr std::array kCopyOps{&kCopy};
constexpr std::array kOps{&kGemm};
constexpr std::array kPlainOps{&kPlainGemm};

std::map<std::string, hotplan_provider> make_tables() {
  using Host = Scripted<host_script>;
  std::map<std::string, hotplan_provider> tables;
  for (const hotplan_provider& table : {
           sdk::make_provider<Scripted<script>>("mock", "mock", kOps),
           sdk::make_provider<Scripted<rival_script>>("rival", "mock", kOps),
           sdk::make_provider<Scripted<rival_script>>("copier", "mock", kCopyOps),
           sdk::make_provider<Host>("host", "cpu", kOps),
           sdk::make_provider<Host>("few_slots", "cpu", kPlainOps),
           sdk::make_provider<Host>("short_table", "cpu", kOps),
           sdk::make_provider<Unopenable>("failing_open", "cpu", kOps),
       }) {
    tables[table.name] = table;
  }
  tables["mock"].reserved = &devices();
  tables["short_table"].struct_size = HOTPLAN_STRUCT_SIZE(hotplan_provider, ops);
  return tables;
}

}  // namespace

const hotplan_provider* provider_table(const char* variant, hotplan_message* message) {
  static const auto& tables = *new auto(make_tables());
  if (const auto found = tables.find(variant); found != tables.end()) return &found->second;
  sdk::set_message(message, "this machine lacks what it needs");
  return nullptr;
}

}  // namespace hotplan::mock
