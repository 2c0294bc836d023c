// How a test tells a mock provider what to offer, and learns what it was asked.
#pragma once

#include <hotplan/reports.hpp>

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "mock/problem.hpp"

namespace hotplan::mock {

enum class Flaw : std::uint8_t {
  none,
  wrong_value,
  element_unwritten,
  writes_past_output,
  writes_past_workspace,
  reads_unused_input,
  launch_fails,
  launch_declines,
};

/// Computes f32. A launch of another type goes through all the motions but writes no output, so
/// that a test of planning can use any sizes.
struct Candidate {
  std::string name;
  Grade grade = Grade::preferred;
  Reach reach = Reach::exact;
  /// Whether it is offered for a problem, and whether its plans accept one. Always, if empty.
  std::function<bool(const Problem&)> takes{};
  /// Narrows what its plans accept.
  std::function<bool(const Problem&)> accepts{};
  std::function<std::uint64_t(const Problem&)> workspace{};
  bool owns_device_state = false;
  /// Runs at the start of each build. It may block, or throw as a provider would.
  std::function<void(const Problem&)> on_build{};
  bool sums_backwards = false;
  Flaw flaw = Flaw::none;
  /// Its launches do, record and allocate nothing.
  bool silent = false;
  /// What the device's timers show for its next launch. 1, if empty.
  std::function<double()> microseconds{};
  /// What its plans serialize to. A build fails if it is handed anything else.
  std::string saved_form{};
  bool slow_to_load = false;
};

struct Build {
  std::string candidate;
  Problem problem;
  int device;
  bool preload;
  std::thread::id thread;
  bool from_saved_form;
};

struct Run {
  std::string candidate;
  Problem planned;
  Problem problem;
  void* workspace;
  void* stream;
};

struct Record {
  int queries = 0;
  std::vector<Build> builds{};  ///< Those that succeeded.
  std::vector<Run> runs{};
  int live_plans = 0;
  int live_instances = 0;
};

class Script {
 public:
  /// Best first. Plans that are built already stay as they are.
  void offer(std::vector<Candidate> candidates);
  std::vector<Candidate> candidates() const;
  /// For the contexts that are opened from now on.
  void set_version(std::string version);
  std::string version() const;
  /// Offers nothing as version 1.0, and forgets the record.
  void reset();

  Record record() const;
  /// Throws if there was none.
  Run last_run() const;
  void note(const std::function<void(Record&)>& change);

 private:
  mutable std::mutex mutex_;
  std::vector<Candidate> candidates_;
  std::string version_ = "1.0";
  Record record_;
};

/// The provider "mock", which brings the device kind "mock". Its last candidate is "general".
Script& script();
/// The provider "rival", for the same devices.
Script& rival_script();
/// The provider "host", for the CPU, and the faulty providers.
Script& host_script();

}  // namespace hotplan::mock
