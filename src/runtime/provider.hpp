// One context's instance of a provider: the library's side of the C ABI.
#pragma once

#include <hotplan/reports.hpp>

#include <memory>
#include <string>
#include <vector>

#include "runtime/device.hpp"
#include "runtime/plan.hpp"
#include "runtime/provider_library.hpp"

namespace hotplan::impl {

struct Refusal {
  std::string provider;
  std::string candidate;  ///< Empty if the provider refused as a whole.
  std::string reason;
  bool failure = false;  ///< Whether another try may go better.
};

struct Offers {
  std::vector<Candidate> candidates;
  std::vector<Refusal> refusals;
};

/// Its methods run inside a DeviceScope.
class Provider : public std::enable_shared_from_this<Provider> {
 public:
  /// Throws, with the reason, if the provider cannot work on this device.
  static std::shared_ptr<const Provider> open(const ProviderLibrary& library,
                                              const NamedDevice& device);
  Provider(ProviderLibrary library, Device& device, const hotplan_open_args& opened);

  const std::string& name() const { return library_.name; }
  const std::string& version() const { return version_; }
  ProviderInfo info() const;

  /// Why the provider must not be offered this problem; empty if it may be.
  std::string objection(const Problem& problem) const;
  void offer(const Problem& problem, std::uint32_t wanted, Offers& offers) const;
  /// Throws an Error whose code is `unsupported` if the provider declines.
  PlanPtr build(const Problem& problem, const Candidate& candidate, bool preload,
                std::span<const std::byte> saved = {}) const;

 private:
  ProviderLibrary library_;
  Device& device_;
  DeviceOwned instance_;
  std::string version_;
};

/// All that can be told without opening it.
ProviderInfo describe(const ProviderLibrary& library);

}  // namespace hotplan::impl
