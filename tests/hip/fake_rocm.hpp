// Stands in for HIP and hipBLASLt, behind their real headers: two GPUs whose memory is the host's
// and whose work is done at once. It multiplies f32 only. Its solutions, best first:
//   7   refuses a d with one column
//   9   takes a beta of 1 only
//   12  takes anything, in 1024 bytes of workspace
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

namespace hotplan::fake_rocm {

struct State {
  /// hotplan's worker calls HIP too.
  std::recursive_mutex mutex;
  /// The one stream that says it is capturing, unless null.
  void* capturing = nullptr;
  /// What every solution's name starts with.
  std::string names = "Cijk";
  int heuristic_calls = 0;
  int last_solution = 0;
  /// Of each live handle, the streams that it has launched on.
  std::map<void*, std::set<void*>> streams_of_handles;
};

State& state();
/// The calling thread's.
int& current_gpu();

}  // namespace hotplan::fake_rocm
