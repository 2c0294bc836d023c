#include "checkpoints.hpp"

#include <fmt/core.h>
#include <hotplan/error.hpp>
#include <hotplan/interrupt.hpp>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

#include "interruption.hpp"

namespace hotplan::cli {
namespace {

namespace fs = std::filesystem;

/// Ranks that are stopped together queue for the lock, and each holds it only briefly.
constexpr std::chrono::seconds kPatience{2};

}  // namespace

Checkpoints::Checkpoints(Context& context, std::string file)
    : context_(context), file_(std::move(file)), pending_(file_ + ".pending") {
  std::error_code missing;
  const fs::file_time_type written = fs::last_write_time(pending_, missing);
  try {
    if (!missing) context_.load(pending_);
  } catch (const Error& error) {
    // Another rank may have merged it meanwhile.
    if (error.code() != ErrorCode::file_not_found) throw;
  }
  if (!try_save({})) {
    throw Failure(interruption(), fmt::format("stopped before tuning began; {} is locked", file_));
  }
  // One that stays is merged again next time, which does no harm.
  if (!missing && fs::last_write_time(pending_, missing) == written) fs::remove(pending_, missing);
}

bool Checkpoints::try_save(Clock::duration patience) {
  const InterruptScope scope([&] {
    if (!gives_up_ && interruption() != Exit::success) gives_up_ = Clock::now() + patience;
    return gives_up_ && Clock::now() >= *gives_up_;
  });
  const auto start = Clock::now();
  try {
    context_.save(file_);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::interrupted) throw;
    return false;
  }
  const auto end = Clock::now();
  due_ = end + std::max<Clock::duration>(std::chrono::seconds(5), 20 * (end - start));
  return true;
}

void Checkpoints::save() {
  const bool told = std::exchange(deferred_, !try_save(kPatience));
  if (!deferred_) return;
  context_.save(pending_);
  if (told) return;
  fmt::print(stderr, "hotplan: {} is still locked, so the work is in {}; the next tune merges it\n",
             file_, pending_);
}

void Checkpoints::save_if_due() {
  if (Clock::now() >= due_) save();
}

}  // namespace hotplan::cli
