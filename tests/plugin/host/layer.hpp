// A plugin and its device, as the scripted host sees them.
#pragma once

#include <hotplan/tensor.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tensorrt/attention_graphs.hpp"

namespace hotplan::host {

using Shape = std::vector<std::int64_t>;
using Tensors = std::vector<Tensor>;

/// Every method throws on failure. All the host's layers have one output.
class Layer {
 public:
  virtual ~Layer() = default;

  virtual std::unique_ptr<Layer> clone() = 0;
  /// The clone for an execution context.
  virtual std::unique_ptr<Layer> attach() = 0;
  virtual Shape output_shape(const Tensors& inputs) = 0;
  /// Returns the workspace's size.
  virtual std::size_t configure(const Tensors& min, const Tensors& opt, const Tensors& max) = 0;
  virtual void set_shapes(const Tensors& inputs, const Tensor& output) = 0;
  virtual void enqueue(const Tensors& inputs, const Tensor& output, void* workspace,
                       void* stream) = 0;
  virtual std::vector<std::byte> serialize() = 0;
};

/// What a layer computes: the graph if there is one, else attention.
struct Work {
  tensorrt::AttentionFields attention{};
  std::string graph{};
};

class Registry {
 public:
  virtual ~Registry() = default;

  virtual std::unique_ptr<Layer> create(const Work& work) = 0;
  /// `work` only says whose bytes they are.
  virtual std::unique_ptr<Layer> load(const Work& work, const std::vector<std::byte>& bytes) = 0;
};

/// A way to get enqueued work done.
struct Manner {
  std::string name;
  std::function<void(const std::function<void()>& enqueue)> run;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  virtual void* stream() const = 0;
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  /// In either direction. It waits for the stream, and for the copy.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  /// Besides the plain one.
  virtual std::vector<Manner> manners() = 0;
};

std::unique_ptr<Device> cpu_device();

}  // namespace hotplan::host
