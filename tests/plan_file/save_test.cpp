#include <sys/stat.h>

#include <algorithm>
#include <stdexcept>

#include "support/mock_files.hpp"

namespace hotplan::mock {
namespace {

namespace fs = std::filesystem;

class Save : public FileTest {
 protected:
  void SetUp() override {
    FileTest::SetUp();
    script().offer({bucket()});
    rival_script().offer({exact()});
  }
  /// One entry of each provider.
  Context used() const {
    Context context = open();
    call(context, {}, {.use = "mock"});
    call(context, {}, {.use = "rival"});
    return context;
  }
  ino_t inode() const {
    struct stat status{};
    EXPECT_EQ(stat(file.c_str(), &status), 0);
    return status.st_ino;
  }
};

TEST_F(Save, APathAndMemoryGetTheSameBytes) {
  Context context = used();
  context.save(file);
  EXPECT_EQ(read_bytes(file), context.save());
  Context other = open();
  EXPECT_EQ(counts(other.load(context.save())), "2l 0f 0d");
  EXPECT_EQ(other.save(), context.save());
  EXPECT_EQ(other.stats().builds, 0);
}

TEST_F(Save, APreparedSerializesItsOwnPlansOnly) {
  constexpr const char* kLine = "gemm dtype=f32 m=1..300 n=32 k=16";
  Prepared prepared;
  {
    Context context = used();
    prepared = context.prepare(kLine);
    Context other = open();
    EXPECT_EQ(other.load(prepared.serialize()).loaded, prepared.plan_count());
    EXPECT_EQ(other.prepare(kLine).plan_count(), prepared.plan_count());
    EXPECT_EQ(other.stats().queries, 0);
  }
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "gone", [&] { prepared.serialize(); }));
  EXPECT_EQ(counts(open().load(Prepared().serialize())), "0l 0f 0d");
}

TEST_F(Save, ThePlanFileIsTheOptionsElseTheVariablesAndIsOnlyRead) {
  const Bytes nothing = open().save();
  const Variable variable("HOTPLAN_PLAN_FILE", file);
  used();
  EXPECT_EQ(files_in_folder(), Names());
  EXPECT_TRUE(fails_with(ErrorCode::file_not_found, file.native(), [&] { open().load(file); }));
  used().save(file);
  EXPECT_EQ(open().save(), read_bytes(file));
  EXPECT_EQ(open({.plan_file = folder / "other"}).save(), nothing);
}

TEST_F(Save, OneProvidersNewVersionKeepsTheOthersEntries) {
  used().save(file);
  rival_script().set_version("2.0");
  Context context = open();
  EXPECT_EQ(counts(context.load(file)), "1l 1f 0d");
  call(context, {}, {.use = "mock"});
  EXPECT_EQ(context.stats().queries, 0);
  call(context, {}, {.use = "rival"});
  EXPECT_EQ(context.stats().queries, 1);
}

TEST_F(Save, ForeignEntriesSurviveInTheFileAndThroughMemory) {
  used().save(file);
  const Bytes first = read_bytes(file);
  set_device_model("Another GPU");
  Context context = used();
  context.save(file);
  context.load(first);
  const Bytes passed_on = context.save();
  set_device_model(kDeviceModel);
  EXPECT_EQ(counts(open().load(file)), "2l 2f 0d");
  EXPECT_EQ(counts(open().load(passed_on)), "2l 2f 0d");
}

TEST_F(Save, TheFasterEntryWinsAndATunedOneBeatsAnUntunedOne) {
  rival_script().offer({});
  const auto after_saving = [&](const char* name, double microseconds, Tuning tuning) {
    script().offer({timed(name, microseconds, Reach::exact), timed("slow", 900, Reach::exact)});
    Context context = open({.tuning = tuning});
    call(context);
    context.save(file);
    return candidates_in(file);
  };
  EXPECT_EQ(after_saving("untimed", 1, Tuning::off), Names{"untimed"});
  EXPECT_EQ(after_saving("good", 200, Tuning::exhaustive), Names{"good"});
  EXPECT_EQ(after_saving("worse", 300, Tuning::exhaustive), Names{"good"});
  EXPECT_EQ(after_saving("best", 100, Tuning::exhaustive), Names{"best"});
  EXPECT_EQ(after_saving("untimed", 1, Tuning::off), Names{"best"});
}

TEST_F(Save, ASaveThatChangesNothingWritesNothing) {
  used().save(file);
  fs::remove(file.string() + ".lock");
  const ino_t before = inode();
  used().save(file);
  open().save(file);
  EXPECT_EQ(inode(), before);
  EXPECT_EQ(files_in_folder(), Names{"plans.hotplan"});
}

TEST_F(Save, ALinkAndThePermissionsStay) {
  const fs::path link = folder / "link";
  fs::create_symlink(file.filename(), link);
  open().save(link);
  const fs::perms private_file = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(file, private_file);
  used().save(link);
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(counts(open().load(file)), "2l 0f 0d");
  EXPECT_EQ(fs::status(file).permissions(), private_file);
}

TEST_F(Save, ListAndPrune) {
  used().save(file);
  const PlanInfo first = list_plan_file(file).entries.at(0);
  EXPECT_EQ(first.line, "gemm dtype=f32 m=8 n=16 k=16 use=mock");
  EXPECT_EQ(first.provider + '/' + first.candidate + ' ' + first.provider_version + ' ' +
                first.device_model,
            "mock/bucket 1.0 Mock GPU");
  const auto rivals = [](const PlanInfo& entry) { return entry.provider == "rival"; };
  EXPECT_EQ(prune_plan_file(file, rivals), 1);
  EXPECT_EQ(candidates_in(file), Names{"bucket"});
  EXPECT_TRUE(fails_with(ErrorCode::file_not_found, "absent",
                         [&] { prune_plan_file(folder / "absent", rivals); }));
}

TEST_F(Save, WhatPruningsFilterThrowsComesOutAsItIs) {
  used().save(file);
  const Bytes before = read_bytes(file);
  const auto gives_up = [](const PlanInfo&) -> bool { throw std::out_of_range("mine"); };
  EXPECT_THROW(prune_plan_file(file, gives_up), std::out_of_range);
  EXPECT_EQ(read_bytes(file), before);
}

TEST_F(Save, RecordingWritesEachDistinctLineOnceAcrossContexts) {
  const Variable variable("HOTPLAN_RECORD", file);
  for (const int last : {9, 10}) {
    Context context = open();
    on_threads(4, [&](int) { sweep(context, 8, last); });
    context.prepare("gemm m=1..4 n=8 k=8");
  }
  const Bytes bytes = read_bytes(file);
  EXPECT_EQ(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()),
            "gemm dtype=f32 m=8 n=16 k=16\ngemm dtype=f32 m=9 n=16 k=16\n"
            "gemm dtype=f32 m=1..4 n=8 k=8\ngemm dtype=f32 m=10 n=16 k=16\n");
  const Variable nowhere("HOTPLAN_RECORD", folder / "absent" / "trace");
  EXPECT_TRUE(fails_with(ErrorCode::io_failure, "HOTPLAN_RECORD", [] { open(); }));
}

TEST_F(Save, EveryReleaseLoadsAndFollowsTheVersion1Fixture) {
  Candidate compiled = timed("compiled", 10, Reach::exact);
  compiled.saved_form = "machine code";
  script().offer({timed("default", 300), timed("tuned", 100), compiled});
  Context context = open();
  EXPECT_EQ(counts(context.load(FIXTURE_FOLDER "/v1.hotplan")), "3l 1f 0d");
  call(context, {.m = 131});
  EXPECT_EQ(last_candidate(), "tuned");
  EXPECT_NEAR(explained(context, gemm_problem(args_of({.m = 131})), "default").seconds, 300e-6,
              1e-9);
  const std::uint64_t queries_of_explain = context.stats().queries;
  settle(context, [&] { call(context, {.b_transposed = true}); });
  EXPECT_EQ(last_candidate(), "compiled");
  EXPECT_TRUE(script().record().builds.back().from_saved_form);
  EXPECT_EQ(context.stats().queries, queries_of_explain);
  set_device_model("Another GPU");
  EXPECT_EQ(counts(open().load(context.save())), "1l 3f 0d");
}

}  // namespace
}  // namespace hotplan::mock
