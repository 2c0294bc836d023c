// What clones, serialized bytes and the shared context carry.
#include <hotplan/plugin.hpp>

#include <array>
#include <cmath>
#include <optional>

#include "plugin/graphs.hpp"
#include "support/child_process.hpp"
#include "support/errors.hpp"
#include "support/mock_files.hpp"

namespace hotplan::test {
namespace {

using Row = std::array<float, 2>;
constexpr Row kNormed{-0.5F, 0.5F};

std::array<Tensor, 1> rows(std::int64_t count) { return {Tensor(nullptr, DType::f32, {count, 2})}; }

PluginLifecycle configured_norm() {
  PluginLifecycle plugin(shared_context("cpu"), layer_norm_graph());
  plugin.configure(rows(1), rows(2), rows(4));
  return plugin;
}

Row normed_by(PluginLifecycle plugin) {
  const Row x{-1, 1};
  Row y{NAN, NAN};
  std::vector<std::byte> workspace(plugin.workspace_size());
  plugin.enqueue(std::array{Tensor(x.data(), {1, 2})}, std::array{Tensor(y.data(), {1, 2})},
                 workspace.data(), nullptr);
  return y;
}

PluginLifecycle loaded(std::span<const std::byte> bytes) {
  return PluginLifecycle::deserialize(shared_context("cpu"), bytes);
}

TEST(PluginState, ACloneOutlivesTheOriginalAndSoDoItsBytes) {
  std::optional<PluginLifecycle> original = configured_norm();
  const PluginLifecycle clone = *original;
  original.reset();
  EXPECT_EQ(normed_by(clone), kNormed);
  EXPECT_EQ(normed_by(loaded(clone.serialize())), kNormed);
}

TEST(PluginState, BytesOfVersionOneStayReadable) {
  const PluginLifecycle plugin = loaded(mock::read_bytes(PLUGIN_FIXTURES "/v1.plugin"));
  EXPECT_EQ(plugin.workspace_size(), 4351);
  EXPECT_EQ(normed_by(plugin), kNormed);
}

TEST(PluginState, EveryTruncationAndEveryFlippedByteIsRefused) {
  const std::vector<std::byte> whole = configured_norm().serialize();
  for (std::size_t at = 0; at < whole.size(); ++at) {
    ASSERT_TRUE(fails_with(ErrorCode::bad_file, "Plugin", [&] { loaded({whole.data(), at}); }))
        << at;
    std::vector<std::byte> damaged = whole;
    damaged[at] ^= std::byte{0x40};
    const bool in_version = at >= 8 && at < 12;
    ASSERT_TRUE(fails_with(in_version ? ErrorCode::newer_file : ErrorCode::bad_file,
                           in_version ? "reads up to version 1" : "bytes",
                           [&] { loaded(damaged); }))
        << at;
  }
}

TEST(PluginState, ADeviceHasOneSharedContextUnderAllItsNames) {
  const std::uint64_t before = shared_context("CPU:0").stats().builds;
  const Prepared prepared = shared_context("cpu").prepare("gemm m=3 n=5 k=7");
  EXPECT_EQ(shared_context("CPU:0").stats().builds, before + 1);
  EXPECT_TRUE(is_rejected("not a device", [] { shared_context("abacus"); }));
}

TEST(PluginState, AForkedChildGetsASharedContextOfItsOwn) {
  const PluginLifecycle of_parent = configured_norm();
  EXPECT_EQ(outcome_in_child([] { return normed_by(configured_norm()) == kNormed ? 0 : 1; }), 0);
}

}  // namespace
}  // namespace hotplan::test
