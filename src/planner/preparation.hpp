// What `prepare` builds and pins.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/envelope.hpp"
#include "core/process.hpp"
#include "planner/bucket_list.hpp"
#include "planner/plan_store.hpp"
#include "planner/tuning/tuning_job.hpp"

namespace hotplan::impl {

struct Preparation {
  explicit Preparation(std::weak_ptr<PlanCache> in) : cache(std::move(in)) {}
  Preparation(const Preparation&) = delete;
  Preparation& operator=(const Preparation&) = delete;
  /// Hands the entries to the LRU.
  ~Preparation();

  std::weak_ptr<PlanCache> cache;
  Birthplace birthplace;
  std::vector<StoredKey> pinned;
  std::vector<Lease> leases;
  std::size_t plan_count = 0;
  std::uint64_t aligned_workspace_bytes = 0;
};

/// Tunes a plan that is being prepared, or gets ready to. Returns the plan that serves now, and
/// raises `workspace_bytes` to what a candidate that may yet win needs.
using PrepareTuning = std::function<PlanPtr(const TuningTarget&, const PlanPtr& current,
                                            std::uint64_t& workspace_bytes)>;

class Preparer {
 public:
  Preparer(PlanStore& store, const Decisions& decisions, std::size_t budget,
           Determinism determinism)
      : store_(store), decisions_(decisions), budget_(budget), determinism_(determinism) {}

  /// `cache` is the store's, under the ownership of its context. Without one, plans are built only
  /// to learn their workspace.
  std::shared_ptr<const Preparation> prepare(Envelope envelope, const Workspace& workspace,
                                             const std::shared_ptr<PlanCache>& cache,
                                             const PrepareTuning& tuning);
  /// The same for a program's ops.
  std::shared_ptr<const Preparation> prepare(std::span<const BucketList> lists,
                                             const std::shared_ptr<PlanCache>& cache,
                                             const PrepareTuning& tuning);

 private:
  PlanStore& store_;
  const Decisions& decisions_;
  std::size_t budget_;
  Determinism determinism_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<const Preparation>> alive_;
  std::size_t alive_at_last_sweep_ = 0;
};

}  // namespace hotplan::impl
