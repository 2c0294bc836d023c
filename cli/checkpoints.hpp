// Saves a tuning run's work as it goes, and keeps it if the run is stopped.
#pragma once

#include <hotplan/context.hpp>

#include <chrono>
#include <optional>
#include <string>

namespace hotplan::cli {

/// Bounds the work that a killed process loses, and the share of time that saving takes.
class Checkpoints {
 public:
  /// Makes the first save, which takes in what a stopped run could not merge into `file`.
  Checkpoints(Context& context, std::string file);

  /// After Ctrl-C or SIGTERM it waits only briefly for the file's lock, and then saves beside it.
  void save();
  void save_if_due();
  /// The file that has all the work so far.
  const std::string& last_saved() const { return deferred_ ? pending_ : file_; }

 private:
  using Clock = std::chrono::steady_clock;

  /// False if it gave up on the lock, `patience` after an interruption.
  bool try_save(Clock::duration patience);

  Context& context_;
  std::string file_;
  std::string pending_;
  Clock::time_point due_;
  std::optional<Clock::time_point> gives_up_;
  bool deferred_ = false;
};

}  // namespace hotplan::cli
