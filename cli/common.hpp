// What all commands share.
#pragma once

#include <hotplan/context.hpp>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace hotplan::cli {

enum class Exit : std::uint8_t { success, wrong_result, bad_input, cannot_run };

/// Ends the command with a message and an exit code.
class Failure : public std::runtime_error {
 public:
  Failure(Exit code, const std::string& message) : std::runtime_error(message), code_(code) {}

  Exit code() const noexcept { return code_; }

 private:
  Exit code_;
};

Exit exit_code_of(const std::exception& error);

struct CommonOptions {
  std::string device = "auto";
  std::vector<std::string> providers;
  bool json = false;
};

/// Unlike the library, fails if a provider file that the user named is not in use.
Context open_context(const CommonOptions& options);

}  // namespace hotplan::cli
