// Saves from other processes, which fail, die or compete.
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "support/child_process.hpp"
#include "support/mock_files.hpp"

namespace hotplan::mock {
namespace {

namespace fs = std::filesystem;
using test::outcome_of;

/// The child exits with 0 if `body` returns true.
pid_t start(const std::function<bool()>& body) {
  return test::start_child([&] { return body() ? 0 : 1; });
}

bool limit(int resource, rlim_t most) {
  const rlimit both{most, most};
  return setrlimit(resource, &both) == 0;
}

class Writers : public FileTest {
 protected:
  void SetUp() override {
    FileTest::SetUp();
    host_script().offer({bucket()});
    add_entry(0);
    before = read_bytes(file);
  }
  void add_entry(int tag) const {
    Context context = open_host();
    context.prepare("gemm m=8 n=8 k=8", {.tag = tag});
    context.save(file);
  }
  bool save_fails(const std::string& words) const {
    return static_cast<bool>(fails_with(ErrorCode::io_failure, words, [&] { add_entry(1); }));
  }
  void expect_whole_and_writable() const {
    EXPECT_EQ(read_bytes(file), before);
    add_entry(2);
    EXPECT_EQ(counts(open_host().load(file)), "2l 0f 0d");
    EXPECT_EQ(files_in_folder(), (Names{"plans.hotplan", "plans.hotplan.lock"}));
  }

  Bytes before;
};

TEST_F(Writers, AFullDiskIsAnErrorAndLeavesNoTemporaryFile) {
  EXPECT_EQ(outcome_of(start([&] {
              return std::signal(SIGXFSZ, SIG_IGN) != SIG_ERR &&
                     limit(RLIMIT_FSIZE, before.size()) && save_fails("cannot write it");
            })),
            0);
  EXPECT_FALSE(fs::exists(file.string() + ".tmp"));
  expect_whole_and_writable();
}

TEST_F(Writers, OneKilledHalfwayLosesNothingAndBlocksNobody) {
  EXPECT_EQ(outcome_of(start([&] {
              return limit(RLIMIT_CORE, 0) && limit(RLIMIT_FSIZE, before.size()) && save_fails("");
            })),
            -SIGXFSZ);
  EXPECT_TRUE(fs::exists(file.string() + ".tmp"));
  expect_whole_and_writable();
}

TEST_F(Writers, OneKilledAfterTheSaveHasLostNothing) {
  EXPECT_EQ(outcome_of(start([&] {
              add_entry(1);
              return raise(SIGKILL) == 0;
            })),
            -SIGKILL);
  EXPECT_EQ(counts(open_host().load(file)), "2l 0f 0d");
}

TEST_F(Writers, AReadOnlyFolderIsAnErrorOnlyIfThereIsSomethingToWrite) {
  constexpr uid_t kNobody = 65534;
  fs::permissions(file, static_cast<fs::perms>(0666));
  fs::permissions(folder, static_cast<fs::perms>(0555));
  EXPECT_EQ(outcome_of(start([&] {
              Context context = open_host();  // While the provider's folder can still be read.
              // Permissions do not bind root.
              if (geteuid() == 0 && setuid(kNobody) != 0) return false;
              context.load(file);
              context.save(file);
              context.prepare("gemm m=9 n=9 k=9");
              return static_cast<bool>(fails_with(ErrorCode::io_failure, "Permission denied",
                                                  [&] { context.save(file); }));
            })),
            0);
  fs::permissions(folder, fs::perms::owner_all);
  expect_whole_and_writable();
}

TEST_F(Writers, ThirtyTwoAtOnceLoseNoEntry) {
  constexpr int kWriters = 32;
  std::array<int, 2> gate{};
  ASSERT_EQ(pipe(gate.data()), 0);
  std::array<pid_t, kWriters> children{};
  for (int number = 0; number < kWriters; ++number) {
    children[number] = start([&] {
      close(gate[1]);
      if (char none = 0; read(gate[0], &none, 1) != 0) return false;
      for (int round = 0; round < 3; ++round) add_entry(1 + number + (round * kWriters));
      return list_plan_file(file).damaged == 0;
    });
  }
  for (const int end : gate) close(end);
  for (const pid_t child : children) EXPECT_EQ(outcome_of(child), 0);
  EXPECT_EQ(counts(open_host().load(file)), "97l 0f 0d");
}

}  // namespace
}  // namespace hotplan::mock
