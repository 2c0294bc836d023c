// The host's layers through TensorRT's own interfaces. The host plays TensorRT's part.
#pragma once

#include <NvInferRuntime.h>

#include <memory>
#include <stdexcept>
#include <vector>

#include "plugin/host/layer.hpp"

namespace hotplan::host {

using Creators = std::vector<nvinfer1::IPluginCreatorV3One*>;

/// As TensorRT loads a plugin library. They make plugins for the current GPU.
Creators load_creators(const char* library);
/// The same code, making plugins for the CPU.
Creators cpu_creators();

std::unique_ptr<Registry> shell_registry(Creators creators);

nvinfer1::PluginTensorDesc desc_of(const Tensor& tensor);

/// Throws if the plugin lacks it.
template <class Interface>
Interface& capability(nvinfer1::IPluginV3& plugin, nvinfer1::PluginCapabilityType type) {
  nvinfer1::IPluginCapability* const found = plugin.getCapabilityInterface(type);
  if (found == nullptr) throw std::runtime_error("the plugin lacks a capability");
  return *static_cast<Interface*>(found);
}

}  // namespace hotplan::host
