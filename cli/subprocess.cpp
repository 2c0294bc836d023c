#include "subprocess.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <system_error>

namespace hotplan::cli {
namespace {

[[noreturn]] void fail(int error) {
  throw std::system_error(error, std::generic_category(), "cannot run a new process");
}

/// A file in memory. Unlike a pipe it never fills up, so neither side waits for the other.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(memfd_create("hotplan", MFD_CLOEXEC)) {
    if (descriptor_ < 0) fail(errno);
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  void write(const std::string& text) const {
    if (pwrite(descriptor_, text.data(), text.size(), 0) != std::ssize(text)) fail(errno);
  }
  std::string read() const {
    std::string text(static_cast<std::size_t>(lseek(descriptor_, 0, SEEK_END)), '\0');
    if (pread(descriptor_, text.data(), text.size(), 0) != std::ssize(text)) fail(errno);
    return text;
  }

 private:
  int descriptor_;
};

}  // namespace

Finished run_self(std::vector<std::string> arguments, const std::string& input) {
  arguments.insert(arguments.begin(), "hotplan");
  std::vector<char*> argv(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();

  const MemoryFile standard_input;
  const MemoryFile standard_output;
  standard_input.write(input);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, standard_input.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, standard_output.descriptor(), STDOUT_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, "/proc/self/exe", &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(error);

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail(errno);
  }
  if (WIFSIGNALED(status)) {
    throw Failure(Exit::cannot_run,
                  "a child process was ended by signal " + std::to_string(WTERMSIG(status)));
  }
  return {static_cast<Exit>(WEXITSTATUS(status)), standard_output.read()};
}

}  // namespace hotplan::cli
