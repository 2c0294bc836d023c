// Attention's operands in bf16, as hotplan and a hand-held cuDNN plan take them.
#pragma once

#include <cuda_bf16.h>
#include <hotplan/hotplan.hpp>

#include <algorithm>
#include <cstdint>
#include <stdexcept>

#include "common/cuda/stream.hpp"
#include "cudnn/graph.hpp"
#include "operands.hpp"

namespace hotplan::bench {

enum class Order : std::uint8_t { bhsd, bshd };

inline const char* name_of(Order order) { return order == Order::bhsd ? "BHSD" : "BSHD"; }

/// Llama 3 8B's, unless told.
struct AttentionShape {
  Order order = Order::bhsd;
  std::int64_t batch = 1;
  std::int64_t queries = 1;
  std::int64_t keys = queries;
  std::int64_t depth = 128;
  bool causal = true;
  std::int64_t heads = 32;
  std::int64_t kv_heads = 8;

  double flops() const {
    return static_cast<double>((causal ? 2 : 4) * batch * heads * queries * keys * depth);
  }
  std::int64_t q_elements() const { return batch * heads * queries * depth; }
  std::int64_t k_elements() const { return batch * kv_heads * keys * depth; }
};

/// Room for every shape up to one. Each call gets the next copy of K and V.
class AttentionOperands {
 public:
  explicit AttentionOperands(const AttentionShape& largest)
      : q_(random_array<__nv_bfloat16>(largest.q_elements(), 1)),
        k_(largest.k_elements(), 2),
        v_(largest.k_elements(), 3),
        out_(largest.q_elements()) {
    if (cudnnCreate(&handle_) != CUDNN_STATUS_SUCCESS ||
        cudnnSetStream(handle_, stream()) != CUDNN_STATUS_SUCCESS) {
      throw std::runtime_error("could not make a cuDNN handle");
    }
  }
  AttentionOperands(const AttentionOperands&) = delete;
  AttentionOperands& operator=(const AttentionOperands&) = delete;
  ~AttentionOperands() { static_cast<void>(cudnnDestroy(handle_)); }

  cudaStream_t stream() const { return stream_.get(); }

  AttentionArgs args(const AttentionShape& shape) {
    const cudnn::Attention views = describe(shape);
    const auto tensor = [](Address data, const cudnn::View& view) {
      return Tensor(data, DType::bf16, view.sizes, view.strides);
    };
    return {.q = tensor(q_.data(), views.q),
            .k = tensor(k_.next(), views.k),
            .v = tensor(v_.next(), views.v),
            .out = tensor(out_.data(), views.out),
            .scale = kScale,
            .causal = static_cast<Causal>(views.causal)};
  }
  void run(Context& context, const AttentionShape& shape, std::string_view use = {}) {
    attention(context, args(shape), {.stream = stream(), .use = use});
  }

  cudnn::Graph plan(const AttentionShape& shape) const {
    return {handle_, describe(shape), workspace_.bytes()};
  }
  void run(const cudnn::Graph& plan) {
    plan.execute(handle_,
                 {q_.data(), const_cast<__nv_bfloat16*>(k_.next()),
                  const_cast<__nv_bfloat16*>(v_.next()), out_.data(), workspace_.data()},
                 kScale);
  }

 private:
  static constexpr float kScale = 0.088F;

  static cudnn::Attention describe(const AttentionShape& shape) {
    const auto view = [&](std::int64_t heads, std::int64_t length) {
      const std::int64_t depth = shape.depth;
      const bool bhsd = shape.order == Order::bhsd;
      return cudnn::View{
          {shape.batch, heads, length, depth},
          {heads * length * depth, bhsd ? length * depth : depth, bhsd ? depth : heads * depth, 1}};
    };
    const cudnn::View q = view(shape.heads, shape.queries);
    const cudnn::View k = view(shape.kv_heads, shape.keys);
    // A single query sees every key, and cuDNN is quickest when told so.
    const int causal = !shape.causal || shape.queries == 1 ? HOTPLAN_CAUSAL_NONE
                       : shape.queries == shape.keys       ? HOTPLAN_CAUSAL_TOP_LEFT
                                                           : HOTPLAN_CAUSAL_BOTTOM_RIGHT;
    return {HOTPLAN_DTYPE_BF16, q, k, k, q, causal, 0};
  }

  cuda::PrivateStream stream_;
  gpu_support::DeviceArray<__nv_bfloat16> q_;
  RotatingOperand<__nv_bfloat16> k_;
  RotatingOperand<__nv_bfloat16> v_;
  gpu_support::DeviceArray<__nv_bfloat16> out_;
  gpu_support::DeviceArray<std::byte> workspace_{128 << 20};
  cudnnHandle_t handle_ = nullptr;
};

}  // namespace hotplan::bench
