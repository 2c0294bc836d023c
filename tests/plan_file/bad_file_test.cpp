#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "support/mock_files.hpp"

namespace hotplan::mock {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kHeaderBytes = 24;

class BadFile : public FileTest {
 protected:
  /// Three entries of one length.
  Bytes good_bytes() const {
    script().offer({exact()});
    Context context = open();
    sweep(context, 1, 3);
    return context.save();
  }
  void expect_refused(ErrorCode code, const std::string& words) const {
    EXPECT_TRUE(fails_with(code, words, [&] { open().load(file); }));
    EXPECT_TRUE(fails_with(code, words, [&] { open({.plan_file = file}); }));
    EXPECT_TRUE(fails_with(code, words, [&] { open().save(file); }));
    EXPECT_TRUE(fails_with(code, words, [&] { list_plan_file(file); }));
    EXPECT_TRUE(fails_with(code, words,
                           [&] { prune_plan_file(file, [](const PlanInfo&) { return true; }); }));
    EXPECT_EQ(files_in_folder(), Names{"plans.hotplan"});
  }
};

TEST_F(BadFile, TruncationAtAnyLengthKeepsTheWholeEntries) {
  const Bytes bytes = good_bytes();
  const std::size_t entry_bytes = (bytes.size() - kHeaderBytes) / 3;
  Context context = open();
  for (std::size_t length = 0; length < bytes.size(); ++length) {
    const std::size_t whole = (std::max(length, kHeaderBytes) - kHeaderBytes) / entry_bytes;
    EXPECT_EQ(counts(context.load(std::span(bytes).first(length))),
              counts({.loaded = whole, .damaged = length < kHeaderBytes ? 1 : 3 - whole}))
        << length;
  }
}

TEST_F(BadFile, AFlipOfAnyBitCostsAtMostOneEntry) {
  const Bytes bytes = good_bytes();
  Context context = open();
  for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    Bytes flipped = bytes;
    flipped[bit / 8] ^= std::byte{1} << (bit % 8);
    ASSERT_EQ(counts(context.load(flipped)), bit / 8 < kHeaderBytes ? "3l 0f 1d" : "2l 0f 1d")
        << bit;
  }
  EXPECT_EQ(context.save(), bytes);
}

TEST_F(BadFile, ASaveRepairsADamagedOrEmptyFile) {
  Bytes bytes = good_bytes();
  bytes.pop_back();
  for (const auto& [content, after] : {std::pair(bytes, "3l 0f 0d"), {Bytes(), "1l 0f 0d"}}) {
    write_bytes(file, content);
    Context context = open({.plan_file = file});
    call(context, {.m = 9});
    context.save(file);
    EXPECT_EQ(counts(open().load(file)), after);
  }
}

TEST_F(BadFile, AnotherKindOfFileIsRefusedAndNeverReplaced) {
  for (const std::string_view text :
       {"x", "gemm m=1 n=1 k=1\ngemm m=2 n=2 k=2\ngemm m=3 n=3 k=3\n"}) {
    write_bytes(file, std::as_bytes(std::span(text)));
    expect_refused(ErrorCode::bad_file, "not a plan file");
    EXPECT_EQ(fs::file_size(file), text.size());
  }
}

TEST_F(BadFile, ANewerFileIsRefusedByBothVersionsAndNeverReplaced) {
  fs::copy_file(FIXTURE_FOLDER "/needs-v99.hotplan", file);
  expect_refused(ErrorCode::newer_file, "plan file version 99");
  expect_refused(ErrorCode::newer_file, "reads up to version 1");
  EXPECT_EQ(read_bytes(file), read_bytes(FIXTURE_FOLDER "/needs-v99.hotplan"));
}

TEST_F(BadFile, OnePastTheLimitIsRefusedUnread) {
  write_bytes(file, good_bytes());
  // Sparse, and too large to read by mistake.
  fs::resize_file(file, std::uintmax_t{1} << 40);
  expect_refused(ErrorCode::bad_file, "the limit is 512 MiB");
}

TEST_F(BadFile, OneThatPromisesTooManyEntriesIsRefused) {
  const auto promise = [&](std::uint32_t entries) {
    Bytes bytes = good_bytes();
    std::memcpy(&bytes[12], &entries, sizeof entries);
    const std::uint64_t checksum = XXH3_64bits(bytes.data(), 16);
    std::memcpy(&bytes[16], &checksum, sizeof checksum);
    write_bytes(file, bytes);
  };
  promise(250'000);
  EXPECT_EQ(counts(open().load(file)), "3l 0f 249997d");
  promise(250'001);
  expect_refused(ErrorCode::bad_file, "250000 entries");
}

TEST_F(BadFile, WhatIsNotARegularFileIsRefused) {
  fs::create_directory(file);
  expect_refused(ErrorCode::bad_file, "not a regular file");
  fs::remove(file);
  ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
  expect_refused(ErrorCode::bad_file, "not a regular file");
  fs::remove(file);
  fs::create_symlink(file, file);
  expect_refused(ErrorCode::io_failure, "symbolic links");
}

TEST_F(BadFile, APathThatLeadsNowhereIsAnError) {
  EXPECT_TRUE(fails_with(ErrorCode::io_failure, "absent",
                         [&] { open().save(folder / "absent" / "plans"); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "empty", [&] { open().save(""); }));
}

}  // namespace
}  // namespace hotplan::mock
