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
  __device__ static Sequence read(const Batch& args, const Bounds& bounds, Index number,
                                  Index first_query, Index queries) {
    const auto most = static_cast<Index>(args.keys);
    Index first_key = args.paged ? 0 : first_query;
    Index length = args.paged ? most : queries;
    if (bounds.kv_starts.data != nullptr) {
      first_key = max(Index{0}, min(Index{bounds.kv_starts[number]}, most));
      length = max(first_key, min(Index{bounds.kv_starts[number + 1]}, most)) - first_key;
    }
    if (bounds.kv_lengths.data != nullptr)
      length = max(Index{0}, min(Index{bounds.kv_lengths[number]}, length));
    return {number, first_query, queries, first_key, length};
  }

  __device__ HeadGroup<Index> group(const Batch& args, Index which) const {
    return HeadGroup<Index>::packed(args, first_query, queries, which, length);
  }

  Index number;
  Index first_query;
  Index queries;
  Index first_key;
  Index length;
};

/// Otherwise the compiler may compute the address anew for each tile.
template <class Pointee>
__device__ const Pointee* kept_in_registers(const Pointee* pointer) {
  pointer = pointer_of_lane(pointer, 0);
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

/// Where a sequence's keys lie. The whole warp must make it.
class KeyPlaces {
 public:
  /// Keys from `end` on are not looked up.
  __device__ KeyPlaces(const Batch& args, const Sequence<int>& sequence, int end)
      : args_(args),
        entries_(kept_in_registers(args.table.row(sequence.number).data)),
        first_key_(sequence.first_key),
        end_(end) {}

  __device__ int end() const { return end_; }
  __device__ bool has_entry(int key) const { return args_.paged && key < end_; }
  /// In the page table.
  __device__ const std::int32_t* entry(int key) const {
    const std::uint32_t index = args_.table.by_page_size.quotient(key);
    return entries_ + index * args_.table.first_row.stride;
  }
  /// The page may not exist. Without an entry it is 0.
  __device__ int page(int key) const { return has_entry(key) ? *entry(key) : 0; }
  __device__ int slot(std::uint32_t key) const {
    return first_key_ + args_.table.by_page_size.peel(key);
  }
  /// In elements.
  __device__ static std::int64_t offset(const Operand& cache, std::uint32_t page,
                                        std::uint32_t slot) {
    return page * cache.batch_stride + slot * cache.row_stride;
  }

 private:
  const Batch& args_;
  const std::int32_t* entries_;
  int first_key_;
  int end_;
};

/// Gives each lane of a warp one of the next 32 sequences. Those past the last have no queries.
class SequenceReader {
 public:
  /// Brings what the first jobs need into L1, so that its reads do not wait for L2 one after
  /// another.
  __device__ static void prefetch(const Batch& args) {
    const auto fetch = [](const Indices& indices, int at) {
      if (indices.data != nullptr) asm volatile("prefetch.global.L1 [%0];" ::"l"(&indices[at]));
    };
    const int lane = threadIdx.x % kWarpSize;
    if (lane * kWarpSize < args.sequences) {
      fetch(args.bounds.q_starts, lane * kWarpSize);
      fetch(args.bounds.kv_starts, lane * kWarpSize);
      fetch(args.bounds.kv_lengths, lane * kWarpSize);
    }
    if (args.paged && lane < args.sequences) {
      fetch(args.table.row(lane), 0);
      if (kWarpSize * args.table.page_size < args.keys) fetch(args.table.row(lane), kWarpSize);
    }
  }

  __device__ Sequence<int> read(const Batch& args, const Bounds& bounds) {
    const int sequences = static_cast<int>(args.sequences);
    const int number = next_ + threadIdx.x % kWarpSize;
    const auto start = [&](int at) {
      return max(min(bounds.q_starts[min(at, sequences)], static_cast<int>(args.queries)), end_);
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
    return Sequence<int>::read(args, bounds, number, first, end - first);
  }

  /// Once all tokens are taken, the remaining sequences are empty.
  __device__ bool has_ended(const Batch& args) const {
    return next_ != 0 &&
           (next_ >= static_cast<int>(args.sequences) || end_ == static_cast<int>(args.queries));
  }
  __device__ bool has_read_once() const { return next_ == kWarpSize; }
  /// Past the last query so far.
  __device__ int end() const { return end_; }

 private:
  int next_ = 0;
  int end_ = 0;
};

/// A batch's bounds in shared memory, as they were at one time. The whole warp makes each call.
class BoundsCopy {
 public:
  static constexpr int kMostSequences = 511;

  /// `memory` has 6 KiB.
  __device__ explicit BoundsCopy(std::int32_t* memory) : memory_(memory) {}

  __device__ Bounds take(const Batch& args) const {
    for_each(args, [](std::int32_t& copy, std::int32_t value) { copy = value; });
    __syncwarp();
    const auto copy_of = [&](const Indices& indices, int which) {
      return Indices{indices.data == nullptr ? nullptr : memory_ + which, 3};
    };
    const Bounds& bounds = args.bounds;
    return {copy_of(bounds.q_starts, 0), copy_of(bounds.kv_starts, 1),
            copy_of(bounds.kv_lengths, 2)};
  }

  __device__ bool is_current(const Batch& args) const {
    bool same = true;
    for_each(args, [&](std::int32_t copy, std::int32_t value) { same &= copy == value; });
    return __all_sync(kAllLanes, same);
  }

 private:
  template <class Visit>
  __device__ void for_each(const Batch& args, const Visit& visit) const {
    const int sequences = static_cast<int>(args.sequences);
    const auto value = [](const Indices& indices, int at, int count) {
      return indices.data != nullptr && at < count ? indices[at] : 0;
    };
#pragma unroll 1
    for (int first = 0; first <= sequences; first += 4 * kWarpSize) {
      const int own = first + threadIdx.x % kWarpSize;
      int values[4][3];
#pragma unroll
      for (int at = 0; at < 4; ++at) {
        values[at][0] = value(args.bounds.q_starts, own + at * kWarpSize, sequences + 1);
        values[at][1] = value(args.bounds.kv_starts, own + at * kWarpSize, sequences + 1);
        values[at][2] = value(args.bounds.kv_lengths, own + at * kWarpSize, sequences);
      }
#pragma unroll
      for (int at = 0; at < 12; ++at)
        visit(memory_[(own + at / 3 * kWarpSize) * 3 + at % 3], values[at / 3][at % 3]);
    }
  }

  std::int32_t* memory_;
};

/// Several warps write the results of the tokens before the first sequence, and from `end` on.
template <class Element>
__device__ void clear_padding(const Batch& args, std::int64_t end, std::int64_t warp,
                              std::int64_t warps) {
  const int lane = threadIdx.x % kWarpSize;
  const std::int64_t before =
      max(std::int64_t{0}, min(std::int64_t{args.bounds.q_starts[0]}, args.queries));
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
