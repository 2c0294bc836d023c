// Leaving and entering the interpreter, also in a daemon thread while it shuts down.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <hotplan/error.hpp>
#include <hotplan/interrupt.hpp>

#include <chrono>
#include <utility>

namespace hotplan::python {

namespace nb = nanobind;

[[noreturn]] void sleep_until_exit();

/// Runs code that may take the GIL. Before 3.14, Python ends a thread that does so during shutdown
/// by unwinding its stack, and that would abort the process in the frames above.
template <class Function>
decltype(auto) in_python(const Function& function) {
  try {
    return function();
  } catch (const abi::__forced_unwind&) {
    sleep_until_exit();
  }
}

class ReleasedGil {
 public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

  /// Takes the GIL for a moment to run Python's signal handlers, unless it did so just now. True if
  /// one has raised an exception, which is then pending.
  bool signal_handler_raised();

 private:
  void release();
  void acquire();

  PyThreadState* thread_ = nullptr;
  std::chrono::steady_clock::time_point next_check_;
};

template <class Function>
decltype(auto) without_gil(const Function& function) {
  const ReleasedGil released;
  return function();
}

/// The same for a long call. Ctrl-C, or any signal whose handler raises, stops it.
template <class Function>
decltype(auto) interruptible(const Function& function) {
  try {
    ReleasedGil released;
    const InterruptScope scope([&] { return released.signal_handler_raised(); });
    return function();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::interrupted) throw nb::python_error();
    throw;
  }
}

/// Makes exit wait for the work of daemon threads, since BLAS unmaps its buffers then.
void finish_work_before_exit();

/// Calls a function of one of the package's Python modules.
template <class... Arguments>
nb::object call_package(const char* module, const char* function, Arguments&&... arguments) {
  return in_python([&] {
    return nb::module_::import_(module).attr(function)(std::forward<Arguments>(arguments)...);
  });
}

}  // namespace hotplan::python
