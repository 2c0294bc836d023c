#include "progress.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

namespace hotplan::cli {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";

// Progress that cannot be shown is no reason to stop.
void show(const char* text) { static_cast<void>(std::fputs(text, stderr)); }

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress() : terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (terminal_) show(kEraseLine);
}

void Progress::begin(std::size_t index, std::size_t count, const std::string& subject) {
  step_ = fmt::format("[{}/{}]", index + 1, count);
  subject_ = subject;
  if (terminal_) next_print_ = {};
}

void Progress::update(const char* activity, std::size_t done, std::size_t total) {
  if (!due()) return;
  const std::string share = total == 0 ? "" : fmt::format(" {}/{}", done, total);
  print(fmt::format("{} {}{}: {}", step_, activity, share, subject_));
}

void Progress::fill_bar(std::size_t done, std::size_t total, const std::string& subject) {
  constexpr std::size_t kWidth = 20;
  if (!due()) return;
  const std::string filled(kWidth * done / total, '#');
  print(fmt::format("[{:.<{}}] {}/{} {}", filled, kWidth, done, total, subject));
}

bool Progress::due() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_print_) return false;
  next_print_ = now + std::chrono::milliseconds(terminal_ ? 100 : 1000);
  return true;
}

void Progress::print(const std::string& line) const {
  show((terminal_ ? kEraseLine + line.substr(0, terminal_width() - 1) : line + "\n").c_str());
}

}  // namespace hotplan::cli
