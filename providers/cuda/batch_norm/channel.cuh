#pragma once

#include "common/cuda/parameter.cuh"
#include "cuda/batch_norm/launches.hpp"

namespace hotplan::cuda::batch_norm {

template <class Element>
__device__ Element& element_of(const Arguments& args, const Image& image, std::int64_t channel,
                               std::int64_t position) {
  Element* address = static_cast<Element*>(image.data) + channel * image.channel_stride;
#pragma unroll 1
  for (int dim = args.position_rank - 1; dim > 0; --dim) {
    const std::int64_t outer = position / args.position_sizes[dim];
    address += (position - outer * args.position_sizes[dim]) * image.position_strides[dim];
    position = outer;
  }
  return address[position * image.position_strides[0]];
}

/// What is done to one channel's values. The mean comes off first, since it may dwarf the result.
struct Transform {
  float mean;
  float scale;
  float shift;

  __device__ float operator()(float value) const { return (value - mean) * scale + shift; }
};

template <class Element>
__device__ Transform transform_of(const Arguments& args, std::int64_t channel, float mean,
                                  float variance) {
  return {mean, load<Element>(args.weight, channel, 1) * rsqrtf(variance + args.epsilon),
          load<Element>(args.bias, channel)};
}

template <class Element>
__device__ Transform transform_of(const Arguments& args, std::int64_t channel) {
  return transform_of<Element>(args, channel, load<Element>(args.mean, channel),
                               load<Element>(args.variance, channel));
}

}  // namespace hotplan::cuda::batch_norm
