// Launches a plan with the right workspace, and keeps alive what the launch needs.
#pragma once

#include <hotplan/options.hpp>

#include <cstdint>
#include <memory>

#include "runtime/captures.hpp"
#include "runtime/streams.hpp"
#include "runtime/worker.hpp"

namespace hotplan::impl {

/// What a plan can use of a caller's workspace.
struct Room {
  explicit Room(const Workspace& workspace);

  bool fits(const Plan& plan) const { return plan.workspace_bytes() <= bytes; }

  void* aligned = nullptr;
  std::uint64_t bytes = unbounded;
  /// Within a batch: what keeps its plans alive, and whether that is a captured graph.
  Keepalive* keeper = nullptr;
  bool captured = false;
};

class Launcher {
 public:
  explicit Launcher(Device& device);
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher();

  /// Inside a DeviceScope. The plan fits the room.
  void launch(const PlanPtr& plan, const Launch& launch, const Room& room);
  /// Lends `bytes` of the context's workspace to several launches, which all take the room given.
  void batch(void* stream, std::uint64_t bytes, const std::function<void(const Room&)>& launches);
  /// Allocates now, so that the stream's first launch need not.
  void reserve(void* stream, std::uint64_t bytes);
  void free_idle_workspace();
  std::uint64_t workspace_bytes() const { return *meter_; }
  Worker& worker() const { return *worker_; }

 private:
  void use_lane(std::uint64_t capture, void* stream, std::uint64_t bytes, const LaneUser& user);
  bool tidy();

  Device& device_;
  bool asynchronous_;
  ScratchMeter meter_;
  Streams streams_;
  Captures captures_;
  std::shared_ptr<Worker> worker_;
};

}  // namespace hotplan::impl
