// What a plugin and all its clones share. An engine may configure one clone and serialize another.
#pragma once

#include <hotplan/program.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "plugin/plugin_format.hpp"
#include "plugin/variant.hpp"

namespace hotplan::impl {

struct Profile {
  bool contains(std::size_t of_variant, std::span<const std::int64_t> sizes) const;

  std::size_t variant;
  std::vector<SizeRange> ranges;
  /// The first runs every size. A second one only pins the exact plans at `opt`.
  std::vector<std::shared_ptr<const Program>> programs;
  /// What the engine was told. Plans restored on another device may need more.
  std::uint64_t workspace_bytes;
};
using ProfilePtr = std::shared_ptr<const Profile>;

/// For any number of threads.
class Lineage {
 public:
  Lineage(Context context, std::span<const Graph> graphs);
  static std::shared_ptr<Lineage> restore(Context context, const SavedPlugin& saved);
  SavedPlugin save() const;

  const std::vector<Variant>& variants() const { return variants_; }
  /// Throws if none takes their types.
  std::size_t variant_for(std::span<const Tensor> inputs) const;

  /// Builds a profile's plans, and does not record it.
  Profile plan(std::size_t variant, std::vector<SizeRange> ranges) const;
  void record(std::size_t variant, const std::vector<SizeRange>& ranges);
  /// Takes no lock.
  std::size_t profile_count() const { return profile_count_; }
  /// In the order in which they came.
  std::vector<ProfilePtr> profiles() const;

 private:
  void add(Profile profile);
  /// Under the mutex.
  bool has(std::size_t variant, const std::vector<SizeRange>& ranges) const;

  Context context_;
  std::vector<Variant> variants_;
  mutable std::mutex mutex_;
  std::vector<ProfilePtr> profiles_;
  std::atomic<std::size_t> profile_count_ = 0;
};

}  // namespace hotplan::impl
