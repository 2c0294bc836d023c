#include "interruption.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <string_view>

namespace hotplan::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// One Ctrl-C can arrive twice: from the terminal, and from a launcher that passes it on.
constexpr std::chrono::milliseconds kEcho{200};

constinit std::atomic<Exit> noted{Exit::success};
constinit std::atomic<Clock::time_point> noted_at{Clock::time_point::max()};
static_assert(decltype(noted_at)::is_always_lock_free);

void note(int signal) {
  const int caller_errno = errno;
  Exit none = Exit::success;
  if (noted.compare_exchange_strong(none,
                                    signal == SIGINT ? Exit::interrupted : Exit::terminated)) {
    noted_at = Clock::now();
    constexpr std::string_view kNotice =
        "\nhotplan: finishing the current item and saving; Ctrl-C quits at once\n";
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kNotice.data(), kNotice.size());
  } else if (signal == SIGINT && Clock::now() - kEcho > noted_at.load()) {
    _exit(static_cast<int>(Exit::interrupted));
  }
  errno = caller_errno;
}

}  // namespace

void defer_interruptions() {
  struct sigaction action{};
  action.sa_handler = note;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  // Ctrl-C also ends a `| tee`, and writing to it must not end this process before it has saved.
  action.sa_handler = SIG_IGN;
  sigaction(SIGPIPE, &action, nullptr);
}

Exit interruption() { return noted; }

}  // namespace hotplan::cli
