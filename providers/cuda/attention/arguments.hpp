// An attention call as the kernels take it.
#pragma once

#include <hotplan/ops/attention.h>
#include <hotplan/sdk/problem.hpp>

#include <cstdint>
#include <string>

namespace hotplan::cuda::attention {

struct Operand {
  void* data;  ///< Null if absent.
  std::int64_t batch_stride;
  std::int64_t head_stride;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

/// The heads that share both a K and a V head are a team, and a kernel sees their queries as the
/// rows of one matrix: row r is query r / team_size of the team's head r % team_size. A tile of K
/// and V then serves the whole team, and a tile of rows spans less of a causal diagonal.
struct Arguments {
  Operand q, k, v, mask, out;
  const std::int32_t* lengths;
  std::int64_t lengths_stride;
  std::int64_t batch;
  std::int64_t teams;
  std::int64_t team_size;
  std::int64_t teams_per_k_head;
  std::int64_t teams_per_v_head;
  std::int64_t queries;
  std::int64_t keys;
  std::int64_t depth;
  std::int64_t value_depth;
  std::int64_t window;  ///< Wider than all the keys if there is none.
  std::int32_t causal;
  std::int32_t mask_dtype;
  float scale;

  std::int64_t rows() const { return queries * team_size; }
};

/// Without pointers and scale.
Arguments read_shape(const sdk::Problem& problem);
Arguments read_arguments(const sdk::Launch& launch);

/// With up to this many queries, reading K and V takes longer than the arithmetic.
inline constexpr std::int64_t kMostDecodeQueries = 16;

/// A plan for more queries must not cover such a problem, or the decode kernel would not be built.
inline bool decodes(const sdk::Problem& problem) {
  return problem.size(HOTPLAN_ATTENTION_S_Q) <= kMostDecodeQueries;
}

/// Why the tensor-core kernels cannot take the problem's family; empty if they can.
std::string tensor_core_refusal(const sdk::Problem& problem);
/// Whether rows, keys and blocks can be counted in 32 bits, as those kernels do.
bool fits_32_bits(const sdk::Problem& problem);

}  // namespace hotplan::cuda::attention
