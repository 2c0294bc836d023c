// The plugin lifecycle on the mock GPU: what it builds, and whose stream and workspace it uses.
#include <hotplan/plugin.hpp>

#include <array>
#include <atomic>
#include <optional>

#include "plugin/graphs.hpp"
#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

using Lifecycle = MockTest;
using test::configure_product;
using test::product_graph;

void enqueue(PluginLifecycle& plugin, const Product& product, const Memory& workspace,
             void* stream = nullptr) {
  const GemmArgs& args = product.args();
  plugin.enqueue(std::array{args.a, args.b, args.bias}, std::array{args.out}, workspace.data(),
                 stream);
}

bool runs(PluginLifecycle& plugin, std::int64_t m, const Memory& workspace) {
  const Product product({.m = m});
  enqueue(plugin, product, workspace);
  return product.correct();
}

bool used(const Memory& workspace, std::size_t bytes) {
  const auto* const given = static_cast<const std::byte*>(script().last_run().workspace);
  return given >= workspace.data() && given < workspace.data() + bytes;
}

/// 1000 bytes for each row.
Candidate growing() {
  Candidate candidate = bucket();
  candidate.workspace = [](const Problem& problem) { return 1000 * m_of(problem); };
  return candidate;
}

TEST_F(Lifecycle, EnqueueUsesTheGivenStreamAndWorkspaceAndAsksNothingOfTheDevice) {
  script().offer({growing()});
  Context context = open();
  PluginLifecycle plugin(context, product_graph());
  configure_product(plugin, 1, 8, 100);
  EXPECT_GE(plugin.workspace_size(), 100'000);
  EXPECT_EQ(ledger().allocations, 0);
  const Memory workspace(plugin.workspace_size());
  const Stream stream;
  const Stats before = context.stats();
  for (int m = 1; m <= 100; ++m) {
    const Product product({.m = m});
    enqueue(plugin, product, workspace, stream.handle());
    EXPECT_TRUE(product.untouched());
    stream.finish();
    EXPECT_TRUE(product.correct()) << m;
    EXPECT_TRUE(used(workspace, plugin.workspace_size()));
  }
  EXPECT_EQ(ledger().allocations, 0);
  EXPECT_EQ(ledger().synchronizations, 0);
  EXPECT_EQ(context.stats().queries, before.queries);
  EXPECT_EQ(context.stats().builds, before.builds);
}

TEST_F(Lifecycle, OnlyOptGetsAnExactPlanAndALoadRestoresItWithoutAQuery) {
  Candidate slow = exact();
  slow.saved_form = "compiled";
  script().offer({slow, family()});
  std::vector<std::byte> bytes;
  for (const bool loaded : {false, true}) {
    Context context = open();
    PluginLifecycle plugin = loaded ? PluginLifecycle::deserialize(context, bytes)
                                    : PluginLifecycle(context, product_graph());
    if (!loaded) configure_product(plugin, 1, 37, 100);
    const Memory workspace(plugin.workspace_size());
    for (const int m : {1, 36, 37, 100}) {
      EXPECT_TRUE(runs(plugin, m, workspace));
      EXPECT_EQ(last_candidate(), m == 37 ? "exact" : "family");
    }
    EXPECT_EQ(context.stats().misses, 0);
    EXPECT_EQ(context.stats().queries == 0, loaded);
    bytes = plugin.serialize();
  }
  EXPECT_EQ(builds_of("exact"), 2);
  EXPECT_EQ(std::ranges::count(script().record().builds, true, &Build::from_saved_form), 1);
}

TEST_F(Lifecycle, ItSerializesItsOwnPlansOnly) {
  script().offer({exact()});
  Context context = open();
  PluginLifecycle plugin(context, product_graph());
  configure_product(plugin, 8, 8, 8);
  const std::vector<std::byte> alone = plugin.serialize();
  PluginLifecycle neighbour(context, product_graph());
  configure_product(neighbour, 9, 9, 9);
  configure_product(plugin, 8, 8, 8);
  EXPECT_EQ(plugin.serialize(), alone);
  EXPECT_NE(neighbour.serialize(), alone);
}

TEST_F(Lifecycle, ItsPlansSurviveEvictionAndItsContextsHandle) {
  script().offer({exact()});
  std::optional<Context> context = open({.capacity = 1});
  PluginLifecycle plugin(*context, product_graph());
  configure_product(plugin, 8, 8, 8);
  sweep(*context, 20, 25);
  context->clear();
  context.reset();
  const std::size_t builds = builds_of("exact");
  EXPECT_TRUE(runs(plugin, 8, Memory(plugin.workspace_size())));
  EXPECT_EQ(builds_of("exact"), builds);
}

TEST_F(Lifecycle, WhereProfilesOverlapItStaysWithinTheSmallerWorkspace) {
  Candidate hungry = needing(500'000, exact());
  hungry.takes = [](const Problem& problem) { return m_of(problem) == 8; };
  script().offer({hungry, bucket()});
  PluginLifecycle plugin(open(), product_graph());
  configure_product(plugin, 1, 2, 10);
  const std::size_t promised = plugin.workspace_size();
  PluginLifecycle clone = plugin;
  configure_product(clone, 8, 8, 8);
  EXPECT_GE(plugin.workspace_size(), 500'000);
  EXPECT_TRUE(runs(plugin, 8, Memory(promised)));
  EXPECT_EQ(last_candidate(), "bucket");
}

TEST_F(Lifecycle, OnADeviceWhosePlansNeedMoreItLeavesTheEnginesWorkspaceAlone) {
  script().offer({bucket()});
  PluginLifecycle built(open(), product_graph());
  configure_product(built, 1, 8, 100);
  set_device_model("Another GPU");
  script().offer({growing()});
  PluginLifecycle loaded = PluginLifecycle::deserialize(open(), built.serialize());
  EXPECT_EQ(loaded.workspace_size(), built.workspace_size());
  const Memory workspace(built.workspace_size());
  EXPECT_TRUE(runs(loaded, 100, workspace));
  EXPECT_NE(script().last_run().workspace, nullptr);
  EXPECT_FALSE(used(workspace, built.workspace_size()));
}

TEST_F(Lifecycle, AShapeOutsideEveryProfileRunsOnTheContextsWorkspace) {
  script().offer({growing()});
  PluginLifecycle plugin(open(), product_graph());
  configure_product(plugin, 1, 2, 4);
  const std::vector<std::byte> before = plugin.serialize();
  const Memory workspace(plugin.workspace_size());
  for (const int m : {50, 3, 50, 60}) {
    EXPECT_TRUE(runs(plugin, m, workspace));
    EXPECT_EQ(used(workspace, plugin.workspace_size()), m == 3);
  }
  EXPECT_EQ(plugin.serialize(), before);
}

TEST_F(Lifecycle, ADeterministicContextTakesAPluginWithoutItsPlans) {
  script().offer({bucket()});
  PluginLifecycle built(open(), product_graph());
  configure_product(built, 1, 8, 20);
  Context strict = open({.deterministic = true});
  PluginLifecycle loaded = PluginLifecycle::deserialize(strict, built.serialize());
  EXPECT_TRUE(runs(loaded, 19, Memory(loaded.workspace_size())));
  EXPECT_EQ(strict.stats().restored, 0);
}

TEST_F(Lifecycle, ClonesOnManyThreadsBuildEachShapeOnce) {
  script().offer({exact()});
  const PluginLifecycle original(open(), product_graph());
  std::atomic<int> correct = 0;
  on_threads(6, [&](int thread) {
    PluginLifecycle clone = original;
    const int m = 8 + thread % 2;
    configure_product(clone, m, m, m);
    correct += runs(clone, m, Memory(clone.workspace_size())) ? 1 : 0;
  });
  EXPECT_EQ(correct, 6);
  EXPECT_EQ(builds_of("exact"), 2);
}

}  // namespace
}  // namespace hotplan::mock
