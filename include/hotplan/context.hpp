#pragma once

#include <hotplan/detail/packing.hpp>
#include <hotplan/export.hpp>
#include <hotplan/options.hpp>
#include <hotplan/problem.hpp>
#include <hotplan/reports.hpp>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace hotplan {

namespace impl {
class Planner;
struct Preparation;
}  // namespace impl

class Graph;
class Program;

/// Pins an envelope's plans outside the LRU until its last copy is dropped.
class HOTPLAN_API Prepared {
 public:
  /// Pins nothing.
  Prepared() = default;

  /// A workspace of this many bytes, at any address, serves the whole envelope.
  std::size_t workspace_size() const noexcept;
  std::size_t plan_count() const noexcept;
  /// A plan file's bytes, of these plans only. The context must still be alive.
  std::vector<std::byte> serialize() const;

 private:
  friend class Context;

  std::shared_ptr<const impl::Preparation> state_;
  std::weak_ptr<impl::Planner> planner_;
};

/// One device, its providers, the plan cache and the planner's worker. Any number of threads and
/// streams may share a context. A copy is another handle to the same one.
class HOTPLAN_API Context {
 public:
  explicit Context(const ContextOptions& options = {}) : Context(detail::pack(options), 0) {}

  /// Builds the envelope's plans and loads their kernels. Pass the options that the calls will.
  Prepared prepare(const Envelope& envelope, const CallOptions& options = {}) {
    return prepare_packed(envelope, detail::pack(options));
  }
  Prepared prepare(std::string_view line, const CallOptions& options = {}) {
    return prepare(Envelope(line), options);
  }

  /// Checks the graph, and prepares every op over the ranges of its sizes. In hotplan/program.hpp.
  inline Program compile(const Graph& graph, const CallOptions& options = {});

  /// Merges the context's plans and decisions into a plan file, after wait(). They are on the disk
  /// when it returns.
  void save(const std::filesystem::path& path) { save_file(path.native()); }
  /// The same bytes, in memory.
  std::vector<std::byte> save();
  /// Merges a plan file into the context. Its plans are built when they are first needed.
  LoadResult load(const std::filesystem::path& path) {
    return detail::collect<LoadResult>([&](const auto& visit) { load_file(path.native(), visit); })
        .front();
  }
  LoadResult load(std::span<const std::byte> bytes) {
    return detail::collect<LoadResult>([&](const auto& visit) { load_bytes(bytes, visit); })
        .front();
  }

  /// Returns when the worker has nothing left to do.
  void wait();
  /// From now on nothing is built, loaded or timed: a miss takes a shape-agnostic plan that the
  /// context has, or else the general path.
  void freeze();
  /// Keeps the most recently used entries. 0 turns caching off; `unbounded` lifts the limit.
  void resize(std::size_t capacity);
  /// Drops every entry that no Prepared pins, and all idle workspace. What was tuned or loaded
  /// is still followed.
  void clear();

  std::size_t capacity() const;
  Stats stats() const {
    Stats stats;
    read_stats(stats, sizeof stats);
    return stats;
  }
  DeviceInfo device() const {
    return detail::collect<DeviceInfo>([&](const auto& visit) { visit_device(visit); }).front();
  }
  /// In rank order, followed by those that were skipped.
  std::vector<ProviderInfo> providers() const {
    return detail::collect<ProviderInfo>([&](const auto& visit) { visit_providers(visit); });
  }
  /// Every candidate, best first, and then every refusal. Builds nothing.
  std::vector<CandidateInfo> explain(const Problem& problem,
                                     const CallOptions& options = {}) const {
    return detail::collect<CandidateInfo>(
        [&](const auto& visit) { visit_candidates(problem, detail::pack(options), visit); });
  }

  /// For the ops' wrappers, such as gemm().
  void run(const detail::Call& call, const detail::PackedCallOptions& options);

 private:
  friend struct impl::Access;
  // The second parameter keeps `Context({...})` from being ambiguous.
  Context(const detail::PackedContextOptions& options, int);
  Prepared prepare_packed(const Envelope& envelope, const detail::PackedCallOptions& options);
  Program compile_packed(const Graph& graph, const detail::PackedCallOptions& options);
  void save_file(std::string_view path);
  void load_file(std::string_view path, const detail::Visitor<LoadResult>& visit);
  void load_bytes(std::span<const std::byte> bytes, const detail::Visitor<LoadResult>& visit);
  void read_stats(Stats& stats, std::size_t size) const;
  void visit_device(const detail::Visitor<DeviceInfo>& visit) const;
  void visit_providers(const detail::Visitor<ProviderInfo>& visit) const;
  void visit_candidates(const Problem& problem, const detail::PackedCallOptions& options,
                        const detail::Visitor<CandidateInfo>& visit) const;

  std::shared_ptr<impl::Planner> state_;
};

}  // namespace hotplan
