// Tiles that fit the second-level cache, in the workspace. Threads take blocks as they come free,
// and where there are few blocks, as in decoding, parts of a block's keys. What is summed in which
// order follows from the problem alone.
#include <algorithm>
#include <atomic>
#include <memory>
#include <string>
#include <thread>

#include "cpu/algorithms.hpp"
#include "cpu/attention/kernel.hpp"
#include "cpu/fewer_threads.hpp"
#include "cpu/threads.hpp"

namespace hotplan::cpu::attention {
namespace {

/// Keys are split until there are about this many tasks.
constexpr std::int64_t kEnoughTasks = 32;
constexpr std::int64_t kFewestKeysInPart = 512;
/// The rows of all parts of all blocks that the workspace holds.
constexpr std::int64_t kPartRows = 512;

/// Of a tile's rows and keys.
constexpr std::int64_t kUsualSide = 96;

Tiling tiling_of(const sdk::Problem& problem, std::int64_t side) {
  const auto fitted = [&](std::uint32_t slot) {
    return ceil_div(std::min<std::int64_t>(problem.size(slot), 512), kLanes) * kLanes;
  };
  return {.rows = side,
          .keys = side,
          .depth = fitted(HOTPLAN_ATTENTION_D_QK),
          .columns = fitted(HOTPLAN_ATTENTION_D_V)};
}

/// The workspace holds the parts, and then each worker's scratch.
std::int64_t floats_before(const Tiling& tiling, std::int64_t worker) {
  return Softmax::floats({kPartRows, tiling.columns}) + worker * tiling.scratch_floats();
}

std::uint64_t bytes_for(const Tiling& tiling, std::int64_t workers) {
  return sizeof(float) * static_cast<std::uint64_t>(floats_before(tiling, workers));
}

std::int64_t parts_of_each_block(const Call& call) {
  const std::int64_t blocks = call.block_count();
  const std::int64_t parts =
      std::min({ceil_div(kEnoughTasks, blocks), call.most_keys() / kFewestKeysInPart,
                kPartRows / call.block_shape().rows / blocks});
  return std::max<std::int64_t>(parts, 1);
}

Range part_of(Range keys, std::int64_t part, std::int64_t parts) {
  const std::int64_t step = ceil_div(keys.size(), parts);
  return {std::min(keys.first + part * step, keys.end),
          std::min(keys.first + (part + 1) * step, keys.end)};
}

class TiledPlan final : public sdk::Plan {
 public:
  TiledPlan(const Tiling& tiling, std::int64_t workers) : tiling_(tiling), workers_(workers) {}

  std::uint64_t workspace_bytes() const override { return bytes_for(tiling_, workers_); }
  bool accepts(const sdk::Problem& problem) const override {
    return tiling_of(problem, tiling_.rows) == tiling_ &&
           workspace_bytes() <= problem.workspace_limit();
  }

  void run(const sdk::Launch& launch) const override {
    const Call call(launch, tiling_.block());
    auto* const workspace = static_cast<float*>(launch.workspace());
    if (const std::int64_t parts = parts_of_each_block(call); parts > 1) {
      return run_in_parts(call, parts, workspace);
    }
    share_out(call.block_count(), call.cost(), workspace, [&](std::int64_t index, float* scratch) {
      const Block block = call.block(index);
      write_output(call, block, attend(call, block, tiling_, scratch));
    });
  }

 private:
  /// Calls `task(index, scratch)` for each index below `count`.
  template <class Task>
  void share_out(std::int64_t count, double cost, float* workspace, const Task& task) const {
    std::atomic<std::int64_t> next{0};
    const std::int64_t workers = std::min<std::int64_t>({workers_, count, available_threads()});
    parallel_for(workers, cost, [&](std::int64_t worker) {
      float* const scratch = workspace + floats_before(tiling_, worker);
      for (std::int64_t index = next++; index < count; index = next++) task(index, scratch);
    });
  }

  void run_in_parts(const Call& call, std::int64_t parts, float* workspace) const {
    const auto memory_of = [&](std::int64_t task) {
      return workspace + task * Softmax::floats(call.block_shape());
    };
    const std::int64_t tasks = call.block_count() * parts;
    share_out(tasks, call.cost(), workspace, [&](std::int64_t task, float* scratch) {
      Block block = call.block(task / parts);
      block.keys = part_of(block.keys, task % parts, parts);
      attend(call, block, tiling_, scratch, memory_of(task));
    });
    for (std::int64_t task = 0; task < tasks; task += parts) {
      const Block block = call.block(task / parts);
      const Softmax whole(memory_of(task), block.shape());
      for (std::int64_t part = 1; part < parts; ++part) {
        whole.merge({memory_of(task + part), block.shape()});
      }
      write_output(call, block, whole);
    }
  }

  Tiling tiling_;
  std::int64_t workers_;
};

/// Like Call::cost(), from the sizes alone.
double cost_of(const sdk::Problem& problem) {
  const auto size = [&](std::uint32_t slot) { return static_cast<double>(problem.size(slot)); };
  return size(HOTPLAN_ATTENTION_BATCH) * size(HOTPLAN_ATTENTION_HEADS) *
         (size(HOTPLAN_ATTENTION_S_Q) + kElementCost) * size(HOTPLAN_ATTENTION_S_KV) *
         (size(HOTPLAN_ATTENTION_D_QK) + size(HOTPLAN_ATTENTION_D_V));
}

template <std::int64_t Side>
sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& problem) {
  static_assert(Side % kLanes == 0 && Side <= kMostRows);
  const std::int64_t longest =
      std::max(problem.size(HOTPLAN_ATTENTION_S_Q), problem.size(HOTPLAN_ATTENTION_S_KV));
  if (Side != kUsualSide && longest <= std::min(Side, kUsualSide)) {
    return sdk::decline("the sequences fit one tile anyway");
  }
  // A variant only competes with the usual tiles, so it is not offered where they do not fit.
  const std::uint64_t bytes = bytes_for(tiling_of(problem, std::max(Side, kUsualSide)), 1);
  if (bytes <= problem.workspace_limit()) return sdk::preferred();
  return sdk::decline("needs a workspace of " + std::to_string(bytes) + " bytes");
}

template <std::int64_t Side>
std::unique_ptr<sdk::Plan> build(const Environment& /*environment*/,
                                 const sdk::BuildRequest& request) {
  const Tiling tiling = tiling_of(request.problem, Side);
  // Not available_threads(): the plan may run on a thread that gets more than this one does.
  std::int64_t workers = std::max(std::thread::hardware_concurrency(), 1U);
  while (bytes_for(tiling, workers) > request.problem.workspace_limit()) --workers;
  return std::make_unique<TiledPlan>(tiling, workers);
}

}  // namespace

constinit const Algorithm kTiled{HOTPLAN_OP_ATTENTION, "tiled", HOTPLAN_REACH_FAMILY,
                                 judge<kUsualSide>, build<kUsualSide>};
constinit const Algorithm kTiled48{HOTPLAN_OP_ATTENTION, "tiled_48", HOTPLAN_REACH_BUCKET,
                                   judge<48>, build<48>};
constinit const Algorithm kTiled192{HOTPLAN_OP_ATTENTION, "tiled_192", HOTPLAN_REACH_BUCKET,
                                    judge<192>, build<192>};
constinit const Algorithm kTiledSerial =
    on_fewer_threads<kTiled, Threads::one, cost_of>(HOTPLAN_OP_ATTENTION, "tiled_serial");
constinit const Algorithm kTiledHalf =
    on_fewer_threads<kTiled, Threads::half, cost_of>(HOTPLAN_OP_ATTENTION, "tiled_half");

}  // namespace hotplan::cpu::attention
