// Whole files, read within a limit and replaced so that no reader and no crash sees half of one.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hotplan::impl {

using FileBytes = std::vector<std::byte>;

/// Closes itself.
class Descriptor {
 public:
  /// `number` is what open() returned.
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }

 private:
  int number_;
};

/// Throws io_failure, with the reason that errno gives.
[[noreturn]] void fail_with_errno(std::string_view path, std::string_view action);
/// Throws for one that is empty or has a zero byte.
std::string checked_path(std::string_view path);

/// Sees the start of a file that is too large, and throws if it has a better reason to refuse it.
using StartCheck = std::function<void(std::string_view start)>;

/// Empty if there is no such file. Throws for a larger one, or for what is not a regular file.
std::optional<FileBytes> read_file(std::string_view path, std::size_t limit,
                                   const StartCheck& check_start = {});
/// The same, but throws file_not_found.
FileBytes read_existing_file(std::string_view path, std::size_t limit,
                             const StartCheck& check_start = {});

/// For a file that is not shared: the last writer wins, and no lock file is left.
void write_file(std::string_view path, std::span<const std::byte> bytes);

/// Replaces the file with what `change` makes of its content, under a lock that other processes
/// respect. The result is on the disk when this returns. `change` may be called twice.
void update_file(std::string_view path, std::size_t limit,
                 const std::function<FileBytes(const std::optional<FileBytes>&)>& change);

}  // namespace hotplan::impl
