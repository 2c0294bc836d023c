#include "runtime/abi_provider.hpp"

#include <cmath>
#include <utility>

#include "core/fail.hpp"
#include "core/line.hpp"
#include "core/op.hpp"

namespace hotplan::impl {
namespace {

ErrorCode code_of(hotplan_status status) {
  if (status == HOTPLAN_DECLINED) return ErrorCode::unsupported;
  return status == HOTPLAN_OUT_OF_MEMORY ? ErrorCode::out_of_memory : ErrorCode::provider_failure;
}

const hotplan_op_support* support_for(const hotplan_provider& table, std::int32_t op) {
  for (const hotplan_op_support* support : std::span(table.ops, table.op_count)) {
    if (support->op == op) return support;
  }
  return nullptr;
}

/// All of the op's, less the ignorable ones at the end that the provider does not know.
std::uint32_t options_shown(const hotplan_provider& table, const Schema& schema) {
  const hotplan_op_support* const support = support_for(table, schema.id);
  std::uint32_t count = schema.option_count();
  while (support != nullptr && count > 0 && schema.options[count - 1].ignorable &&
         (support->option_slots & HOTPLAN_SLOT(count - 1)) == 0) {
    --count;
  }
  return count;
}

hotplan_problem abi_of(const Problem& problem, std::uint32_t option_count) {
  hotplan_problem raw = problem.abi();
  raw.option_count = option_count;
  return raw;
}

/// Makes the owner of what a provider has handed over. An owner takes it last of all, so if one
/// cannot be made, it is still to be released.
template <class Owner, class Release, class... Arguments>
std::shared_ptr<const Owner> make_owner(const Release& release, Arguments&&... arguments) {
  try {
    return std::make_shared<const Owner>(std::forward<Arguments>(arguments)...);
  } catch (...) {
    release();
    throw;
  }
}

class ProviderPlan final : public Plan {
 public:
  ProviderPlan(std::shared_ptr<const Provider> provider, const hotplan_provider& table,
               Device& device, const Candidate& candidate, const hotplan_build_args& built)
      : Plan(candidate, built.workspace_bytes,
             (built.plan_flags & HOTPLAN_PLAN_OWNS_DEVICE_STATE) != 0),
        provider_(std::move(provider)),
        table_(table),
        option_count_(built.problem->option_count),
        plan_(
            device, built.plan,
            [](Device&, void* plan, const void* owner) {
              static_cast<const hotplan_provider*>(owner)->destroy(plan);
            },
            &table) {}

  bool accepts(const Problem& problem) const override {
    const hotplan_problem raw = abi_of(problem, option_count_);
    return table_.accepts != nullptr && table_.accepts(plan_.get(), &raw) != 0;
  }

  void run(const Launch& launch, void* workspace) const override {
    const hotplan_problem raw = abi_of(launch.problem, option_count_);
    const hotplan_run_args args{.struct_size = HOTPLAN_STRUCT_SIZE(hotplan_run_args, flags),
                                .stream = launch.stream,
                                .problem = &raw,
                                .buffers = launch.buffers.data(),
                                .scalars = launch.scalars.data(),
                                .workspace = workspace,
                                .flags = launch.as_built ? std::uint32_t{HOTPLAN_RUN_AS_BUILT} : 0};
    hotplan_message message;
    message.text[0] = '\0';
    const hotplan_status status = table_.run(plan_.get(), &args, &message);
    if (status == HOTPLAN_OK) return;
    if (status == HOTPLAN_DECLINED) {
      throw LaunchDeclined(fmt::format("{}: {} declines this call: {}", to_line(launch.problem),
                                       candidate().full_name(), text_of(message)));
    }
    fail(code_of(status), to_line(launch.problem), "{} failed to launch: {}",
         candidate().full_name(), text_of(message));
  }

  std::vector<std::byte> serialize() const override {
    struct Sink {
      std::vector<std::byte> bytes;
      bool out_of_memory = false;
    } sink;
    const auto write = [](void* to, const void* data, std::size_t size) noexcept {
      Sink& own = *static_cast<Sink*>(to);
      const auto* const first = static_cast<const std::byte*>(data);
      try {
        own.bytes.insert(own.bytes.end(), first, first + size);
      } catch (const std::exception&) {
        own.out_of_memory = true;
      }
    };
    if (table_.serialize == nullptr) return {};
    const hotplan_serialize_args args{HOTPLAN_STRUCT_SIZE(hotplan_serialize_args, write), &sink,
                                      write};
    hotplan_message message{};
    const hotplan_status status = table_.serialize(plan_.get(), &args, &message);
    if (status != HOTPLAN_OK) throw Error(code_of(status), text_of(message));
    if (sink.out_of_memory) throw Error(ErrorCode::out_of_memory, "out of memory");
    return std::move(sink.bytes);
  }

 private:
  std::shared_ptr<const Provider> provider_;  // closes after the plan is destroyed
  const hotplan_provider& table_;
  std::uint32_t option_count_;
  DeviceOwned plan_;
};

/// Takes what a provider offers. No exception may pass through the provider's frames.
class OfferSink {
 public:
  OfferSink(const std::string& provider, Offers& offers) : provider_(provider), offers_(offers) {}

  static void add(void* sink, const hotplan_candidate* candidate) noexcept {
    static_cast<OfferSink*>(sink)->guarded([&](OfferSink& self) { self.take(candidate); });
  }
  static void decline(void* sink, const char* name, const char* reason) noexcept {
    static_cast<OfferSink*>(sink)->guarded([&](OfferSink& self) {
      self.refuse(name == nullptr ? "" : name,
                  reason == nullptr || *reason == '\0' ? "no reason given" : reason);
    });
  }

  void refuse(std::string candidate, std::string reason, ErrorCode code = ErrorCode::unsupported) {
    offers_.refusals.push_back({provider_, std::move(candidate), std::move(reason), code});
  }
  void rethrow() const {
    if (thrown_) std::rethrow_exception(thrown_);
  }

 private:
  template <class Body>
  void guarded(const Body& body) noexcept {
    try {
      body(*this);
    } catch (...) {
      thrown_ = std::current_exception();
    }
  }

  void take(const hotplan_candidate* offered) {
    if (offered == nullptr ||
        offered->struct_size < HOTPLAN_STRUCT_SIZE(hotplan_candidate, data_size) ||
        offered->name == nullptr || !is_name(offered->name, kMaxCandidateName)) {
      return refuse("", "it offered a candidate without a valid struct_size and name");
    }
    if (offered->grade < 0 || offered->grade > HOTPLAN_GRADE_FALLBACK || offered->reach < 0 ||
        offered->reach > HOTPLAN_REACH_FAMILY ||
        (offered->data == nullptr && offered->data_size != 0)) {
      return refuse(offered->name, "its grade, reach or data is not valid");
    }
    const double estimate =
        HOTPLAN_HAS_FIELD(hotplan_candidate, offered, estimate) ? offered->estimate : 0;
    if (!std::isfinite(estimate) || estimate < 0) {
      return refuse(offered->name, "its estimate is not a time");
    }
    const auto* const data = static_cast<const std::byte*>(offered->data);
    offers_.candidates.push_back({.provider = provider_,
                                  .name = offered->name,
                                  .grade = static_cast<Grade>(offered->grade),
                                  .reach = static_cast<Reach>(offered->reach),
                                  .data = {data, data + offered->data_size},
                                  .estimate = estimate});
  }

  const std::string& provider_;
  Offers& offers_;
  std::exception_ptr thrown_;
};

class AbiProvider final : public Provider, public std::enable_shared_from_this<AbiProvider> {
 public:
  AbiProvider(ProviderLibrary library, Device& device, const hotplan_open_args& opened);

  ProviderInfo info() const override;
  std::string objection(const Problem& problem) const override;
  void offer(const Problem& problem, std::uint32_t wanted, Offers& offers) const override;
  PlanPtr build(const Problem& problem, const Candidate& candidate, bool preload,
                std::span<const std::byte> saved) const override;

 private:
  ProviderLibrary library_;
  Device& device_;
  DeviceOwned instance_;
};

AbiProvider::AbiProvider(ProviderLibrary library, Device& device, const hotplan_open_args& opened)
    : Provider(library.name, opened.version == nullptr ? "" : opened.version),
      library_(std::move(library)),
      device_(device),
      instance_(
          device, opened.instance,
          [](Device&, void* instance, const void* table) {
            static_cast<const hotplan_provider*>(table)->close(instance);
          },
          library_.table) {}

ProviderInfo AbiProvider::info() const {
  ProviderInfo info = describe(library_);
  info.version = version();
  return info;
}

std::string AbiProvider::objection(const Problem& problem) const {
  const Schema& schema = *problem.schema;
  const hotplan_op_support* const support = support_for(*library_.table, schema.id);
  if (support == nullptr) return fmt::format("it has no {}", schema.name);
  const auto lacks = [](std::uint32_t slots, int slot) {
    return (slots & HOTPLAN_SLOT(slot)) == 0;
  };
  for (int slot = 0; slot < schema.operand_count(); ++slot) {
    if (problem.has(slot) && lacks(support->operand_slots, slot)) {
      return fmt::format("it does not know the operand {}", schema.operands[slot].name);
    }
  }
  const auto option_count = static_cast<int>(options_shown(*library_.table, schema));
  for (int slot = 0; slot < option_count; ++slot) {
    if (problem.options[slot] != 0 && lacks(support->option_slots, slot)) {
      return fmt::format("it does not know the option {}", schema.options[slot].name);
    }
  }
  for (int slot = 0; slot < schema.scalar_count(); ++slot) {
    const ScalarSpec& spec = schema.scalars[slot];
    if (!problem.is_constant(slot) && library_.table->abi_version < HOTPLAN_ABI_RUNTIME_SCALARS) {
      return fmt::format(
          "{} is a runtime scalar, which needs provider ABI version {}, but it states {}",
          spec.name, HOTPLAN_ABI_RUNTIME_SCALARS, library_.table->abi_version);
    }
    const bool at_default =
        problem.is_constant(slot) && problem.constants[slot] == spec.default_value;
    if (!at_default && lacks(support->scalar_slots, slot)) {
      return fmt::format("it does not know the scalar {}", spec.name);
    }
  }
  return {};
}

void AbiProvider::offer(const Problem& problem, std::uint32_t wanted, Offers& offers) const {
  const hotplan_problem raw = abi_of(problem, options_shown(*library_.table, *problem.schema));
  OfferSink sink(name(), offers);
  const hotplan_offer_args args{.struct_size = HOTPLAN_STRUCT_SIZE(hotplan_offer_args, decline),
                                .problem = &raw,
                                .wanted = wanted,
                                .sink = &sink,
                                .add = OfferSink::add,
                                .decline = OfferSink::decline};
  const std::size_t candidates_before = offers.candidates.size();
  const std::size_t refusals_before = offers.refusals.size();
  hotplan_message message{};
  const hotplan_status status = library_.table->offer(instance_.get(), &args, &message);
  sink.rethrow();
  if (status != HOTPLAN_OK) {
    offers.candidates.resize(candidates_before);
    sink.refuse("", text_of(message), code_of(status));
  } else if (offers.candidates.size() == candidates_before &&
             offers.refusals.size() == refusals_before) {
    sink.refuse("", "it offered nothing");
  }
}

PlanPtr AbiProvider::build(const Problem& problem, const Candidate& candidate, bool preload,
                           std::span<const std::byte> saved) const {
  const hotplan_problem raw = abi_of(problem, options_shown(*library_.table, *problem.schema));
  hotplan_build_args args{};
  args.struct_size = HOTPLAN_STRUCT_SIZE(hotplan_build_args, saved_size);
  args.problem = &raw;
  args.name = candidate.name.c_str();
  args.data = candidate.data.data();
  args.data_size = candidate.data.size();
  args.saved = saved.empty() ? nullptr : saved.data();
  args.saved_size = saved.size();
  args.flags = preload ? HOTPLAN_BUILD_PRELOAD : 0;
  hotplan_message message{};
  const hotplan_status status = library_.table->build(instance_.get(), &args, &message);
  if (status != HOTPLAN_OK) throw Error(code_of(status), text_of(message));
  auto plan =
      make_owner<ProviderPlan>([&] { library_.table->destroy(args.plan); }, shared_from_this(),
                               *library_.table, device_, candidate, args);
  if (plan->workspace_bytes() > std::min<std::uint64_t>(raw.workspace_limit, kMaxSpan)) {
    fail(ErrorCode::unsupported, "", "it needs {} bytes of workspace, but the limit leaves {}",
         plan->workspace_bytes(), raw.workspace_limit);
  }
  return plan;
}

}  // namespace

ProviderInfo describe(const ProviderLibrary& library) {
  ProviderInfo info{.name = library.name, .path = library.path, .skipped = library.failure};
  if (library.table == nullptr) return info;
  info.device_kind = library.table->device_kind;
  info.abi_version = library.table->abi_version;
  for (const Op* op : all_ops()) {
    if (support_for(*library.table, op->schema().id) != nullptr) {
      info.ops.emplace_back(op->schema().name);
    }
  }
  return info;
}

std::shared_ptr<const Provider> open_provider(const ProviderLibrary& library,
                                              const NamedDevice& device) {
  hotplan_open_args args{.struct_size = HOTPLAN_STRUCT_SIZE(hotplan_open_args, version),
                         .device_index = device.index,
                         .instance = nullptr,
                         .version = nullptr};
  hotplan_message message{};
  const hotplan_status status = library.table->open(&args, &message);
  if (status != HOTPLAN_OK) throw Error(code_of(status), text_of(message));
  return make_owner<AbiProvider>([&] { library.table->close(args.instance); }, library,
                                 *device.device, args);
}

}  // namespace hotplan::impl
