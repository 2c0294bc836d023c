// An attention call as the kernels take it.
#pragma once

#include <cuda_runtime_api.h>
#include <hotplan/ops/attention.h>
#include <hotplan/sdk/problem.hpp>

#include <array>
#include <cstdint>

#include "common/cuda/divisor.hpp"
#include "common/cuda/parameter.hpp"

namespace hotplan::cuda::attention {

inline constexpr std::array<int, 4> kDataSlots{HOTPLAN_ATTENTION_Q, HOTPLAN_ATTENTION_K,
                                               HOTPLAN_ATTENTION_V, HOTPLAN_ATTENTION_OUT};

struct Operand {
  void* data;  ///< Null if absent.
  std::int64_t batch_stride;
  std::int64_t head_stride;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

struct MaskSummary;

/// A capped score times log2(e), as an odd polynomial in q k^T. It holds up to `most_product`, with
/// a relative error below 2^-13. Far below 0 it errs, where weights vanish beside `least_base`.
struct CapPolynomial {
  float coefficients[3];
  float most_product;
  float least_base;  ///< Infinite if there is no such polynomial.
};

/// One for each row that the mask really has: a stride is 0 where the mask is broadcast.
struct MaskSummaries {
  MaskSummary* rows;  ///< Null if the mask was not scanned.
  int batch_stride;
  int head_stride;
  int query_stride;
  int block_shift;  ///< A bit of a summary's maps stands for 2^this keys.
};

/// GQA packing: the heads that share both a K and a V head are a group, and a kernel sees their
/// queries as the rows of one matrix. Row r is query r / group_size of the group's head
/// r % group_size. A tile of K and V then serves the whole group, and a tile of rows spans less of
/// a causal diagonal.
struct Arguments {
  Operand q, k, v, mask, out;
  const char* mask_end;  ///< Past its last byte.
  MaskSummaries summaries;
  const std::int32_t* lengths;
  std::int64_t lengths_stride;
  std::int64_t batch;
  std::int64_t groups;
  std::int64_t group_size;
  Divisor by_group_size;  ///< Only for a problem that fits 32 bits.
  std::int64_t groups_per_k_head;
  std::int64_t groups_per_v_head;
  std::int64_t queries;
  std::int64_t keys;
  std::int64_t depth;
  std::int64_t value_depth;
  std::int64_t window;  ///< Wider than all the keys if there is none.
  std::int32_t causal;
  std::int32_t dtype;
  std::int32_t mask_dtype;
  std::int32_t mask_element_bytes;
  /// The bytes, up to 16, that divide the address and the length of every row of q, k, v and out.
  std::int32_t alignment;
  /// A score is q k^T times `scale`, or if capped, tanh(q k^T times `scale_in_cap`) times `scale`.
  float scale;
  float scale_in_cap;
  float value_scale;
  bool capped;
  bool plain_scores;   ///< Whether there is no cap, and the scale folds.
  bool plain_results;  ///< Whether there are no sinks, lse or value scale.
  bool has_lengths;
  bool small_mask;    ///< Whether it should be read through L1, or all blocks would queue for the
                      ///< same lines of L2.
  bool one_mask_row;  ///< Whether all rows of a head group have the same.
  // Last, since most calls never bring them into the constant cache.
  Operand lse;
  Parameter sinks;
  CapPolynomial cap_polynomial;

  __host__ __device__ std::int64_t rows() const { return queries * group_size; }
  /// Whether only the device knows how many keys a query sees.
  __host__ __device__ bool ragged() const {
    return has_lengths || mask_dtype != HOTPLAN_DTYPE_NONE;
  }
};

/// Whether the scale can be folded into the exponential, which saves an instruction for each score
/// but needs it to keep their order.
__host__ __device__ inline bool folds_scale(float scale) { return scale > 1e-20F && scale < 1e20F; }

/// Sets what follows from the scalars and from the slot of the sinks, once `args` has its lse.
void read_softmax(Arguments& args, const sdk::Launch& launch, std::uint32_t sinks_slot,
                  double key_scale = 1, double value_scale = 1);

/// Sets `causal` and `window`, once `args` has its queries and keys.
void read_band(Arguments& args, const sdk::Problem& problem);

/// As in Arguments, of the operands in these slots.
int row_alignment(const sdk::Problem& problem, const std::array<int, 4>& slots = kDataSlots);
/// Without pointers and scale.
Arguments read_shape(const sdk::Problem& problem);
Arguments read_arguments(const sdk::Launch& launch);

/// With up to this many queries, reading K and V takes longer than the arithmetic.
inline constexpr std::int64_t kMostDecodeQueries = 16;

/// Whether the decode kernel has a variant for the problem's head sizes.
bool fits_decode_kernel(const sdk::Problem& problem);

/// A plan for more queries must not cover such a problem, or the decode kernel would not be built.
inline bool decodes(const sdk::Problem& problem) {
  return problem.size(HOTPLAN_ATTENTION_S_Q) <= kMostDecodeQueries && fits_decode_kernel(problem);
}

/// Why the tensor-core kernels cannot take the problem; null if they can.
const char* tensor_core_refusal(const sdk::Problem& problem);
/// Whether rows, keys and blocks can be counted in 32 bits, as those kernels do.
bool fits_32_bits(const sdk::Problem& problem);

}  // namespace hotplan::cuda::attention
