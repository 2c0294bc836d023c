#include "core/log.hpp"

#include <hotplan/error.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include "core/process.hpp"
#include "core/text.hpp"

namespace hotplan {
namespace impl {
namespace {

constexpr std::array<std::string_view, 5> kLevelNames{"off", "error", "warning", "info", "debug"};

LogLevel level_from_environment() {
  const char* const value = std::getenv("HOTPLAN_LOG");
  if (value == nullptr || *value == '\0') return LogLevel::warning;
  const std::string name = lower_case(value);
  if (const auto on = to_switch(name)) return *on ? LogLevel::info : LogLevel::off;
  const auto* const found = std::ranges::find(kLevelNames, name);
  if (found != kLevelNames.end()) return static_cast<LogLevel>(found - kLevelNames.begin());
  static_cast<void>(std::fprintf(
      stderr, "hotplan: warning: HOTPLAN_LOG is '%s', not off, error, warning, info or debug\n",
      printable(value).c_str()));
  return LogLevel::warning;
}

struct Sink {
  std::atomic<LogLevel> level{level_from_environment()};
  std::shared_ptr<const LogCallback> callback;  // under process_mutex()
};

Sink& sink() {
  static Sink& immortal = *new Sink;
  return immortal;
}

}  // namespace

bool logs(LogLevel level) noexcept { return level <= sink().level.load(std::memory_order_relaxed); }

void write_log(LogLevel level, fmt::string_view format, fmt::format_args args) noexcept {
  try {
    const std::string text = printable(fmt::vformat(format, args));
    std::unique_lock lock(process_mutex());
    const auto callback = sink().callback;
    lock.unlock();
    if (!callback) {
      fmt::print(stderr, "hotplan: {}: {}\n", kLevelNames.at(static_cast<std::size_t>(level)),
                 text);
    } else if (!exiting()) {  // What a callback refers to may have been destroyed.
      (*callback)(level, text);
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): a lost message must not fail a correct call.
  }
}

}  // namespace impl

void set_log_callback(LogCallback callback, LogLevel level) {
  auto replaced = callback ? std::make_shared<const LogCallback>(std::move(callback)) : nullptr;
  impl::sink().level = replaced ? level : impl::level_from_environment();
  const std::scoped_lock lock(impl::process_mutex());
  impl::sink().callback.swap(replaced);
}

}  // namespace hotplan
