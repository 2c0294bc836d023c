// Writes a provider as C++ classes: derive from Provider and Plan, and export make_provider().
#pragma once

#include <hotplan/provider.h>
#include <hotplan/sdk/problem.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hotplan::sdk {

/// Thrown from a constructor, offer() or build() when trying again would not help, and from run(),
/// before anything is enqueued, for scalars that the plan cannot take.
class Declined : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Plan {
 public:
  Plan() = default;
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  virtual ~Plan() = default;

  /// Whether run() solves this other problem of the plan's family within workspace_bytes().
  virtual bool accepts(const Problem& /*problem*/) const { return false; }
  /// Nothing if it does not accept the problem. Else its grade for it, as in hotplan_provider;
  /// `grade` is the candidate's.
  virtual std::optional<std::int32_t> grade_for(const Problem& problem, std::int32_t grade) const {
    return accepts(problem) ? std::optional(grade) : std::nullopt;
  }
  virtual void run(const Launch& launch) const = 0;
  virtual std::uint64_t workspace_bytes() const { return 0; }
  virtual bool owns_device_state() const { return false; }
  /// What BuildRequest::saved is to hold in another process. Only for a plan that is slow to build.
  virtual std::vector<std::byte> serialize() const { return {}; }
};

class Offers {
 public:
  explicit Offers(const hotplan_offer_args& raw) : raw_(&raw) {}

  std::uint32_t wanted() const { return raw_->wanted; }
  void add(const std::string& name, std::int32_t grade, std::int32_t reach,
           std::span<const std::byte> data = {}, double estimate = 0,
           std::uint64_t flags = 0) const {
    const hotplan_candidate candidate{HOTPLAN_STRUCT_SIZE(hotplan_candidate, flags),
                                      name.c_str(),
                                      grade,
                                      reach,
                                      data.data(),
                                      data.size(),
                                      estimate,
                                      flags};
    raw_->add(raw_->sink, &candidate);
  }
  void decline(const std::string& name, const std::string& reason) const {
    raw_->decline(raw_->sink, name.c_str(), reason.c_str());
  }

 private:
  const hotplan_offer_args* raw_;
};

struct BuildRequest {
  Problem problem;
  std::string_view name;
  std::span<const std::byte> data;
  bool preload;
  std::span<const std::byte> saved{};
};

/// A subclass is constructed from its device's index.
class Provider {
 public:
  explicit Provider(std::string version) : version_(std::move(version)) {}
  Provider(const Provider&) = delete;
  Provider& operator=(const Provider&) = delete;
  virtual ~Provider() = default;

  const std::string& version() const { return version_; }
  virtual void offer(const Problem& problem, const Offers& offers) const = 0;
  virtual std::unique_ptr<Plan> build(const BuildRequest& request) const = 0;

 private:
  std::string version_;
};

inline void set_message(hotplan_message* message, const char* text) noexcept {
  static_cast<void>(std::snprintf(message->text, sizeof message->text, "%s", text));
}

/// Runs `body` and turns what it throws into a status and a message.
template <class Body>
hotplan_status guarded(hotplan_message* message, const Body& body) noexcept {
  try {
    body();
    return HOTPLAN_OK;
  } catch (const Declined& error) {
    set_message(message, error.what());
    return HOTPLAN_DECLINED;
  } catch (const std::bad_alloc& error) {
    set_message(message, error.what());
    return HOTPLAN_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    set_message(message, error.what());
  } catch (...) {
    set_message(message, "unknown exception");
  }
  return HOTPLAN_FAILED;
}

/// The first `count` slots.
constexpr std::uint32_t first_slots(int count) { return HOTPLAN_SLOT(count) - 1; }

/// With the types and option values of hotplan 1.0. For others, see support.hpp.
constexpr hotplan_op_support op_support(std::int32_t op, std::uint32_t operands,
                                        std::uint32_t options, std::uint32_t scalars) {
  return {HOTPLAN_STRUCT_SIZE(hotplan_op_support, scalar_slots),
          op,
          operands,
          options,
          scalars,
          nullptr,
          {},
          {}};
}

/// The table for hotplan_provider_entry to return. `ops` must live as long as the process.
template <class Subclass>
constexpr hotplan_provider make_provider(const char* name, const char* device_kind,
                                         std::span<const hotplan_op_support* const> ops) {
  hotplan_provider table{};
  table.struct_size = HOTPLAN_STRUCT_SIZE(hotplan_provider, grade_for);
  table.abi_version = HOTPLAN_ABI_VERSION;
  table.op_count = static_cast<std::uint32_t>(ops.size());
  table.name = name;
  table.device_kind = device_kind;
  table.ops = ops.data();
  table.open = [](hotplan_open_args* args, hotplan_message* message) {
    return guarded(message, [&] {
      std::unique_ptr<Provider> provider = std::make_unique<Subclass>(args->device_index);
      args->version = provider->version().c_str();
      args->instance = provider.release();
    });
  };
  table.close = [](void* instance) { delete static_cast<Provider*>(instance); };
  table.offer = [](void* instance, const hotplan_offer_args* args, hotplan_message* message) {
    return guarded(message, [&] {
      static_cast<const Provider*>(instance)->offer(Problem(*args->problem), Offers(*args));
    });
  };
  table.build = [](void* instance, hotplan_build_args* args, hotplan_message* message) {
    return guarded(message, [&] {
      std::unique_ptr<Plan> plan = static_cast<const Provider*>(instance)->build(
          {.problem = Problem(*args->problem),
           .name = args->name,
           .data = {static_cast<const std::byte*>(args->data), args->data_size},
           .preload = (args->flags & HOTPLAN_BUILD_PRELOAD) != 0,
           .saved = {static_cast<const std::byte*>(args->saved), args->saved_size}});
      if (!plan) throw std::runtime_error("build returned no plan");
      args->workspace_bytes = plan->workspace_bytes();
      args->plan_flags = plan->owns_device_state() ? HOTPLAN_PLAN_OWNS_DEVICE_STATE : 0;
      args->plan = plan.release();
    });
  };
  table.accepts = [](const void* plan, const hotplan_problem* problem) -> std::int32_t {
    try {
      return static_cast<const Plan*>(plan)->accepts(Problem(*problem)) ? 1 : 0;
    } catch (...) {
      return 0;
    }
  };
  table.grade_for = [](const void* plan, const hotplan_problem* problem,
                       std::int32_t* grade) -> std::int32_t {
    try {
      const auto own = static_cast<const Plan*>(plan)->grade_for(Problem(*problem), *grade);
      *grade = own.value_or(*grade);
      return own ? 1 : 0;
    } catch (...) {
      return 0;
    }
  };
  table.run = [](const void* plan, const hotplan_run_args* args, hotplan_message* message) {
    return guarded(message, [&] { static_cast<const Plan*>(plan)->run(Launch(*args)); });
  };
  table.destroy = [](void* plan) { delete static_cast<Plan*>(plan); };
  table.serialize = [](const void* plan, const hotplan_serialize_args* args,
                       hotplan_message* message) {
    return guarded(message, [&] {
      const std::vector<std::byte> bytes = static_cast<const Plan*>(plan)->serialize();
      args->write(args->sink, bytes.data(), bytes.size());
    });
  };
  return table;
}

}  // namespace hotplan::sdk
