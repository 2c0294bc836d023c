// The cudnn provider: attention, with a plan for each exact shape.
#include <hotplan/ops/attention.h>
#include <hotplan/sdk/provider.hpp>

#include <array>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "common/cuda/status.hpp"
#include "common/cuda/throwaway_capture.hpp"
#include "common/support/attention.hpp"
#include "cudnn/graph.hpp"
#include "cudnn/handles.hpp"
#include "cudnn/support.hpp"

namespace hotplan::cudnn {
namespace {

constexpr const char* kCandidate = "sdpa";

class Plan final : public sdk::Plan {
 public:
  Plan(HandlePool& handles, Graph graph) : handles_(handles), graph_(std::move(graph)) {}

  std::uint64_t workspace_bytes() const override { return graph_.workspace_bytes(); }
  bool owns_device_state() const override { return true; }

  void run(const sdk::Launch& launch) const override {
    const auto scale = static_cast<float>(launch.scalar(HOTPLAN_ATTENTION_SCALE));
    // Its kernels may look for the largest score before they scale.
    if (scale <= 0) throw sdk::Declined("it needs a scale above 0");
    execute(launch.stream(),
            {launch.buffer(HOTPLAN_ATTENTION_Q), launch.buffer(HOTPLAN_ATTENTION_K),
             launch.buffer(HOTPLAN_ATTENTION_V), launch.buffer(HOTPLAN_ATTENTION_OUT),
             launch.workspace()},
            scale);
  }

  std::vector<std::byte> serialize() const override {
    const std::scoped_lock lock(mutex_);
    return graph_.serialize();
  }

  void preload() const {
    cuda::rehearse(HOTPLAN_WORKSPACE_ALIGNMENT + workspace_bytes(),
                   [&](void* stream, void* memory) {
                     execute(stream, {memory, memory, memory, memory, memory}, 1);
                   });
  }

 private:
  void execute(void* stream, const Pointers& pointers, float scale) const {
    // cuDNN does not promise that two threads may launch one plan at once.
    const std::scoped_lock lock(mutex_);
    graph_.execute(HandlePool::Lease(handles_, stream).get(), pointers, scale);
  }

  HandlePool& handles_;
  Graph graph_;
  mutable std::mutex mutex_;
};

Platform platform_of(int device_index) {
  Platform platform{cudnnGetVersion(), 0};
  cuda::check(cudaDeviceGetAttribute(&platform.major_capability, cudaDevAttrComputeCapabilityMajor,
                                     device_index),
              "reading the GPU's properties");
  return platform;
}

std::string dotted(std::size_t version) {
  return std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100) + "." +
         std::to_string(version % 100);
}

class Provider final : public sdk::Provider {
 public:
  explicit Provider(int device_index)
      : sdk::Provider("cuDNN " + dotted(cudnnGetVersion()) + ", frontend " +
                      dotted(frontend_version())),
        platform_(platform_of(device_index)),
        handles_(HandlePool::of(device_index)) {}

  void offer(const sdk::Problem& problem, const sdk::Offers& offers) const override {
    if (const std::string reason = refusal(platform_, problem); !reason.empty()) {
      return offers.decline(kCandidate, reason);
    }
    offers.add(kCandidate, HOTPLAN_GRADE_PREFERRED, HOTPLAN_REACH_EXACT);
  }

  std::unique_ptr<sdk::Plan> build(const sdk::BuildRequest& request) const override {
    if (request.name != kCandidate) {
      throw sdk::Declined("no candidate is named " + std::string(request.name));
    }
    if (const std::string reason = refusal(platform_, request.problem); !reason.empty()) {
      throw sdk::Declined(reason);
    }
    auto plan = std::make_unique<Plan>(
        handles_, request.saved.empty() ? plan_graph(request.problem) : restore(request.saved));
    if (request.preload) plan->preload();
    return plan;
  }

 private:
  Graph plan_graph(const sdk::Problem& problem) const {
    const HandlePool::Lease handle(handles_, nullptr);
    handles_.keep_a_spare();
    return {handle.get(), translate(problem), problem.workspace_limit()};
  }

  Graph restore(std::span<const std::byte> saved) const {
    // On a capturing stream the frontend skips its warm-up, whose cudaFree waits for the whole GPU.
    const cuda::ThrowawayCapture capture;
    const HandlePool::Lease handle(handles_, capture.stream());
    return {handle.get(), saved};
  }

  Platform platform_;
  HandlePool& handles_;
};

constexpr std::array<const hotplan_op_support*, 1> kOps{&support::kAttention};

}  // namespace
}  // namespace hotplan::cudnn

const hotplan_provider* hotplan_provider_entry(std::uint32_t /*host_abi_version*/,
                                               hotplan_message* /*message*/) {
  static constexpr hotplan_provider provider =
      hotplan::sdk::make_provider<hotplan::cudnn::Provider>("cudnn", "cuda", hotplan::cudnn::kOps);
  return &provider;
}
