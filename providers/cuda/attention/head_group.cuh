// Where a head group's rows lie in memory, and which keys they see.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <cstdint>

#include "common/cuda/numeric.cuh"
#include "cuda/attention/arguments.hpp"

namespace hotplan::cuda::attention {

template <class Index>
struct KeyRange {
  Index begin;
  Index end;  ///< May lie before `begin`.

  __device__ bool empty() const { return end <= begin; }
  __device__ bool has(Index key) const { return key >= begin && key < end; }
  __device__ bool has_all(Index first, Index count) const {
    return first >= begin && first + count <= end;
  }
  __device__ KeyRange within(KeyRange other) const {
    return {max(begin, other.begin), min(end, other.end)};
  }
  /// One of `splits` shares, each of whole `granule`s.
  __device__ KeyRange share(int split, int splits, int granule) const {
    if (splits == 1) return *this;
    const int granules = (max(end - begin, 0) + granule - 1) / granule;
    const auto start = [&](int at) {
      return begin + (granules / splits * at + min(granules % splits, at)) * granule;
    };
    return {start(split), min(start(split + 1), end)};
  }
};

template <class Index>
__device__ KeyRange<Index> keys_before(Index past_diagonal, Index length, const Arguments& args) {
  return {max(Index{0}, past_diagonal - static_cast<Index>(args.window)),
          min(length, past_diagonal)};
}

/// One head group of one sequence.
template <class Index>
class HeadGroup {
 public:
  __device__ HeadGroup(const Arguments& args, Index batch, Index group)
      : HeadGroup(args, batch, group, static_cast<Index>(args.keys)) {
    if (args.lengths != nullptr) {
      length_ = max(Index{0}, min(length_, Index{args.lengths[batch * args.lengths_stride]}));
    }
  }

  /// With a length that has been read already.
  __device__ HeadGroup(const Arguments& args, Index batch, Index group, Index length)
      : args_(args),
        batch_(batch),
        group_(group),
        queries_(static_cast<Index>(args.queries)),
        length_(length) {}

  /// Of a sequence that has only some of the one batch entry's queries.
  __device__ static HeadGroup packed(const Arguments& args, Index first_query, Index queries,
                                     Index group, Index length) {
    HeadGroup result(args, 0, group, length);
    result.first_query_ = first_query;
    result.queries_ = queries;
    return result;
  }

  __device__ Index rows() const { return queries_ * size(); }
  __device__ Index query_of(Index row) const {
    if constexpr (sizeof(Index) == 4) {
      return args_.by_group_size.quotient(row);
    } else {
      return row / size();
    }
  }
  __device__ Index head_of(Index row) const { return (group_ - query_of(row)) * size() + row; }

  /// Of a row of q, out, the mask or its summaries.
  template <class Stride>
  __device__ Stride offset(Index row, Stride batch_stride, Stride head_stride,
                           Stride query_stride) const {
    return batch_ * batch_stride + head_of(row) * head_stride +
           (first_query_ + query_of(row)) * query_stride;
  }
  template <class Element>
  __device__ Element* row(const Operand& operand, Index row) const {
    return static_cast<Element*>(operand.data) +
           offset(row, operand.batch_stride, operand.head_stride, operand.row_stride);
  }
  template <class Element>
  __device__ const Element* keys() const {
    return head<Element>(args_.k, args_.groups_per_k_head);
  }
  template <class Element>
  __device__ const Element* values() const {
    return head<Element>(args_.v, args_.groups_per_v_head);
  }
  /// The same in elements, for a type that is known only at run time.
  __device__ std::int64_t keys_offset() const {
    return head_offset(args_.k, args_.groups_per_k_head);
  }
  __device__ std::int64_t values_offset() const {
    return head_offset(args_.v, args_.groups_per_v_head);
  }

  __device__ Index length() const { return length_; }
  /// Without a causal mask, the length.
  __device__ Index past_diagonal(Index row) const {
    if (args_.causal == HOTPLAN_CAUSAL_NONE) return length_;
    const Index shift = args_.causal == HOTPLAN_CAUSAL_TOP_LEFT ? 0 : length_ - queries_;
    return query_of(row) + shift + 1;
  }
  __device__ KeyRange<Index> seen_by(Index row) const {
    return keys_before(past_diagonal(row), length_, args_);
  }
  /// Of the `count` rows from `first` on, as far as they exist.
  __device__ KeyRange<Index> seen_by_any(Index first, Index count) const {
    return {seen_by(first).begin, seen_by(min(first + count, rows()) - 1).end};
  }
  __device__ KeyRange<Index> seen_by_all(Index first, Index count) const {
    return {seen_by(min(first + count, rows()) - 1).begin, seen_by(first).end};
  }

 private:
  __device__ Index size() const { return static_cast<Index>(args_.group_size); }

  __device__ std::int64_t head_offset(const Operand& operand, std::int64_t groups_per_head) const {
    return batch_ * operand.batch_stride +
           group_ / static_cast<Index>(groups_per_head) * operand.head_stride;
  }
  template <class Element>
  __device__ const Element* head(const Operand& operand, std::int64_t groups_per_head) const {
    return static_cast<const Element*>(operand.data) + head_offset(operand, groups_per_head);
  }

  const Arguments& args_;
  Index batch_;
  Index group_;
  Index first_query_ = 0;
  Index queries_;
  Index length_;
};

__device__ inline float masked(float score, std::uint8_t attend) {
  return attend != 0 ? score : -INFINITY;
}
template <class Element>
__device__ float masked(float score, Element added) {
  return score + widen(added);
}

/// Calls `visit` with a value of the mask's element type.
template <class Element, class Visitor>
__device__ void with_mask_type(const Arguments& args, const Visitor& visit) {
  if (args.mask_dtype == HOTPLAN_DTYPE_BOOL) {
    visit(std::uint8_t{});
  } else if (args.mask_dtype == HOTPLAN_DTYPE_F32) {
    visit(float{});
  } else if (args.mask_dtype != HOTPLAN_DTYPE_NONE) {
    visit(Element{});
  }
}

}  // namespace hotplan::cuda::attention
