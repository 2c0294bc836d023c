// The sequences of a batch, as its index tensors give them. Whatever those hold, a sequence's
// queries and keys lie within their tensors.
#pragma once

#include <cmath>
#include <cstdint>

#include "common/cuda/warp_scan.cuh"
#include "cuda/attention/head_group.cuh"
#include "cuda/varlen_attention/batch.hpp"

namespace hotplan::cuda::attention::varlen {

template <class Index>
struct Sequence {
  /// `first_query` and `queries` are known to be right.
  __device__ static Sequence read(const Batch& args, Index number, Index first_query,
                                  Index queries) {
    const auto most = static_cast<Index>(args.keys);
    Index first_key = args.paged ? 0 : first_query;
    Index length = args.paged ? most : queries;
    if (args.kv_starts.data != nullptr) {
      first_key = max(Index{0}, min(Index{args.kv_starts[number]}, most));
      length = max(first_key, min(Index{args.kv_starts[number + 1]}, most)) - first_key;
    }
    if (args.kv_lengths.data != nullptr)
      length = max(Index{0}, min(Index{args.kv_lengths[number]}, length));
    return {number, first_query, queries, first_key, length};
  }

  __device__ HeadGroup<Index> group(const Batch& args, Index which) const {
    return HeadGroup<Index>::packed(args, first_query, queries, which, length);
  }

  /// Where the page table names a key's page.
  __device__ const std::int32_t& page_entry(const Batch& args, int key) const {
    return args.table.row(number)[args.table.by_page_size.quotient(key)];
  }
  /// In elements, of a key or value in this page.
  __device__ std::int64_t offset(const Batch& args, const Operand& cache, int page, int key) const {
    return page * cache.batch_stride + slot(args, key) * cache.row_stride;
  }
  __device__ int slot(const Batch& args, std::uint32_t key) const {
    return first_key + args.table.by_page_size.peel(key);
  }

  Index number;
  Index first_query;
  Index queries;
  Index first_key;
  Index length;
};

/// Gives each lane of a warp one of the next 32 sequences. Those past the last have no queries.
class SequenceReader {
 public:
  /// Brings the first sequences into L1, so that the reads do not wait for L2 one after another.
  __device__ static void prefetch(const Batch& args) {
    const int number = threadIdx.x % kWarpSize * kWarpSize;
    if (number >= args.sequences) return;
    for (const Indices& indices : {args.q_starts, args.kv_starts, args.kv_lengths}) {
      if (indices.data != nullptr) asm volatile("prefetch.global.L1 [%0];" ::"l"(&indices[number]));
    }
  }

  __device__ Sequence<int> read(const Batch& args) {
    const int sequences = static_cast<int>(args.sequences);
    const int number = next_ + threadIdx.x % kWarpSize;
    const auto start = [&](int at) {
      return max(min(args.q_starts[min(at, sequences)], static_cast<int>(args.queries)), end_);
    };
    int first = start(number);
    int end = start(number + 1);
    if (__any_sync(kAllLanes, end < first)) {
      first = warp_scan(first, [](int one, int other) { return max(one, other); });
      end = max(end, first);
    }
    next_ += kWarpSize;
    end_ = of_last_lane(end);
    if (number >= sequences) return {};
    return Sequence<int>::read(args, number, first, end - first);
  }

  /// Once all tokens are taken, the remaining sequences are empty.
  __device__ bool has_more(const Batch& args) const {
    return next_ < args.sequences && end_ < args.queries;
  }
  /// Past the last query so far.
  __device__ int end() const { return end_; }

 private:
  int next_ = 0;
  int end_ = 0;
};

/// Several warps write the results of the tokens before the first sequence, and from `end` on.
template <class Element>
__device__ void clear_padding(const Batch& args, std::int64_t end, std::int64_t warp,
                              std::int64_t warps) {
  const int lane = threadIdx.x % kWarpSize;
  const std::int64_t before = max(std::int64_t{0}, min(std::int64_t{args.q_starts[0]}, args.queries));
  for (std::int64_t at = warp; at < before + args.queries - end; at += warps) {
    const std::int64_t token = at < before ? at : at - before + end;
    for (std::int64_t head = 0; head < args.heads(); ++head) {
      const auto row = [&](const Operand& operand) {
        return token * operand.row_stride + head * operand.head_stride;
      };
      Element* const out = static_cast<Element*>(args.out.data) + row(args.out);
      for (std::int64_t column = lane; column < args.value_depth; column += kWarpSize)
        out[column * args.out.column_stride] = narrow<Element>(0);
      if (args.lse.data != nullptr && lane == 0)
        static_cast<float*>(args.lse.data)[row(args.lse)] = -INFINITY;
    }
  }
}

}  // namespace hotplan::cuda::attention::varlen
