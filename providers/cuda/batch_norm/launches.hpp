// batch_norm's kernels, as its plans launch them.
#pragma once

#include <hotplan/provider.h>

#include <cstdint>

#include "common/cuda/parameter.hpp"

namespace hotplan::cuda::batch_norm {

/// A position is an index into every dimension but the channels.
struct Image {
  void* data;
  std::int64_t channel_stride;
  std::int64_t position_strides[HOTPLAN_MAX_RANK - 1];
};

struct Arguments {
  Image x, out;
  Parameter mean, variance, weight, bias;
  std::int64_t position_sizes[HOTPLAN_MAX_RANK - 1];
  std::int64_t positions;
  std::int64_t channels;
  int position_rank;
  std::int32_t dtype;
  float epsilon;
  float momentum;
};

/// With `mean` and `variance` as they are.
void normalize(const Arguments& args, void* stream);
void load_normalize_kernels();

/// Needs no workspace, but has only one block for each channel.
void train_by_channel(const Arguments& args, void* stream);
/// How many blocks share each channel's positions, at most, to fill about `blocks` in all.
std::int64_t most_splits(const Arguments& args, std::int64_t blocks);
std::uint64_t workspace_for(std::int64_t channels, std::int64_t splits);
void train_in_splits(const Arguments& args, std::int64_t splits, void* workspace, void* stream);
void load_train_kernels();

}  // namespace hotplan::cuda::batch_norm
