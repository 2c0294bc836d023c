#include "support/mock_files.hpp"

#include <cstdlib>
#include <fstream>
#include <stdexcept>

namespace hotplan::mock {
namespace {

namespace fs = std::filesystem;

fs::path new_folder() {
  std::string pattern = fs::temp_directory_path() / "hotplan-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  return pattern;
}

}  // namespace

Bytes read_bytes(const fs::path& path) {
  Bytes bytes(fs::file_size(path));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return bytes;
}

void write_bytes(const fs::path& path, std::span<const std::byte> bytes) {
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
}

std::string counts(const LoadResult& result) {
  return std::to_string(result.loaded) + "l " + std::to_string(result.foreign) + "f " +
         std::to_string(result.damaged) + "d";
}

Names candidates_in(const fs::path& path) {
  Names names;
  for (const PlanInfo& entry : list_plan_file(path).entries) names.insert(entry.candidate);
  return names;
}

FileTest::FileTest() : folder(new_folder()) { dtype = DType::f32; }

FileTest::~FileTest() {
  std::error_code ignored;
  fs::permissions(folder, fs::perms::owner_all, ignored);
  fs::remove_all(folder, ignored);
}

Names FileTest::files_in_folder() const {
  Names names;
  for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

}  // namespace hotplan::mock
