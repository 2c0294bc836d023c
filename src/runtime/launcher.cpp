#include "runtime/launcher.hpp"

#include <chrono>

namespace hotplan::impl {
namespace {

/// Long enough that a server between requests keeps its workspace.
constexpr std::chrono::seconds kIdle{5};

}  // namespace

Room::Room(const Workspace& workspace) {
  if (!workspace.given()) return;
  aligned = workspace.data();
  bytes = workspace.bytes();
  // Only planning gets a null one, and there it counts as aligned, as an operand does.
  if (aligned == nullptr) return;
  std::size_t space = bytes;
  bytes = std::align(HOTPLAN_WORKSPACE_ALIGNMENT, 1, aligned, space) == nullptr ? 0 : space;
}

Launcher::Launcher(Device& device)
    : device_(device),
      asynchronous_(device.asynchronous()),
      meter_(std::make_shared<ScratchMeter::element_type>(0)),
      streams_(device, meter_, [this] { worker_->start_chore(); }),
      captures_(device, meter_),
      worker_(Worker::make([this] { return tidy(); })) {}

Launcher::~Launcher() {
  worker_->stop();
  bury_released_holds();
}

void Launcher::launch(const PlanPtr& plan, const Launch& launch, const Room& room) {
  const bool needs_workspace = plan->workspace_bytes() != 0;
  void* const workspace = needs_workspace ? room.aligned : nullptr;
  if (room.keeper != nullptr) {
    if (room.captured || (asynchronous_ && plan->owns_device_state())) room.keeper->add(plan);
    plan->run(launch, workspace);
    return;
  }
  const std::uint64_t capture = asynchronous_ ? device_.capture_id(launch.stream) : 0;
  const bool keeps_plan = capture != 0 || (asynchronous_ && plan->owns_device_state());
  const std::uint64_t borrowed = workspace == nullptr ? plan->workspace_bytes() : 0;
  if (!keeps_plan && borrowed == 0) return plan->run(launch, workspace);
  const auto run = [&](void* memory, Keepalive& keeper) {
    if (keeps_plan) keeper.add(plan);
    plan->run(launch, borrowed == 0 ? workspace : memory);
  };
  use_lane(capture, launch.stream, borrowed, std::cref(run));
}

void Launcher::use_lane(std::uint64_t capture, void* stream, std::uint64_t bytes,
                        const LaneUser& user) {
  if (capture == 0) return streams_.use(stream, bytes, user);
  worker_->start_chore();
  captures_.use(capture, stream, bytes, user);
}

void Launcher::batch(void* stream, std::uint64_t bytes,
                     const std::function<void(const Room&)>& launches) {
  const std::uint64_t capture = asynchronous_ ? device_.capture_id(stream) : 0;
  const auto in_lane = [&](void* memory, Keepalive& keeper) {
    Room room(Workspace(memory, bytes));
    room.keeper = &keeper;
    room.captured = capture != 0;
    launches(room);
  };
  use_lane(capture, stream, bytes, std::cref(in_lane));
}

void Launcher::reserve(void* stream, std::uint64_t bytes) {
  if (bytes == 0 || !asynchronous_ || device_.capture_id(stream) != 0) return;
  streams_.reserve(stream, bytes);
}

void Launcher::free_idle_workspace() {
  bury_released_holds();
  streams_.reclaim(Streams::Clock::duration::zero());
}

bool Launcher::tidy() {
  bury_released_holds();
  const bool lanes_left = streams_.reclaim(kIdle);
  return captures_.any_alive() || lanes_left;
}

}  // namespace hotplan::impl
