#include "cpu/fewer_threads.hpp"

#include <utility>

namespace hotplan::cpu {
namespace {

/// A millisecond or two on one core, and a hundred times that.
constexpr double kMostCostForOne = 1 << 26;
constexpr double kMostCostForHalf = 100 * kMostCostForOne;

class HeldPlan final : public sdk::Plan {
 public:
  HeldPlan(Threads threads, std::unique_ptr<sdk::Plan> plan)
      : threads_(threads), plan_(std::move(plan)) {}

  std::uint64_t workspace_bytes() const override { return plan_->workspace_bytes(); }
  bool accepts(const sdk::Problem& problem) const override { return plan_->accepts(problem); }
  void run(const sdk::Launch& launch) const override {
    const ThreadLimit limit(threads_);
    plan_->run(launch);
  }

 private:
  Threads threads_;
  std::unique_ptr<sdk::Plan> plan_;
};

}  // namespace

const char* why_not_fewer(Threads threads, double cost) {
  const bool one = threads == Threads::one;
  if (initial_threads() < (one ? 2 : 4))
    return one ? "there is only one thread" : "is for 4 threads or more";
  // The BLAS starts its threads somewhat sooner than parallel_for does.
  if (cost < kCostOfWakingThreads / 2) return "so little work stays on one thread anyway";
  return cost > (one ? kMostCostForOne : kMostCostForHalf) ? "so much work needs more threads"
                                                           : nullptr;
}

std::unique_ptr<sdk::Plan> hold_to(Threads threads, std::unique_ptr<sdk::Plan> plan) {
  return std::make_unique<HeldPlan>(threads, std::move(plan));
}

}  // namespace hotplan::cpu
