// Device memory for one call of a layer, and the check of its result.
#pragma once

#include <cstddef>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "plugin/host/cases.hpp"
#include "plugin/host/layer.hpp"

namespace hotplan::host {

/// Without memory.
Tensors described(DType dtype, const std::vector<Shape>& shapes);

/// Memory that is followed by bytes which nothing may write. It starts out poisoned.
class Buffer {
 public:
  Buffer(Device& device, std::size_t bytes);

  void* data() const { return memory_.get(); }
  /// With what is NaN in every floating-point type.
  void poison() const;
  bool guard_intact() const;

 private:
  Device* device_;
  std::size_t bytes_;
  std::shared_ptr<void> memory_;
};

class Operands {
 public:
  Operands(Device& device, const Case& of, const std::vector<Shape>& shapes, std::mt19937& random);

  const Tensors& inputs() const { return inputs_; }
  const Tensor& output() const { return output_; }
  /// What is wrong with the output; empty if nothing is. Poisons it again.
  std::string take_fault() const;

 private:
  Device* device_;
  double tolerance_;
  Values expected_;
  std::vector<Buffer> buffers_;  ///< The output's comes last.
  Tensors inputs_;
  Tensor output_;
};

}  // namespace hotplan::host
