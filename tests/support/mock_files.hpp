// For tests that write plan files.
#pragma once

#include <cstddef>
#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "support/mock_fixture.hpp"

namespace hotplan::mock {

using Bytes = std::vector<std::byte>;
using Names = std::set<std::string>;

Bytes read_bytes(const std::filesystem::path& path);
void write_bytes(const std::filesystem::path& path, std::span<const std::byte> bytes);
/// Loaded, foreign and damaged entries, as "2l 1f 0d".
std::string counts(const LoadResult& result);
/// The candidates that a plan file's entries name.
Names candidates_in(const std::filesystem::path& path);

/// Has a folder of its own, and calls in f32.
class FileTest : public MockTest {
 public:
  FileTest();
  ~FileTest() override;

 protected:
  Names files_in_folder() const;

  const std::filesystem::path folder;
  const std::filesystem::path file = folder / "plans.hotplan";
};

}  // namespace hotplan::mock
