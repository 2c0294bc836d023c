// Runs every attention, with small tiles and no workspace.
#include <limits>

#include "common/device_table.hpp"
#include "cpu/attention/algorithms.hpp"
#include "cpu/attention/kernel.hpp"
#include "cpu/attention/ragged_schedule.hpp"
#include "cpu/attention/workers.hpp"
#include "cpu/thread_buffer.hpp"

namespace hotplan::cpu::attention {
namespace {

constexpr Tiling kTiling{.rows = 16, .keys = 48, .depth = 128, .columns = 128};

template <class Tasks>
class GeneralPlan final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }

  void run(const sdk::Launch& launch) const override {
    const Call call(launch, kTiling.block());
    const Tasks schedule(call, 0);
    using Cursor = typename Tasks::Cursor;
    share_out<Cursor>(schedule.task_count(), schedule.cost(),
                      std::numeric_limits<std::int64_t>::max(),
                      [&](std::int64_t index, std::int64_t /*worker*/, Cursor& cursor) {
                        const ThreadBuffer buffer;
                        run_block(call, schedule.task(index, cursor).block, kTiling,
                                  buffer.as<float, kTiling.scratch_floats()>());
                      });
  }
};

}  // namespace

constinit const Algorithm kGeneral{HOTPLAN_OP_ATTENTION,
                                   device_table::kGeneralCandidate,
                                   HOTPLAN_REACH_FAMILY,
                                   always_fallback,
                                   build_stateless<GeneralPlan<Schedule>>,
                                   &support::kAttentionWithSoftmaxOptions};
constinit const Algorithm kVarlenGeneral{HOTPLAN_OP_VARLEN_ATTENTION,
                                         device_table::kGeneralCandidate,
                                         HOTPLAN_REACH_FAMILY,
                                         always_fallback,
                                         build_stateless<GeneralPlan<RaggedSchedule>>,
                                         &support::kVarlenAttention};

}  // namespace hotplan::cpu::attention
