// TensorRT's IPluginV3 over a PluginLifecycle, which does all the work.
#pragma once

#include <NvInferRuntime.h>
#include <hotplan/plugin.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace hotplan::tensorrt {

inline constexpr const char* kPluginVersion = "1";
inline constexpr const char* kPluginNamespace = "";

class Plugin final : public nvinfer1::IPluginV3,
                     public nvinfer1::IPluginV3OneCore,
                     public nvinfer1::IPluginV3OneBuild,
                     public nvinfer1::IPluginV3OneRuntime {
 public:
  using Desc = nvinfer1::PluginTensorDesc;
  using DynamicDesc = nvinfer1::DynamicPluginTensorDesc;

  /// `name` is its creator's, and outlives it. Throws on a type or a rank that TensorRT lacks.
  Plugin(const char* name, PluginLifecycle lifecycle);

  nvinfer1::IPluginCapability* getCapabilityInterface(
      nvinfer1::PluginCapabilityType type) noexcept override;
  nvinfer1::IPluginV3* clone() noexcept override;

  const char* getPluginName() const noexcept override { return name_; }
  const char* getPluginVersion() const noexcept override { return kPluginVersion; }
  const char* getPluginNamespace() const noexcept override { return kPluginNamespace; }

  std::int32_t getNbOutputs() const noexcept override;
  std::int32_t getOutputDataTypes(nvinfer1::DataType* output_types, std::int32_t output_count,
                                  const nvinfer1::DataType* input_types,
                                  std::int32_t input_count) const noexcept override;
  std::int32_t getOutputShapes(const nvinfer1::DimsExprs* inputs, std::int32_t input_count,
                               const nvinfer1::DimsExprs* shape_inputs,
                               std::int32_t shape_input_count, nvinfer1::DimsExprs* outputs,
                               std::int32_t output_count,
                               nvinfer1::IExprBuilder& builder) noexcept override;
  bool supportsFormatCombination(std::int32_t position, const DynamicDesc* tensors,
                                 std::int32_t input_count,
                                 std::int32_t output_count) noexcept override;
  std::int32_t configurePlugin(const DynamicDesc* inputs, std::int32_t input_count,
                               const DynamicDesc* outputs,
                               std::int32_t output_count) noexcept override;
  std::size_t getWorkspaceSize(const DynamicDesc* inputs, std::int32_t input_count,
                               const DynamicDesc* outputs,
                               std::int32_t output_count) const noexcept override;

  std::int32_t onShapeChange(const Desc* inputs, std::int32_t input_count, const Desc* outputs,
                             std::int32_t output_count) noexcept override;
  std::int32_t enqueue(const Desc* input_descs, const Desc* output_descs, const void* const* inputs,
                       void* const* outputs, void* workspace,
                       cudaStream_t stream) noexcept override;
  nvinfer1::IPluginV3* attachToContext(nvinfer1::IPluginResourceContext* context) noexcept override;
  const nvinfer1::PluginFieldCollection* getFieldsToSerialize() noexcept override;

 private:
  /// 0, or -1 if `body` throws.
  template <class Body>
  std::int32_t status_of(const Body& body) const noexcept;
  void require_counts(std::int32_t input_count, std::int32_t output_count) const;

  const char* name_;
  PluginLifecycle lifecycle_;
  /// Sized once, so that a run allocates nothing.
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  /// TensorRT reads these after getFieldsToSerialize() has returned.
  std::vector<std::byte> state_;
  nvinfer1::PluginField state_field_;
  nvinfer1::PluginFieldCollection serialized_;
};

}  // namespace hotplan::tensorrt
