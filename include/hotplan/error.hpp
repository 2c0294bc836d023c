#pragma once

#include <hotplan/export.hpp>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace hotplan {

enum class ErrorCode : std::int32_t {
  invalid_argument = 1,  ///< A call or a problem breaks one of its op's rules.
  syntax,                ///< Text that does not parse.
  unsupported,           ///< Valid, but what `use` names cannot run it.
  device_unavailable,
  out_of_memory,
  provider_failure,  ///< A provider, its vendor library or the device reported an error.
  forked,            ///< The object was made before a fork, in the parent.
  file_not_found,
  bad_file,     ///< Not a file of the expected kind, or past a limit.
  newer_file,   ///< It needs a later release.
  io_failure,   ///< The system could not read or write a file.
  interrupted,  ///< An InterruptScope stopped the call.
};

/// The one exception that hotplan throws.
class HOTPLAN_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

HOTPLAN_API const char* to_string(ErrorCode code) noexcept;

/// The text with `\xNN` for each byte of a control character other than a line feed, or of
/// malformed UTF-8. Errors and log messages have been through it.
HOTPLAN_API std::string printable(std::string_view text);

}  // namespace hotplan
