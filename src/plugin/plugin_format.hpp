// A plugin as bytes. docs/tensorrt.md describes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/bytes.hpp"
#include "plugin/variant.hpp"

namespace hotplan::impl {

inline constexpr std::uint32_t kPluginFormatVersion = 1;

struct SavedProfile {
  std::uint32_t variant = 0;
  std::uint64_t workspace_bytes = 0;
  std::vector<SizeRange> ranges{};
  std::vector<std::vector<std::byte>> plan_files{};
};

struct SavedPlugin {
  std::vector<std::string> graphs;
  std::vector<SavedProfile> profiles;
};

std::vector<std::byte> encode_plugin(const SavedPlugin& plugin);
SavedPlugin decode_plugin(Bytes bytes);

}  // namespace hotplan::impl
