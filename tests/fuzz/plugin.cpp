// Serialized plugins: what loads survives being serialized, and runs in the workspace that it
// names.
#define XXH_INLINE_ALL
#include <xxhash.h>
#include <hotplan/plugin.hpp>

#include <cstdint>
#include <cstring>
#include <span>

#include "fuzz/target.hpp"
#include "plugin/graphs.hpp"

namespace hotplan::fuzz {
namespace {

// From docs/tensorrt.md.
constexpr std::size_t kChecksumAt = 12;
constexpr std::size_t kLengthAt = 20;
constexpr std::size_t kPayloadAt = 24;

/// Mends the payload's length and checksum, so that a mutation reaches the fields behind them.
std::string seal(std::string_view input) {
  std::string bytes(input);
  if (bytes.size() < kPayloadAt) return bytes;
  const auto length = static_cast<std::uint32_t>(bytes.size() - kPayloadAt);
  const std::uint64_t checksum = XXH3_64bits(&bytes[kPayloadAt], length);
  std::memcpy(&bytes[kChecksumAt], &checksum, sizeof checksum);
  std::memcpy(&bytes[kLengthAt], &length, sizeof length);
  return bytes;
}

std::optional<PluginLifecycle> load(std::span<const std::byte> bytes) {
  return unless_refused(
      {ErrorCode::bad_file, ErrorCode::newer_file, ErrorCode::syntax, ErrorCode::invalid_argument},
      [&] { return PluginLifecycle::deserialize(fresh_context(), bytes); });
}

/// The seeds' call, on exactly the memory that the plugin asks for. A changed graph may refuse it.
void enqueue(PluginLifecycle& plugin) {
  if (plugin.workspace_size() > 1 << 20) return;
  std::vector<std::byte> workspace(plugin.workspace_size());
  const std::vector<float> x(6, 1);
  std::vector<float> y(6);
  unless_refused({ErrorCode::invalid_argument}, [&] {
    plugin.enqueue(std::array{Tensor(x.data(), {3, 2})}, std::array{Tensor(y.data(), {3, 2})},
                   workspace.data(), nullptr);
    return true;
  });
}

bool run(std::string_view input) {
  const std::string sealed = seal(input);
  if (sealed != input) load(std::as_bytes(std::span(input)));
  std::optional<PluginLifecycle> plugin = load(std::as_bytes(std::span(sealed)));
  if (!plugin) return false;
  const std::optional<PluginLifecycle> again = load(plugin->serialize());
  require(again && again->variant_count() == plugin->variant_count() &&
              again->workspace_size() == plugin->workspace_size(),
          "a plugin survives being serialized");
  enqueue(*plugin);
  return true;
}

std::vector<std::string> seeds() {
  const auto rows = [](std::int64_t count, DType dtype) {
    return std::array{Tensor(nullptr, dtype, {count, 2})};
  };
  PluginLifecycle plugin(fresh_context(),
                         std::array{test::layer_norm_graph(), test::layer_norm_graph(DType::bf16)});
  std::vector<std::string> states;
  const auto add = [&] {
    const std::vector<std::byte> bytes = plugin.serialize();
    states.emplace_back(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  add();
  for (const DType dtype : {DType::f32, DType::bf16}) {
    plugin.configure(rows(1, dtype), rows(2, dtype), rows(4, dtype));
    add();
  }
  return states;
}

}  // namespace

const Target kPlugin{"plugin", run, seeds};

}  // namespace hotplan::fuzz
