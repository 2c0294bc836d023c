#include "core/fail.hpp"

#include <fmt/format.h>

#include <new>

namespace hotplan {

const char* to_string(ErrorCode code) noexcept {
  switch (code) {
    case ErrorCode::invalid_argument:
      return "invalid_argument";
    case ErrorCode::syntax:
      return "syntax";
    case ErrorCode::unsupported:
      return "unsupported";
    case ErrorCode::device_unavailable:
      return "device_unavailable";
    case ErrorCode::out_of_memory:
      return "out_of_memory";
    case ErrorCode::provider_failure:
      return "provider_failure";
    case ErrorCode::forked:
      return "forked";
    case ErrorCode::file_not_found:
      return "file_not_found";
    case ErrorCode::bad_file:
      return "bad_file";
    case ErrorCode::newer_file:
      return "newer_file";
    case ErrorCode::io_failure:
      return "io_failure";
  }
  return "unknown";
}

namespace impl {

void throw_error(ErrorCode code, std::string_view subject, fmt::string_view format,
                 fmt::format_args args) {
  const std::string text = fmt::vformat(format, args);
  throw Error(code, subject.empty() ? text : fmt::format("{}: {}", subject, text));
}

void rethrow_as_error() {
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw Error(ErrorCode::out_of_memory, "out of memory");
  } catch (const std::exception& error) {
    throw Error(ErrorCode::provider_failure, error.what());
  }
}

std::string bracketed(std::span<const std::int64_t> values) {
  return fmt::format("[{}]", fmt::join(values, ", "));
}

}  // namespace impl
}  // namespace hotplan
