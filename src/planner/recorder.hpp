// HOTPLAN_RECORD: writes each distinct problem line to a file, as a workload for `hotplan tune`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_set>

#include "core/envelope.hpp"
#include "core/files.hpp"
#include "core/key.hpp"
#include "runtime/read_mostly_mutex.hpp"

namespace hotplan::impl {

/// Appends whole lines, so contexts and processes may share a file.
class Recorder {
 public:
  /// Null unless the variable is set. Throws if its file cannot be written.
  static std::unique_ptr<Recorder> from_environment();
  explicit Recorder(std::string path);

  void note(const Problem& problem, KeyView key);
  void note(const Envelope& envelope);

 private:
  void append(std::string line);
  /// Takes in the lines that others have written. Returns whether the file ends with a whole one.
  bool catch_up();

  std::string path_;
  Descriptor file_;
  ReadMostlyMutex mutex_;
  std::unordered_set<std::uint64_t> keys_;
  std::unordered_set<std::uint64_t> lines_;
  std::size_t bytes_read_ = 0;
  bool stopped_ = false;
};

}  // namespace hotplan::impl
