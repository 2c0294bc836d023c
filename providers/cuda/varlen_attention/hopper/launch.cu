#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>

#include "cuda/sm90/tensor_map.hpp"
#include "cuda/varlen_attention/hopper/kernel.cuh"
#include "cuda/varlen_attention/kernels.hpp"

namespace hotplan::cuda::attention::varlen::hopper {

struct Variant {
  template <class Element, bool Float8, int Depth, int Columns, int Consumers, int Keys>
  static constexpr Variant of() {
    using S = Shape<Element, Float8, Depth, Columns, Consumers, Keys>;
    return {attend<S>, Float8, Depth, Columns, S::kRows, Keys, S::kThreads, Shared<S>::kBytes};
  }

  void (*kernel)(Work);
  bool float8;
  int depth;
  int columns;
  int rows;
  int keys;
  int threads;
  int shared_bytes;
};

namespace {

template <class Element>
std::span<const Variant> variants() {
  // Depth, columns of v, consumer warpgroups, and keys.
  static const std::array kAll{Variant::of<Element, false, 64, 64, 3, 128>(),
                               Variant::of<Element, false, 96, 96, 3, 96>(),
                               Variant::of<Element, false, 128, 128, 3, 80>(),
                               Variant::of<Element, false, 192, 128, 2, 96>(),
                               Variant::of<Element, false, 256, 256, 2, 80>(),
                               Variant::of<Element, false, 576, 256, 1, 32>(),
                               Variant::of<Element, true, 64, 64, 2, 128>(),
                               Variant::of<Element, true, 128, 128, 2, 128>(),
                               Variant::of<Element, true, 256, 128, 2, 64>(),
                               Variant::of<Element, true, 576, 256, 1, 32>()};
  return kAll;
}

const Variant& variant_for(const Batch& shape) {
  const auto all =
      with_16_bit_type(shape.dtype, []<class Element>(Element) { return variants<Element>(); });
  return *std::ranges::find_if(all, [&](const Variant& variant) {
    return variant.float8 == shape.float8 && variant.depth >= shape.depth &&
           (variant.columns >= shape.value_depth || variant.depth >= 256);
  });
}

/// Its elements have 16 bits, so two of an FP8 cache count as one.
std::array<TmaDimension, 3> dimensions(const Batch& args, const Operand& cache, int box_keys) {
  const int per_element = args.float8 ? 2 : 1;
  return {TmaDimension{args.groups, cache.head_stride / per_element},
          TmaDimension{args.table.page_size, cache.row_stride / per_element, box_keys},
          TmaDimension{args.table.pages, cache.batch_stride / per_element}};
}

/// A box starts on the period of the swizzle, and lies within a page and a tile. 1 stands
/// for no TMA.
int box_keys_for(const Batch& args, const Variant& variant) {
  for (const Operand& cache : {args.k, args.v}) {
    for (const TmaDimension& dimension : dimensions(args, cache, 1)) {
      if (dimension.size > 1 && (dimension.stride <= 0 || dimension.size > INT32_MAX ||
                                 dimension.stride >= kTmaStrideLimitBytes / 2))
        return 1;
    }
  }
  const int keys = std::gcd(variant.keys & -variant.keys,
                            args.paged ? static_cast<int>(args.table.page_size) : 0);
  return keys >= 8 ? keys : 1;
}

}  // namespace

Kernel::Kernel(const Environment& environment, const Batch& shape)
    : variant_(&variant_for(shape)),
      multiprocessors_(environment.multiprocessors),
      pdl_(supports_pdl(variant_->kernel)) {
  allow_shared_memory(variant_->kernel, variant_->shared_bytes);
}

int Kernel::rows() const { return variant_->rows; }

void Kernel::launch(const Call& call, void* stream) const {
  const Batch& args = call.args;
  const int box_keys = box_keys_for(args, *variant_);
  Work work{call, std::countr_zero<unsigned>(box_keys), {}, {}};
  if (box_keys != 1) {
    const auto map = [&](const Operand& cache, std::int64_t depth) {
      return make_tensor_map(cache.data, depth * args.cache_element_bytes() / 2,
                             dimensions(args, cache, box_keys));
    };
    work.k = map(args.k, args.depth);
    work.v = map(args.v, args.value_depth);
    work.schedule.key_alignment = box_keys;
  }
  launch_kernel(variant_->kernel, multiprocessors_, variant_->threads, stream, work,
                variant_->shared_bytes, {.pdl = pdl_});
}

}  // namespace hotplan::cuda::attention::varlen::hopper
