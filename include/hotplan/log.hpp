#pragma once

#include <hotplan/export.hpp>

#include <cstdint>
#include <functional>
#include <string_view>

namespace hotplan {

enum class LogLevel : std::int32_t { off, error, warning, info, debug };

using LogCallback = std::function<void(LogLevel, std::string_view)>;

/// Sends messages up to `level` to `callback`, from any thread, in place of what HOTPLAN_LOG sends
/// to standard error. An empty callback goes back to that. It must not call into hotplan.
HOTPLAN_API void set_log_callback(LogCallback callback, LogLevel level = LogLevel::info);

}  // namespace hotplan
