// A context's one background thread. It starts when it is first needed.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "core/process.hpp"

namespace hotplan::impl {

class Worker final : public StopsAtExit {
 public:
  using Job = std::function<void()>;
  /// Returns whether it should run again in a while.
  using Cleanup = std::function<bool()>;

  static std::shared_ptr<Worker> make(Cleanup cleanup);
  explicit Worker(Cleanup cleanup) : cleanup_(std::move(cleanup)) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() override { stop(); }

  /// False if the queue is full, or the worker cannot run.
  bool submit(Job job);
  void schedule_cleanup();
  /// Returns when no job is queued or running. An InterruptScope can stop it.
  void wait();
  /// Lets the running job end and drops the others, for good.
  void stop() noexcept override;

 private:
  bool ensure_thread();
  void work();

  Cleanup cleanup_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  bool busy_ = false;
  bool cleanup_due_ = false;
  bool stopped_ = false;
  std::mutex join_mutex_;
  std::thread thread_;
};

}  // namespace hotplan::impl
