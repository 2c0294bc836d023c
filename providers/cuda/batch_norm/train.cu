// batch_norm's batch statistics. They are kept as a mean and a spread around it, and merged as
// such, since sums of squares would cancel beside a large mean.
#include <algorithm>

#include "common/cuda/launch.cuh"
#include "common/cuda/warp.cuh"
#include "cuda/batch_norm/channel.cuh"

namespace hotplan::cuda::batch_norm {
namespace {

constexpr int kThreads = 256;
constexpr int kAtOnce = 8;

struct Moments {
  float count;
  float mean;
  float spread;  ///< The sum of squared distances from the mean.

  __device__ void merge(const Moments& other) {
    if (other.count == 0) return;
    const float share = other.count / (count + other.count);
    const float distance = other.mean - mean;
    // In this order, so that a count of 0 meets no square that has overflowed.
    spread += other.spread + distance * (distance * count * share);
    mean += distance * share;
    count += other.count;
  }
};

/// threadIdx.x picks the channel, and threadIdx.y the positions. Every thread gets the result.
__device__ Moments merge_over_positions(Moments own) {
  __shared__ Moments shared[kThreads];
  Moments* const column = shared + threadIdx.x;
  __syncthreads();
  column[threadIdx.y * blockDim.x] = own;
  for (unsigned half = blockDim.y / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.y < half)
      column[threadIdx.y * blockDim.x].merge(column[(threadIdx.y + half) * blockDim.x]);
  }
  __syncthreads();
  return column[0];
}

template <class Element>
__device__ Moments moments_of(const Arguments& args, std::int64_t channel, std::int64_t begin,
                              std::int64_t end) {
  Moments moments{};
  PositionIterator cursor(args, channel, begin + threadIdx.y, blockDim.y);
  while (cursor.position() < end && channel < args.channels) {
    const Element* addresses[kAtOnce];
    Moments some{};
#pragma unroll
    for (int at = 0; at < kAtOnce; ++at) {
      addresses[at] = cursor.position() < end ? &cursor.at<const Element>(args.x) : nullptr;
      cursor.advance();
    }
    float values[kAtOnce];
#pragma unroll
    for (int at = 0; at < kAtOnce; ++at) {
      values[at] = addresses[at] != nullptr ? widen(*addresses[at]) : 0;
      some.count += addresses[at] != nullptr ? 1 : 0;
    }
    // From the first value on, so that equal values are their own mean however large they are.
#pragma unroll
    for (int at = 1; at < kAtOnce; ++at) {
      some.mean += addresses[at] != nullptr ? values[at] - values[0] : 0;
    }
    some.mean = values[0] + some.mean / some.count;
#pragma unroll
    for (int at = 0; at < kAtOnce; ++at) {
      const float distance = addresses[at] != nullptr ? values[at] - some.mean : 0;
      some.spread += distance * distance;
    }
    moments.merge(some);
  }
  return merge_over_positions(moments);
}

template <class Element>
__device__ void update_running(const Arguments& args, std::int64_t channel, const Moments& batch) {
  const auto move = [&](const Parameter& running, float towards) {
    store<Element>(running, channel,
                   (1 - args.momentum) * load<Element>(running, channel) + args.momentum * towards);
  };
  move(args.mean, batch.mean);
  move(args.variance, batch.spread / static_cast<float>(args.positions - 1));
}

__device__ float variance_of(const Arguments& args, const Moments& batch) {
  return batch.spread / static_cast<float>(args.positions);
}

template <class Element>
__global__ void __launch_bounds__(kThreads) whole_channels(const __grid_constant__ Arguments args) {
  for (std::int64_t first = std::int64_t{blockIdx.x} * blockDim.x; first < args.channels;
       first += std::int64_t{gridDim.x} * blockDim.x) {
    const std::int64_t channel = first + threadIdx.x;
    const Moments batch = moments_of<Element>(args, channel, 0, args.positions);
    if (channel >= args.channels) continue;
    if (threadIdx.y == 0) update_running<Element>(args, channel, batch);
    const Transform transform =
        transform_of<Element>(args, channel, batch.mean, variance_of(args, batch));
    for (PositionIterator cursor(args, channel, threadIdx.y, blockDim.y);
         cursor.position() < args.positions; cursor.advance()) {
      cursor.at<Element>(args.out) =
          narrow<Element>(transform(widen(cursor.at<const Element>(args.x))));
    }
  }
}

struct SplitWork {
  Arguments args;
  float2* statistics;  ///< Each channel's mean and variance.
  Moments* partials;   ///< By split and channel.
  std::int64_t splits;
};

template <class Element>
__global__ void __launch_bounds__(kThreads) measure_splits(const __grid_constant__ SplitWork work) {
  const Arguments& args = work.args;
  const std::int64_t channel = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::int64_t share = ceil_div(args.positions, work.splits);
  const Moments moments = moments_of<Element>(args, channel, blockIdx.y * share,
                                              min((blockIdx.y + 1) * share, args.positions));
  if (threadIdx.y == 0 && channel < args.channels)
    work.partials[blockIdx.y * args.channels + channel] = moments;
}

template <class Element>
__global__ void __launch_bounds__(kThreads) merge_splits(const __grid_constant__ SplitWork work) {
  const Arguments& args = work.args;
  const std::int64_t channel = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  Moments own{};
  for (std::int64_t split = threadIdx.y; split < work.splits && channel < args.channels;
       split += blockDim.y) {
    own.merge(work.partials[split * args.channels + channel]);
  }
  const Moments batch = merge_over_positions(own);
  if (threadIdx.y != 0 || channel >= args.channels) return;
  update_running<Element>(args, channel, batch);
  work.statistics[channel] = {batch.mean, variance_of(args, batch)};
}

/// A warp's lanes go along whichever of channels and positions is contiguous.
dim3 block_for(const Arguments& args) {
  const unsigned channels = args.x.channel_stride != 1  ? 1
                            : args.channels < kWarpSize ? 4
                                                        : kWarpSize;
  return {channels, kThreads / channels};
}

}  // namespace

void train_by_channel(const Arguments& args, void* stream) {
  const dim3 block = block_for(args);
  with_type_up_to_f32(args.dtype, [&]<class Element>(Element) {
    launch_kernel(whole_channels<Element>, capped_grid(ceil_div(args.channels, block.x)), block,
                  stream, args);
  });
}

std::int64_t most_splits(const Arguments& args, std::int64_t blocks) {
  const dim3 block = block_for(args);
  return std::min(ceil_div(blocks, ceil_div(args.channels, block.x)),
                  ceil_div(args.positions, block.y * kAtOnce * 2));
}

std::uint64_t workspace_for(std::int64_t channels, std::int64_t splits) {
  return channels * (sizeof(float2) + splits * sizeof(Moments));
}

void train_in_splits(const Arguments& args, std::int64_t splits, void* workspace, void* stream) {
  auto* const statistics = static_cast<float2*>(workspace);
  const SplitWork work{args, statistics, reinterpret_cast<Moments*>(statistics + args.channels),
                       splits};
  const dim3 block = block_for(args);
  const dim3 merge_block(8, kThreads / 8);
  with_type_up_to_f32(args.dtype, [&]<class Element>(Element) {
    launch_kernel(measure_splits<Element>, capped_grid(ceil_div(args.channels, block.x), splits),
                  block, stream, work);
    launch_kernel(merge_splits<Element>, capped_grid(ceil_div(args.channels, merge_block.x)),
                  merge_block, stream, work);
  });
  Arguments by_batch = args;
  by_batch.mean = {statistics, 2, true};
  by_batch.variance = {reinterpret_cast<float*>(statistics) + 1, 2, true};
  normalize(by_batch, stream);
}

void load_train_kernels() {
  for (const std::int32_t dtype : kTypesUpToF32) {
    with_type_up_to_f32(dtype, []<class Element>(Element) {
      load_kernel(whole_channels<Element>);
      load_kernel(measure_splits<Element>);
      load_kernel(merge_splits<Element>);
    });
  }
}

}  // namespace hotplan::cuda::batch_norm
