#pragma once

#include <hotplan/log.hpp>

#include <fmt/core.h>

namespace hotplan::impl {

/// Worth asking first where a message's arguments are costly to make.
bool logs(LogLevel level) noexcept;
void write_log(LogLevel level, fmt::string_view format, fmt::format_args args) noexcept;

template <class... Args>
void log(LogLevel level, fmt::format_string<const Args&...> format, const Args&... args) noexcept {
  if (logs(level)) write_log(level, format, fmt::make_format_args(args...));
}

}  // namespace hotplan::impl
