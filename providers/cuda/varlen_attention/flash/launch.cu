#include <algorithm>
#include <array>
#include <span>

#include "cuda/varlen_attention/flash/kernel.cuh"
#include "cuda/varlen_attention/kernels.hpp"

namespace hotplan::cuda::attention::varlen::flash {

struct Variant {
  template <class Element, bool Float8, int Depth, bool Wide = false>
  static constexpr Variant of() {
    using S = Shape<Element, Float8, Depth, Wide>;
    return {attend<S>, Depth, S::kRows, S::kTileBytes,
            Wide ? 0 : S::kRows * PartialRows::row_bytes(S::kColumns)};
  }

  void (*kernel)(Work);
  int depth;
  int rows;
  int tile_bytes;
  int merge_bytes;
};

namespace {

template <class Element, bool Float8>
std::span<const Variant> variants() {
  if constexpr (sizeof(Element) == 4) {
    static const std::array kAll{Variant::of<float, false, 64>(), Variant::of<float, false, 128>(),
                                 Variant::of<float, false, 256, true>()};
    return kAll;
  } else {
    // Each warp needs the same number of steps of 32 bytes.
    static const std::array kAll{Variant::of<Element, Float8, 64>(),
                                 Variant::of<Element, Float8, 128>(),
                                 Variant::of<Element, Float8, 256>(),
                                 Variant::of<Element, Float8, Float8 ? 640 : 576, true>()};
    return kAll;
  }
}

const Variant& variant_for(const Batch& shape) {
  const auto all = with_type_up_to_f32(shape.dtype, [&]<class Element>(Element) {
    return shape.float8 ? variants<Element, true>() : variants<Element, false>();
  });
  return *std::ranges::find_if(all, [&](const Variant& variant) {
    return variant.depth >= std::max(shape.depth, shape.value_depth);
  });
}

bool values_are_keys(const Batch& args) {
  const Operand& k = args.k;
  const Operand& v = args.v;
  return v.data == k.data && v.batch_stride == k.batch_stride && v.row_stride == k.row_stride &&
         v.head_stride == k.head_stride && args.value_depth <= args.depth;
}

}  // namespace

Kernel::Kernel(const Environment& environment, const Batch& shape)
    : variant_(&variant_for(shape)), multiprocessors_(environment.multiprocessors) {
  constexpr int kReservedForBlock = 1024;
  const int variables = static_cast<int>(load_kernel(variant_->kernel).sharedSizeBytes);
  shared_limit_ = environment.shared_bytes_per_block - variables;
  own_bytes_ = variables + kReservedForBlock;
  allow_shared_memory(variant_->kernel, shared_limit_);
  most_resident_ = blocks_per_multiprocessor(variant_->kernel, kThreads, 0);
  pdl_ = supports_pdl(variant_->kernel);
}

int Kernel::rows() const { return variant_->rows; }

void Kernel::launch(const Call& call, void* stream) const {
  const int values_at = values_are_keys(call.args) ? 0 : variant_->tile_bytes;
  const int stage_bytes = values_at + variant_->tile_bytes;
  const auto bytes = [&](int stages) {
    return kBytesBeforeStages + std::max(stages * stage_bytes, variant_->merge_bytes);
  };
  const auto resident = [&](int stages) {
    return std::min((shared_limit_ + own_bytes_) / (bytes(stages) + own_bytes_), most_resident_);
  };
  // More blocks to a multiprocessor come before more stages.
  int stages = 2;
  while (stages < kMostStages && resident(stages + 1) == resident(2)) ++stages;
  launch_kernel(variant_->kernel, resident(stages) * multiprocessors_, kThreads, stream,
                {call, stages, stage_bytes, values_at}, bytes(stages), {.pdl = pdl_});
}

}  // namespace hotplan::cuda::attention::varlen::flash
