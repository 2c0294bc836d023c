#include "common.hpp"

#include <fmt/core.h>
#include <hotplan/error.hpp>

#include <filesystem>
#include <system_error>

namespace hotplan::cli {
namespace {

void require_in_use(const Context& context, const std::string& path) {
  std::string reason = "it is not for this kind of device";
  for (const ProviderInfo& provider : context.providers()) {
    std::error_code no_such_file;
    if (!std::filesystem::equivalent(provider.path, path, no_such_file)) continue;
    if (provider.skipped.empty()) return;
    reason = provider.skipped;
  }
  throw Failure(Exit::cannot_run, fmt::format("cannot use the provider {} on {}: {}", path,
                                              context.device().name, reason));
}

}  // namespace

Exit exit_code_of(const std::exception& error) {
  if (const auto* failure = dynamic_cast<const Failure*>(&error)) return failure->code();
  const auto* from_library = dynamic_cast<const Error*>(&error);
  if (from_library == nullptr) return Exit::cannot_run;
  const ErrorCode code = from_library->code();
  return code == ErrorCode::syntax || code == ErrorCode::invalid_argument ? Exit::bad_input
                                                                          : Exit::cannot_run;
}

Context open_context(const CommonOptions& options) {
  Context context({.device = options.device, .providers = options.providers});
  for (const std::string& path : options.providers) {
    if (!std::filesystem::is_directory(path)) require_in_use(context, path);
  }
  return context;
}

}  // namespace hotplan::cli
