#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <exception>
#include <functional>
#include <system_error>

namespace hotplan::test {

/// Forks. The child exits with what `body` returns, and never gets back to the test.
inline pid_t start_child(const std::function<int()>& body) {
  constexpr int kThrew = 100;
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child != 0) return child;
  alarm(120);  // A child that hangs must not outlive the test.
  try {
    std::_Exit(body());
  } catch (const std::exception&) {
    std::_Exit(kThrew);
  }
}

/// Its exit status, or its signal negated.
inline int outcome_of(pid_t child) {
  int status = 0;
  if (waitpid(child, &status, 0) != child) {
    throw std::system_error(errno, std::generic_category(), "waitpid");
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

inline int outcome_in_child(const std::function<int()>& body) {
  return outcome_of(start_child(body));
}

}  // namespace hotplan::test
