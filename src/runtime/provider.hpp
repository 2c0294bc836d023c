// What offers and builds candidates for one context.
#pragma once

#include <hotplan/error.hpp>
#include <hotplan/reports.hpp>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "runtime/device.hpp"
#include "runtime/plan.hpp"

namespace hotplan::impl {

struct Refusal {
  std::string provider;
  std::string candidate;  ///< Empty if the provider refused as a whole.
  std::string reason;
  ErrorCode code = ErrorCode::unsupported;

  /// Whether another try may go better.
  bool failure() const { return code != ErrorCode::unsupported; }
};

struct Offers {
  std::vector<Candidate> candidates;
  std::vector<Refusal> refusals;
  bool complete = true;  ///< If not, some providers were not asked.
};

/// By grade. Within one, neighbours that have estimates go by those, and the others keep their
/// order.
void rank(std::vector<Candidate>& candidates);

/// Its methods run inside a DeviceScope.
class Provider {
 public:
  Provider(std::string name, std::string version)
      : name_(std::move(name)), version_(std::move(version)) {}
  Provider(const Provider&) = delete;
  Provider& operator=(const Provider&) = delete;
  virtual ~Provider() = default;

  const std::string& name() const { return name_; }
  const std::string& version() const { return version_; }
  virtual ProviderInfo info() const = 0;

  /// Why the provider must not be offered this problem; empty if it may be.
  virtual std::string objection(const Problem& problem) const = 0;
  virtual void offer(const Problem& problem, std::uint32_t wanted, Offers& offers) const = 0;
  /// Throws an Error whose code is `unsupported` if the provider declines.
  virtual PlanPtr build(const Problem& problem, const Candidate& candidate, bool preload,
                        std::span<const std::byte> saved) const = 0;
  /// Of the provider that supplies a device. Null if it has none for the example's op.
  PlanPtr build_general(const Problem& example, bool preload) const;

  /// Whether it has offered a candidate that is. Then even asking it may load device code.
  bool is_slow_to_load() const { return slow_to_load_; }
  void note_slow_to_load() const { slow_to_load_ = true; }

 private:
  mutable std::atomic<bool> slow_to_load_ = false;
  std::string name_;
  std::string version_;
};

}  // namespace hotplan::impl
