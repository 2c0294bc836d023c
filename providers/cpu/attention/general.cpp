// Runs every attention without workspace, in small tiles.
#include "common/device_table.hpp"
#include "cpu/attention/algorithms.hpp"
#include "cpu/attention/kernel.hpp"
#include "cpu/thread_buffer.hpp"
#include "cpu/threads.hpp"

namespace hotplan::cpu::attention {
namespace {

constexpr Tiling kTiling{.rows = 16, .keys = 48, .depth = 128, .columns = 128};

class GeneralPlan final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }

  void run(const sdk::Launch& launch) const override {
    const Call call(launch, kTiling.block());
    parallel_for(call.block_count(), call.cost(), [&](std::int64_t index) {
      const ThreadBuffer buffer;
      run_block(call, call.block(index), kTiling, buffer.as<float, kTiling.scratch_floats()>());
    });
  }
};

}  // namespace

constinit const Algorithm kGeneral{HOTPLAN_OP_ATTENTION,         device_table::kGeneralCandidate,
                                   HOTPLAN_REACH_FAMILY,         always_fallback,
                                   build_stateless<GeneralPlan>, &support::kAttention};

}  // namespace hotplan::cpu::attention
