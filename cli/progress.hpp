#pragma once

#include <chrono>
#include <cstddef>
#include <string>

namespace hotplan::cli {

/// Tells on standard error how far a command is. A terminal gets one line that is redrawn and
/// erased at the end; anything else gets a plain line at most once a second.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Starts step `index` of `count`, counted from 0.
  void begin(std::size_t index, std::size_t count, const std::string& subject);
  /// Says what the step is doing. Cheap when it is too early to print again.
  void update(const char* activity, std::size_t done = 0, std::size_t total = 0);
  /// In place of steps: a bar, and the item that was finished last.
  void fill_bar(std::size_t done, std::size_t total, const std::string& subject);

 private:
  /// Whether it is time to print again.
  bool due();
  void print(const std::string& line) const;

  bool terminal_;
  std::string step_;
  std::string subject_;
  std::chrono::steady_clock::time_point next_print_;
};

}  // namespace hotplan::cli
