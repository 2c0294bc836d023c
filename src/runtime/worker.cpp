#include "runtime/worker.hpp"

#include <pthread.h>

#include <chrono>
#include <csignal>
#include <system_error>

#include "core/interrupt.hpp"
#include "core/log.hpp"

namespace hotplan::impl {
namespace {

constexpr std::size_t kMostJobs = 64;
constexpr std::chrono::milliseconds kCleanupPeriod{250};
constexpr std::chrono::milliseconds kInterruptPeriod{50};

/// Background work is never needed for a right result, so its failures are only logged.
template <class Body>
void logging_failure(const Body& body) noexcept {
  try {
    body();
  } catch (const std::exception& error) {
    log(LogLevel::warning, "background work failed: {}", error.what());
  }
}

}  // namespace

std::shared_ptr<Worker> Worker::make(Cleanup cleanup) {
  auto worker = std::make_shared<Worker>(std::move(cleanup));
  stop_at_exit(worker);
  return worker;
}

bool Worker::ensure_thread() {
  if (stopped_ || thread_.joinable()) return !stopped_;
  try {
    thread_ = std::thread(&Worker::work, this);
  } catch (const std::system_error& error) {
    log(LogLevel::warning, "cannot start the worker: {}", error.what());
  }
  return thread_.joinable();
}

bool Worker::submit(Job job) {
  const std::scoped_lock lock(mutex_);
  if (jobs_.size() >= kMostJobs || !ensure_thread()) return false;
  jobs_.push_back(std::move(job));
  changed_.notify_all();
  return true;
}

void Worker::schedule_cleanup() {
  const std::scoped_lock lock(mutex_);
  if (cleanup_due_ || !ensure_thread()) return;
  cleanup_due_ = true;
  changed_.notify_all();
}

void Worker::wait() {
  const auto idle_soon = [&] {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, kInterruptPeriod, [&] { return jobs_.empty() && !busy_; });
  };
  while (!idle_soon()) stop_if_interrupted("wait");
}

void Worker::stop() noexcept {
  {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
    jobs_.clear();
    changed_.notify_all();
  }
  const std::scoped_lock lock(join_mutex_);
  if (!thread_.joinable()) return;
  if (thread_.get_id() == std::this_thread::get_id()) {
    thread_.detach();  // A provider has called exit() from a job.
  } else {
    thread_.join();
  }
}

void Worker::work() {
  // The program's signals belong to the program's threads.
  sigset_t all;
  sigfillset(&all);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
  static_cast<void>(pthread_sigmask(SIG_BLOCK, &all, nullptr));
  static_cast<void>(pthread_setname_np(pthread_self(), "hotplan"));

  using Clock = std::chrono::steady_clock;
  Clock::time_point next_cleanup = Clock::now() + kCleanupPeriod;
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    if (cleanup_due_ && Clock::now() >= next_cleanup) {
      cleanup_due_ = false;
      lock.unlock();
      bool again = false;
      logging_failure([&] { again = cleanup_(); });
      lock.lock();
      cleanup_due_ |= again;
      next_cleanup = Clock::now() + kCleanupPeriod;
    } else if (!jobs_.empty()) {
      Job job = std::move(jobs_.front());
      jobs_.pop_front();
      busy_ = true;
      lock.unlock();
      logging_failure(job);
      job = nullptr;
      lock.lock();
      busy_ = false;
      changed_.notify_all();
    } else if (cleanup_due_) {
      changed_.wait_until(lock, next_cleanup);
    } else {
      changed_.wait(lock);
    }
  }
}

}  // namespace hotplan::impl
