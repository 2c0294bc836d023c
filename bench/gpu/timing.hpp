// Host and device clocks. All times are in microseconds.
#pragma once

#include <cuda_runtime_api.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

#include "common/cuda/status.hpp"
#include "statistics.hpp"
#include "support/stream_gate.hpp"

namespace hotplan::bench {

/// How long `enqueue` keeps the calling thread. The stream is drained first, so that a full queue
/// does not count.
template <class Enqueue>
double host_time(cudaStream_t stream, const Enqueue& enqueue) {
  cuda::check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
  const auto start = std::chrono::steady_clock::now();
  enqueue();
  const auto stop = std::chrono::steady_clock::now();
  return std::chrono::duration<double, std::micro>(stop - start).count();
}

/// Times work on the device. The stream is held until all of it is enqueued, so that the GPU never
/// waits for the host.
class DeviceTimer {
 public:
  using Job = std::function<void()>;

  explicit DeviceTimer(cudaStream_t stream) : stream_(stream) {}

  /// The jobs' kernels must be loaded already, and number a few hundred at most. `lead_in` runs
  /// untimed, and takes the cost of waking the GPU.
  std::vector<double> time(const Job& lead_in, const std::vector<Job>& jobs) {
    while (marks_.size() <= jobs.size()) {
      cudaEvent_t event = nullptr;
      cuda::check(cudaEventCreate(&event), "cudaEventCreate");
      marks_.emplace_back(event, cudaEventDestroy);
    }
    gpu_support::StreamGate gate(stream_);
    lead_in();
    mark(0);
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      jobs[job]();
      mark(job + 1);
    }
    if (!gate.open()) throw std::runtime_error("a timed job waited for the GPU");

    std::vector<double> times;
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      float milliseconds = 0;
      cuda::check(cudaEventElapsedTime(&milliseconds, marks_[job].get(), marks_[job + 1].get()),
                  "cudaEventElapsedTime");
      times.push_back(milliseconds * 1e3);
    }
    return times;
  }

 private:
  void mark(std::size_t index) {
    cuda::check(cudaEventRecord(marks_[index].get(), stream_), "cudaEventRecord");
  }

  cudaStream_t stream_;
  std::vector<std::shared_ptr<CUevent_st>> marks_;
};

/// The median time of one call of each contender, which take turns in runs of several calls.
inline std::vector<double> device_times(cudaStream_t stream,
                                        const std::vector<DeviceTimer::Job>& contenders,
                                        int launches = 8, std::size_t rounds = 9) {
  const std::size_t count = contenders.size();
  for (const DeviceTimer::Job& contender : contenders) contender();
  DeviceTimer timer(stream);
  std::vector<std::vector<double>> samples(count);
  for (std::size_t round = 0; round < rounds; ++round) {
    std::vector<DeviceTimer::Job> jobs;
    jobs.reserve(count);
    for (std::size_t turn = 0; turn < count; ++turn) {
      jobs.emplace_back([&, turn] {
        for (int launch = 0; launch < launches; ++launch) contenders[(round + turn) % count]();
      });
    }
    const std::vector<double> times = timer.time(contenders[round % count], jobs);
    for (std::size_t turn = 0; turn < count; ++turn) {
      samples[(round + turn) % count].push_back(times[turn] / launches);
    }
  }
  std::vector<double> medians(count);
  std::ranges::transform(samples, medians.begin(), median);
  return medians;
}

}  // namespace hotplan::bench
