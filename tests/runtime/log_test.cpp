#include <algorithm>
#include <mutex>
#include <stdexcept>

#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

class Log : public MockTest {
 protected:
  void TearDown() override {
    set_log_callback({});
    MockTest::TearDown();
  }

  void listen(LogLevel level) {
    messages_.clear();
    set_log_callback(
        [this](LogLevel, std::string_view text) {
          const std::scoped_lock lock(mutex_);
          messages_.emplace_back(text);
        },
        level);
  }

  std::ptrdiff_t heard(const std::string& part) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::count_if(
        messages_, [&](const std::string& text) { return text.find(part) != std::string::npos; });
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> messages_;
};

TEST_F(Log, BuildsAreInfoAndCallsAreDebugAndBothGiveTheProblemLine) {
  const std::string line = gemm_problem(args_of({})).line();
  for (const auto& [level, messages] :
       {std::pair{LogLevel::warning, 0}, {LogLevel::info, 1}, {LogLevel::debug, 3}}) {
    listen(level);
    Context context = open();
    call(context);
    call(context);
    EXPECT_EQ(heard(line), messages);
    EXPECT_EQ(heard("mock/general"), messages);
  }
}

TEST_F(Log, ASkippedProviderIsAWarning) {
  listen(LogLevel::warning);
  open({.providers = {provider_path("faulty/null_entry")}});
  EXPECT_EQ(heard("this machine lacks what it needs"), 1);
}

TEST_F(Log, APlanFileOfWhichNothingAppliesWarnsOnceAndSaysWhy) {
  const auto saved_by = [&](Context context) {
    call(context);
    return context.save();
  };
  script().offer({exact()});
  const std::vector<std::byte> of_mock = saved_by(open());
  const std::vector<std::byte> of_host = saved_by(open_host());
  listen(LogLevel::warning);
  open().load(of_mock);
  open().load(open().save());
  EXPECT_EQ(heard(""), 0);

  Context context = open();
  context.load(of_host);
  context.load(of_host);
  EXPECT_EQ(heard(""), 1);
  EXPECT_EQ(heard("thread"), 1);
  EXPECT_EQ(heard("but this device is '" + context.device().model + "'"), 1);

  script().set_version("2.0");
  open().load(of_mock);
  EXPECT_EQ(heard("is for version '1.0' of mock, but this is '2.0'"), 1);

  Context newer = open();
  newer.load(of_mock);
  const std::vector<std::byte> of_both = saved_by(newer);
  listen(LogLevel::warning);
  EXPECT_EQ(open().load(of_both).foreign, 1);
  EXPECT_EQ(heard(""), 0);
}

TEST_F(Log, AThrashingCacheWarnsOnce) {
  listen(LogLevel::warning);
  Context context = open({.capacity = 64});
  for (int tag = 0; tag < 1000; ++tag) call(context, {}, {.tag = tag});
  EXPECT_EQ(heard("capacity"), 1);
}

TEST_F(Log, AnEmptyCallbackEndsTheMessages) {
  listen(LogLevel::debug);
  set_log_callback({});
  Context context = open();
  call(context);
  EXPECT_EQ(heard(""), 0);
}

TEST_F(Log, ACallbackThatThrowsFailsNoCall) {
  set_log_callback([](LogLevel, std::string_view) { throw std::runtime_error("disk full"); },
                   LogLevel::debug);
  Context context = open();
  const Product product;
  product.run(context);
  EXPECT_TRUE(product.correct());
}

}  // namespace
}  // namespace hotplan::mock
