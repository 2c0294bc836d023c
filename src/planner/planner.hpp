// A context's state.
#pragma once

#include <hotplan/detail/packing.hpp>
#include <hotplan/reports.hpp>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/invocation.hpp"
#include "planner/preparation.hpp"
#include "planner/selector.hpp"
#include "runtime/address_check.hpp"
#include "runtime/launcher.hpp"
#include "runtime/provider_set.hpp"

namespace hotplan::impl {

class Planner : public std::enable_shared_from_this<Planner> {
 public:
  static std::shared_ptr<Planner> make(const detail::PackedContextOptions& options);
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;
  ~Planner();

  void run(Invocation& call, const detail::PackedCallOptions& options);
  std::shared_ptr<const Preparation> prepare(Envelope envelope,
                                             const detail::PackedCallOptions& options);
  std::vector<CandidateInfo> explain(Problem problem, const detail::PackedCallOptions& options);

  void wait() { launcher_.worker().wait(); }
  void freeze();
  void resize(std::size_t capacity) { store_.cache().resize(capacity); }
  void clear();

  std::size_t capacity() const { return cache_disabled_ ? 0 : store_.cache().capacity(); }
  Stats stats() const;
  const ProviderSet& providers() const { return providers_; }
  bool inherited() const { return birthplace_.inherited(); }

 private:
  Planner(const detail::PackedContextOptions& options, const std::vector<ProviderLibrary>& users);

  Selection select(const Invocation& call, const detail::PackedCallOptions& options,
                   const Room& room, bool& missed);
  /// Makes the call one whose plans all fit this workspace.
  Selection select_within(const Workspace& workspace, Invocation& call,
                          const detail::PackedCallOptions& options, bool& missed);
  PlanPtr general_plan(const Problem& problem);

  Birthplace birthplace_;
  bool cache_disabled_;
  ProviderSet providers_;
  AddressCheck addresses_;
  Counters counters_;
  Builder builder_;
  PlanStore store_;
  Launcher launcher_;
  Refiner refiner_;
  Selector selector_;
  Preparer preparer_;
  std::atomic<bool> warned_of_memory_{false};
  std::mutex general_mutex_;
  std::map<const Op*, PlanPtr> general_;
};

}  // namespace hotplan::impl
