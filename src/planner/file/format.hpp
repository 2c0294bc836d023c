// The bytes of a plan file. docs/plan-file-format.md describes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "planner/file/entry.hpp"

namespace hotplan::impl {

inline constexpr std::uint32_t kPlanFileVersion = 1;
inline constexpr std::size_t kMaxPlanFileBytes = std::size_t{512} << 20;
inline constexpr std::size_t kMaxPlanEntries = 250'000;

struct PlanFile {
  std::vector<EntryPtr> entries;
  std::uint64_t damaged = 0;
};

/// Skips and counts what is damaged. Throws, naming `subject`, if the bytes are not a plan file,
/// are past a limit or need a newer reader.
PlanFile decode_plan_file(std::span<const std::byte> bytes, std::string_view subject);
/// Throws past a limit.
std::vector<std::byte> encode_plan_file(std::span<const EntryPtr> entries,
                                        std::string_view subject);

/// The same for entries that are the same in a file.
std::uint64_t fingerprint(const PlanEntry& entry);
/// No less than the entry takes in a file.
std::size_t size_bound(const PlanEntry& entry);

}  // namespace hotplan::impl
