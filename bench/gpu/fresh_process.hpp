// A contender that must start cold runs in a process of its own: CUDA never unloads a kernel.
#pragma once

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace hotplan::bench {

inline constexpr int kResultDescriptor = 3;

/// The child's side of in_fresh_process().
template <class Result>
void send_to_parent(const Result& result) {
  if (write(kResultDescriptor, &result, sizeof result) != sizeof result) {
    throw std::runtime_error("could not send the result: this mode is for the benchmark's own use");
  }
}

/// Runs this program again with these arguments, and returns what it sends.
template <class Result>
  requires std::is_trivially_copyable_v<Result>
Result in_fresh_process(std::vector<std::string> arguments) {
  std::string program = "/proc/self/exe";
  std::vector<char*> argv{program.data()};
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("could not make a pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], kResultDescriptor);
  pid_t child = 0;
  const int failure = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  Result result{};
  const bool received = read(ends[0], &result, sizeof result) == sizeof result;
  close(ends[0]);
  int status = 0;
  if (failure != 0 || waitpid(child, &status, 0) != child || status != 0 || !received) {
    throw std::runtime_error("the process for " + arguments.at(0) + " failed");
  }
  return result;
}

}  // namespace hotplan::bench
