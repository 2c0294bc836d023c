// Threads do random things to one context while its providers and allocations fail. Every result
// must be right, and between rounds the context must agree with a model of it.
#include <algorithm>
#include <atomic>
#include <deque>
#include <memory>
#include <new>
#include <optional>
#include <random>
#include <stdexcept>
#include <tuple>

#include "stress/failing_new.hpp"
#include "support/c_caller.hpp"
#include "support/mock_files.hpp"
#include "support/small_envelopes.hpp"

namespace hotplan::stress {
namespace {

using namespace mock;

constexpr int kThreads = 8;
constexpr int kRounds = 5;
constexpr int kTurns = 60;
constexpr std::int64_t kMostRows = 40;

struct Model {
  /// A call that throws may have been counted already.
  std::atomic<std::uint64_t> calls_made{0};
  std::atomic<std::uint64_t> calls_failed{0};
  std::atomic<bool> builds_fail{false};
  std::atomic<unsigned> builds{0};
};

void offer_unreliable_candidates(Model& model) {
  const auto unreliable = [&](Candidate candidate) {
    candidate.on_build = [&](const mock::Problem&) {
      const unsigned number = model.builds_fail ? ++model.builds : 1;
      if (number % 5 == 0) throw std::runtime_error("the compiler crashed");
      if (number % 7 == 0) throw std::bad_alloc();
    };
    return candidate;
  };
  Candidate stateful = needing(2048, exact());
  stateful.owns_device_state = true;
  stateful.saved_form = "device code";
  Candidate choosy = needing(512, bucket(Grade::adequate));
  choosy.accepts = [](const mock::Problem& problem) { return m_of(problem) % 11 != 0; };
  script().offer({unreliable(stateful), unreliable(choosy)});
  rival_script().offer({unreliable(timed("quick", 0.5, Reach::exact)),
                        flawed(Flaw::launch_declines, timed("moody", 0.7, Reach::exact))});
}

/// One thread, with its own stream.
class Actor {
 public:
  Actor(Context context, Model& model, std::filesystem::path file, unsigned seed)
      : context_(std::move(context)),
        model_(model),
        file_(std::move(file)),
        on_cpu_(context_.device().name == "cpu"),
        random_(seed) {}

  void take_turn() {
    const int choice = below(100);
    if (choice < 20 && on_cpu_) return call_any_op();
    if (choice < 60) return call();
    if (choice < 66) return capture();
    if (choice < 74) return settle();
    if (choice < 80) return prepare();
    if (choice < 83) return prepared_.clear();
    if (choice < 87) return attempt([&] { context_.resize(below(9)); });
    if (choice < 89) return attempt([&] { context_.clear(); });
    if (choice < 91) return attempt([&] { context_.wait(); });
    if (choice < 94) return save_and_load();
    if (choice < 96) return attempt([&] { context_.save(file_); });
    limit_allocations(below(2) == 0 ? 1000 : unbounded);
  }

  /// Lets the stream's work run, and checks it.
  void settle() {
    if (captured_) {
      captured_->fill(below(13));
      stream_.replay(graph_);
    }
    stream_.finish();
    if (captured_) {
      EXPECT_TRUE(captured_->correct());
    }
    for (const Product& product : pending_) EXPECT_TRUE(product.correct());
    pending_.clear();
  }

  void let_go() {
    prepared_.clear();
    graph_.reset();
    captured_.reset();
  }

 private:
  int below(int count) { return static_cast<int>(random_() % count); }
  Shape draw_shape() {
    return {.m = 1 + below(below(2) == 0 ? 6 : kMostRows), .n = 4, .k = 4 << below(2)};
  }

  /// Whether it went through. Nothing but a lack of memory may stop it.
  template <class Action>
  bool succeeds(const Action& action) {
    try {
      // The mock device does not survive a failure of its own allocations.
      const FailingNew failure(on_cpu_ && below(3) == 0 ? below(4 << below(7)) : -1);
      action();
      return true;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::out_of_memory) << error.what();
      return false;
    }
  }
  template <class Action>
  void attempt(const Action& action) {
    succeeds(action);
  }

  CallOptions draw_options() {
    CallOptions options{.stream = on_cpu_ ? nullptr : stream_.handle(), .tag = below(8) / 7};
    options.cache = below(20) != 0;
    if (below(4) == 0) options.tuning = below(8) == 0 ? Tuning::exhaustive : Tuning::incremental;
    if (below(6) == 0) options.workspace = {workspace_.data(), std::size_t{256} << below(5)};
    return options;
  }

  bool run(const Product& product) {
    const CallOptions options = draw_options();
    const bool ran = succeeds([&] { product.run(context_, options); });
    ++(ran ? model_.calls_made : model_.calls_failed);
    EXPECT_TRUE(ran || on_cpu_) << "a GPU without memory still has its general path";
    EXPECT_TRUE(ran || product.untouched());
    return ran;
  }

  void call() {
    if (!run(pending_.emplace_back(draw_shape(), below(13)))) pending_.pop_back();
  }

  /// The mock device computes only a Product. Whatever a failed call leaves behind, the next one
  /// must be right.
  void call_any_op() {
    const hotplan::Problem problem =
        Envelope(test::kSmallEnvelopes.at(below(test::kSmallEnvelopes.size()))).draw(random_());
    Sample sample(context_, problem, random_());
    const CallOptions options = draw_options();
    ++(succeeds([&] { sample.run(context_, options); }) ? model_.calls_made : model_.calls_failed);
    EXPECT_EQ(sample.check(context_, options).failure, "") << problem.line();
    ++model_.calls_made;
  }

  void capture() {
    if (on_cpu_) return call();
    settle();
    stream_.begin_capture();
    run(captured_.emplace(draw_shape()));
    graph_ = stream_.end_capture();
  }

  void prepare() {
    const std::string rows = below(3) == 0 ? "3" : "1.." + std::to_string(2 + below(kMostRows));
    const Envelope envelope("gemm n=4 k=4 bias=1 m=" + rows);
    Prepared prepared;
    if (!succeeds([&] { prepared = context_.prepare(envelope); })) return;
    if (prepared_.size() == 2) prepared_.pop_front();
    prepared_.push_back(prepared);
  }

  void save_and_load() {
    const bool own = !prepared_.empty() && below(2) == 0;
    LoadResult result;
    attempt([&] { result = context_.load(own ? prepared_.back().serialize() : context_.save()); });
    EXPECT_EQ(result.damaged + result.foreign, 0);
  }

  Context context_;
  Model& model_;
  std::filesystem::path file_;
  bool on_cpu_;
  std::mt19937 random_;
  Memory workspace_{4096};
  std::deque<Product> pending_;
  std::optional<Product> captured_;
  Stream stream_;
  mock::Graph graph_;
  std::deque<Prepared> prepared_;
};

class RandomUse : public FileTest,
                  public testing::WithParamInterface<std::tuple<std::string, unsigned>> {};

TEST_P(RandomUse, KeepsResultsRightAndTheCacheSound) {
  const auto& [device, seed] = GetParam();
  Model model;
  offer_unreliable_candidates(model);
  const ContextOptions options{.device = device, .capacity = 6, .refine_after = {}};
  // With the mock device loaded, the CPU would refuse a Product's memory.
  const auto open_context = [&] {
    return options.device == "cpu" ? Context(options) : open(options);
  };
  Context context = open_context();
  std::deque<Actor> actors;
  for (unsigned number = 0; number < kThreads; ++number) {
    actors.emplace_back(context, model, file, (seed * kThreads) + number);
  }

  for (int round = 0; round < kRounds; ++round) {
    model.builds_fail = (round + seed) % 3 != 0;
    const bool freezes = round == kRounds - 1;
    Stats frozen;
    on_threads(kThreads, [&](int number) {
      for (int turn = 0; turn < kTurns; ++turn) {
        if (freezes && number == 0 && turn == kTurns / 4) {
          context.freeze();
          frozen = context.stats();
        }
        actors[number].take_turn();
      }
      actors[number].settle();
    });
    if (round % 2 == 1 || freezes) std::ranges::for_each(actors, &Actor::let_go);
    context.wait();

    const Stats stats = context.stats();
    const std::uint64_t counted = stats.hits + stats.covered + stats.misses;
    EXPECT_GE(counted, model.calls_made);
    EXPECT_LE(counted, model.calls_made + model.calls_failed);
    EXPECT_LE(stats.pinned, round % 2 == 1 || freezes ? 0 : stats.entries);
    EXPECT_LE(stats.entries - stats.pinned, context.capacity());
    if (freezes) {
      EXPECT_EQ(stats.builds, frozen.builds);
      EXPECT_LT(stats.trials, frozen.trials + kThreads) << "only calls under way may be timed";
    }
  }

  EXPECT_GT(device == "cpu" ? model.calls_failed.load() : context.stats().failed_builds, 0);
  context.save(file);
  const LoadResult reloaded = open_context().load(file);
  EXPECT_GT(reloaded.loaded, 0);
  EXPECT_EQ(reloaded.damaged + reloaded.foreign, 0);
}

TEST(RandomUseFromC, GetsRightResultsOrAStatusForLackOfMemory) {
  const test::CLibraries libraries("cpu");
  std::atomic<int> succeeded = 0;
  on_threads(kThreads, [&](int number) {
    const auto memory = std::make_unique<test::CCaller::Memory>();
    test::CCaller caller(libraries, *memory, number);
    std::mt19937 random(number);
    for (int turn = 0; turn < kTurns; ++turn) {
      const FailingNew failure(turn % 2 == 0 ? static_cast<int>(random() % (2 << turn % 11)) : -1);
      const bool went_through = caller.take_turn();
      EXPECT_TRUE(went_through || turn % 2 == 0);
      succeeded += went_through ? 1 : 0;
    }
  });
  EXPECT_LT(succeeded, kThreads * kTurns);
}

INSTANTIATE_TEST_SUITE_P(, RandomUse,
                         testing::Combine(testing::Values("mock", "cpu"), testing::Range(0U, 4U)),
                         [](const auto& named) {
                           return std::get<0>(named.param) + "_" +
                                  std::to_string(std::get<1>(named.param));
                         });

}  // namespace
}  // namespace hotplan::stress
