// Leaving and entering the interpreter, also in a daemon thread while it shuts down.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>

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

 private:
  PyThreadState* thread_;
};

template <class Function>
decltype(auto) without_gil(const Function& function) {
  const ReleasedGil released;
  return function();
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
