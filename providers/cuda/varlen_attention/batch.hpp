// A varlen_attention call as the kernels take it.
#pragma once

#include <hotplan/ops/varlen_attention.h>

#include <cstdint>

#include "cuda/attention/arguments.hpp"

namespace hotplan::cuda::attention::varlen {

struct Indices {
  const std::int32_t* data;  ///< Null if absent.
  std::int64_t stride;

  __device__ const std::int32_t& operator[](std::int64_t at) const { return data[at * stride]; }
};

/// What says where the sequences lie.
struct Bounds {
  Indices q_starts;
  Indices kv_starts;
  Indices kv_lengths;
};

/// Packed keys are one page.
struct PageTable {
  Indices first_row;
  std::int64_t row_stride;
  std::uint32_t pages;  ///< As far as an entry can name them.
  std::int64_t page_size;
  Divisor by_page_size;  ///< Only for a problem that fits 32 bits.

  __device__ Indices row(std::int64_t sequence) const {
    return {first_row.data + sequence * row_stride, first_row.stride};
  }
  __device__ bool has_page(std::int32_t page) const {
    return static_cast<std::uint32_t>(page) < pages;
  }
};

/// The Arguments are those of one batch entry with all tokens, and with the most keys that a
/// sequence can have. The batch stride of k and v is that of a page.
struct Batch : Arguments {
  PageTable table;
  Bounds bounds;
  std::int64_t sequences;
  bool paged;  ///< Also with an empty table, whose address may be null.
  bool float8;

  __host__ __device__ std::int64_t heads() const { return groups * group_size; }
  __host__ __device__ int cache_element_bytes() const {
    return float8 ? 1 : dtype == HOTPLAN_DTYPE_F32 ? 4 : 2;
  }
};

/// Without pointers and scalars.
Batch read_shape(const sdk::Problem& problem);
Batch read_batch(const sdk::Launch& launch);

/// Why the tensor-core kernels cannot take the problem; null if they can.
const char* tensor_core_refusal(const Batch& shape);

}  // namespace hotplan::cuda::attention::varlen
