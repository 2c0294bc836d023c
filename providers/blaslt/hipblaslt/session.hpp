// hipBLASLt's handles on one device, and the solutions that have been looked up there.
#pragma once

#include <hipblaslt/hipblaslt-ext.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "blaslt/hipblaslt/library.hpp"
#include "blaslt/hipblaslt/status.hpp"
#include "common/gpu/runtime_device.hpp"

namespace hotplan::hipblaslt {

struct Handle {
  std::uintptr_t stream = 0;
  Owned<hipblasLtHandle_t> owned = make(hipblasLtCreate, hipblasLtDestroy, "creating a handle");
  /// Held for a call, whose kernels must not interleave with another thread's.
  std::mutex mutex{};
};

class Session {
 public:
  /// Kept for the process: destroying a handle synchronizes its device.
  static Session& of(int device_index) {
    static std::mutex& mutex = *new std::mutex;
    static auto& sessions = *new std::map<int, Session>;
    const std::scoped_lock lock(mutex);
    return sessions[device_index];
  }

  /// For what launches nothing.
  Handle& planning() { return planning_; }

  /// A handle owns a buffer through which its kernels synchronize, so streams cannot share one.
  std::shared_ptr<Handle> for_stream(void* stream) {
    const std::uintptr_t identity = gpu::identity_by_handle(stream, hipStreamPerThread);
    std::shared_ptr<Handle> oldest;  // Destroyed after the lock is gone, since that waits.
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(streams_, identity, &Handle::stream);
    if (found != streams_.end()) {
      streams_.splice(streams_.begin(), streams_, found);
      return streams_.front();
    }
    streams_.push_front(std::make_shared<Handle>());
    streams_.front()->stream = identity;
    if (streams_.size() > kMostStreams) {
      oldest = std::move(streams_.back());
      streams_.pop_back();
    }
    return streams_.front();
  }

  Library::Algorithm identify(hipblasLtMatmulAlgo_t algo) {
    const std::scoped_lock lock(planning_.mutex);
    std::uint32_t hash = 2166136261U;  // FNV-1a, which is the same in every process.
    for (const char letter : hipblaslt_ext::getSolutionNameFromAlgo(planning_.owned.get(), algo)) {
      hash = (hash ^ static_cast<unsigned char>(letter)) * 16777619U;
    }
    return {hipblaslt_ext::getIndexFromAlgo(algo), hash};
  }

  /// A copy, since hipBLASLt may write to it. Empty if the index is unknown, or has another name.
  std::optional<hipblasLtMatmulAlgo_t> find(const Library::Algorithm& algorithm) {
    std::optional<Solution> solution;
    {
      const std::scoped_lock lock(mutex_);
      const auto known = solutions_.find(algorithm.index);
      if (known != solutions_.end()) solution = known->second;
    }
    if (!solution) solution = look_up(algorithm.index);
    if (!solution || solution->name_hash != algorithm.name_hash) return std::nullopt;
    return solution->algo;
  }

 private:
  static constexpr std::size_t kMostStreams = 64;

  struct Solution {
    hipblasLtMatmulAlgo_t algo;
    std::uint32_t name_hash;
  };

  std::optional<Solution> look_up(int index) {
    std::vector<int> indices{index};
    std::vector<hipblasLtMatmulHeuristicResult_t> results;
    {
      const std::scoped_lock lock(planning_.mutex);
      const hipblasStatus_t status =
          hipblaslt_ext::getAlgosFromIndex(planning_.owned.get(), indices, results);
      if (!is_refusal(status)) check(status, "looking up a hipBLASLt solution");
    }
    if (results.empty()) return std::nullopt;
    const Solution solution{results[0].algo, identify(results[0].algo).name_hash};
    const std::scoped_lock lock(mutex_);
    solutions_.emplace(index, solution);
    return solution;
  }

  Handle planning_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Handle>> streams_;  ///< The most recently used first.
  std::map<int, Solution> solutions_;
};

}  // namespace hotplan::hipblaslt
