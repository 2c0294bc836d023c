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

ReleasedGil::ReleasedGil() {
  ++working_threads;
  thread_ = PyEval_SaveThread();
}

ReleasedGil::~ReleasedGil() {
  --working_threads;
  in_python([&] { PyEval_RestoreThread(thread_); });
}

void finish_work_before_exit() {
  if (pthread_atfork(nullptr, nullptr, [] { working_threads = 0; }) != 0 ||
      Py_AtExit(wait_for_working_threads) != 0) {
    throw nb::import_error("hotplan cannot register its fork and exit handlers");
  }
}

}  // namespace hotplan::python
