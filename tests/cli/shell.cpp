#include "shell.hpp"

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <iterator>

namespace hotplan::testing {
namespace {

std::string read_all(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

void Shell::SetUp() {
  std::string pattern = std::filesystem::temp_directory_path() / "hotplan-cli-XXXXXX";
  ASSERT_NE(mkdtemp(pattern.data()), nullptr);
  folder_ = pattern;
  setenv("FOLDER", folder_.c_str(), 1);
  setenv("CLI_DIR", HOTPLAN_CLI_DIR, 1);
  setenv("NULL", HOTPLAN_NULL_PROVIDER, 1);
  setenv("WORKLOADS", HOTPLAN_WORKLOADS, 1);
  for (const char* name :
       {"HOTPLAN_DISABLE_PLAN_CACHE", "HOTPLAN_LOG", "HOTPLAN_PLAN_FILE", "HOTPLAN_PROVIDER_PATH",
        "HOTPLAN_RECORD", "RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_STEP_NUM_TASKS"}) {
    unsetenv(name);
  }
}

void Shell::TearDown() { std::filesystem::remove_all(folder_); }

void Shell::write(const std::string& name, std::string_view bytes) const {
  std::ofstream(folder_ / name, std::ios::binary) << bytes;
}

ShellResult Shell::sh(const std::string& command) const {
  const std::string script =
      R"(cd "$FOLDER" && PATH="$CLI_DIR:$PATH" && ( )" + command + " ) </dev/null >.out 2>.err";
  // NOLINTNEXTLINE(bugprone-command-processor): a shell is how users run it.
  const int status = std::system(script.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_all(folder_ / ".out"),
          read_all(folder_ / ".err")};
}

Json Shell::json_of(const std::string& command) const {
  const ShellResult result = sh(command + " --device cpu --json");
  EXPECT_EQ(result.exit_code, 0) << command << "\n" << result.err;
  return result.json();
}

void Shell::expect_refusal(const std::string& command, int exit_code,
                           const std::string& message) const {
  const ShellResult result = sh(command);
  EXPECT_EQ(result.exit_code, exit_code) << command;
  EXPECT_THAT(result.err, HasSubstr(message)) << command;
  EXPECT_EQ(result.out, "") << command;
}

}  // namespace hotplan::testing
