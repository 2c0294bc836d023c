// The creators of HotplanAttention and HotplanGraph.
#pragma once

#include <NvInferRuntime.h>
#include <hotplan/graph.hpp>

#include <span>
#include <string>
#include <vector>

#include "tensorrt/fields.hpp"
#include "tensorrt/plugin.hpp"

namespace hotplan::tensorrt {

/// All that one plugin has and another lacks.
struct PluginKind {
  const char* name;
  std::span<const nvinfer1::PluginField> fields;
  std::vector<Graph> (*graphs)(const Fields& fields);
};

PluginKind attention_kind();
PluginKind graph_kind();

class Creator final : public nvinfer1::IPluginCreatorV3One {
 public:
  /// `device` names that of each new plugin, as ContextOptions::device does.
  Creator(const PluginKind& kind, std::string (*device)());

  nvinfer1::IPluginV3* createPlugin(const char* layer, const nvinfer1::PluginFieldCollection* given,
                                    nvinfer1::TensorRTPhase phase) noexcept override;
  const nvinfer1::PluginFieldCollection* getFieldNames() noexcept override { return &fields_; }
  const char* getPluginName() const noexcept override { return kind_.name; }
  const char* getPluginVersion() const noexcept override { return kPluginVersion; }
  const char* getPluginNamespace() const noexcept override { return kPluginNamespace; }

 private:
  PluginLifecycle lifecycle_for(const Fields& fields, nvinfer1::TensorRTPhase phase) const;

  PluginKind kind_;
  nvinfer1::PluginFieldCollection fields_;
  std::string (*device_)();
};

}  // namespace hotplan::tensorrt
