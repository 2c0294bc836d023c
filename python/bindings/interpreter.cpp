#include "interpreter.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace hotplan::python {
namespace {

constinit std::atomic<int> working_threads{0};

void wait_for_working_threads() {
  while (working_threads != 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

void sleep_until_exit() {
  for (;;) pause();
}

ReleasedGil::ReleasedGil() { release(); }

ReleasedGil::~ReleasedGil() { acquire(); }

void ReleasedGil::release() {
  ++working_threads;
  thread_ = PyEval_SaveThread();
}

void ReleasedGil::acquire() {
  --working_threads;
  in_python([&] { PyEval_RestoreThread(thread_); });
}

bool ReleasedGil::signal_handler_raised() {
  using Clock = std::chrono::steady_clock;
  // Getting the GIL from a busy thread takes 5 ms, many times what most plans do.
  constexpr std::chrono::milliseconds kPeriod{50};
  if (next_check_ == Clock::time_point()) next_check_ = Clock::now() + kPeriod;
  if (Clock::now() < next_check_) return false;
  acquire();
  const bool raised = in_python(PyErr_CheckSignals) != 0;
  release();
  next_check_ = Clock::now() + kPeriod;
  return raised;
}

void finish_work_before_exit() {
  if (pthread_atfork(nullptr, nullptr, [] { working_threads = 0; }) != 0 ||
      Py_AtExit(wait_for_working_threads) != 0) {
    throw nb::import_error("hotplan cannot register its fork and exit handlers");
  }
}

}  // namespace hotplan::python
