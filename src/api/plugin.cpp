#include <hotplan/plugin.hpp>

#include <algorithm>

#include "core/fail.hpp"
#include "plugin/instance.hpp"
#include "plugin/sharing.hpp"

namespace hotplan {
namespace {

using impl::Lineage;
using impl::PluginInstance;

template <class Body>
decltype(auto) in_plugin(const Body& body) {
  return impl::as_errors(
      [&]() -> decltype(auto) { return impl::located([] { return "Plugin"; }, body); });
}

const impl::Variant& variant_of(const PluginInstance& instance, std::size_t index) {
  const std::vector<impl::Variant>& variants = instance.lineage()->variants();
  if (index >= variants.size()) {
    impl::reject("Plugin", "it has {} variants, and none numbered {}", variants.size(), index);
  }
  return variants[index];
}

}  // namespace

Context shared_context(std::string_view device) {
  return impl::as_errors([&] { return impl::context_of_process(device); });
}

PluginLifecycle::PluginLifecycle(std::unique_ptr<PluginInstance> state)
    : state_(std::move(state)) {}

PluginLifecycle::PluginLifecycle(const Context& context, std::span<const Graph> variants)
    : state_(in_plugin([&] {
        return std::make_unique<PluginInstance>(std::make_shared<Lineage>(context, variants));
      })) {}

PluginLifecycle PluginLifecycle::deserialize(const Context& context,
                                             std::span<const std::byte> bytes) {
  return PluginLifecycle(in_plugin([&] {
    return std::make_unique<PluginInstance>(Lineage::restore(context, impl::decode_plugin(bytes)));
  }));
}

PluginLifecycle::PluginLifecycle(const PluginLifecycle& other)
    : state_(in_plugin([&] { return std::make_unique<PluginInstance>(other.state().lineage()); })) {
}

PluginLifecycle& PluginLifecycle::operator=(const PluginLifecycle& other) {
  if (this != &other) *this = PluginLifecycle(other);
  return *this;
}

PluginLifecycle::PluginLifecycle(PluginLifecycle&& other) noexcept = default;
PluginLifecycle& PluginLifecycle::operator=(PluginLifecycle&& other) noexcept = default;
PluginLifecycle::~PluginLifecycle() = default;

PluginInstance& PluginLifecycle::state() const {
  if (!state_) impl::reject("", "the plugin was moved from");
  return *state_;
}

std::size_t PluginLifecycle::variant_count() const { return state().lineage()->variants().size(); }

const std::vector<PluginTensor>& PluginLifecycle::inputs(std::size_t variant) const {
  return variant_of(state(), variant).inputs();
}

const std::vector<PluginTensor>& PluginLifecycle::outputs(std::size_t variant) const {
  return variant_of(state(), variant).outputs();
}

void PluginLifecycle::configure(std::span<const Tensor> min, std::span<const Tensor> opt,
                                std::span<const Tensor> max) {
  in_plugin([&] { state().configure(min, opt, max); });
}

std::size_t PluginLifecycle::workspace_size() const {
  return in_plugin([&] {
    std::size_t bytes = 0;
    for (const impl::ProfilePtr& profile : state().lineage()->profiles()) {
      bytes = std::max<std::size_t>(bytes, profile->workspace_bytes);
    }
    return bytes;
  });
}

void PluginLifecycle::set_shapes(std::span<const Tensor> inputs) {
  in_plugin([&] { state().set_shapes(inputs); });
}

void PluginLifecycle::enqueue(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                              void* workspace, void* stream) {
  in_plugin([&] { state().enqueue(inputs, outputs, workspace, stream); });
}

std::vector<std::byte> PluginLifecycle::serialize() const {
  return in_plugin([&] { return impl::encode_plugin(state().lineage()->save()); });
}

}  // namespace hotplan
