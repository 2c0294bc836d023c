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

/// Steps through one channel's positions, without a division for each in the usual case of a batch
/// and one spatial dimension.
class PositionIterator {
 public:
  __device__ PositionIterator(const Arguments& args, std::int64_t channel, std::int64_t first,
                              unsigned step)
      : args_(args),
        channel_(channel),
        position_(first),
        step_(step),
        outer_(first / plane()),
        inner_(first - outer_ * plane()),
        outer_step_(step / plane()),
        inner_step_(step % plane()) {}

  __device__ std::int64_t position() const { return position_; }
  template <class Element>
  __device__ Element& at(const Image& image) const {
    if (args_.position_rank != 2) return element_of<Element>(args_, image, channel_, position_);
    return static_cast<Element*>(
        image.data)[channel_ * image.channel_stride + outer_ * image.position_strides[0] +
                    inner_ * image.position_strides[1]];
  }
  __device__ void advance() {
    position_ += step_;
    inner_ += inner_step_;
    const bool wraps = inner_ >= plane();
    inner_ -= wraps ? plane() : 0;
    outer_ += outer_step_ + (wraps ? 1 : 0);
  }

 private:
  __device__ std::int64_t plane() const { return args_.position_sizes[1]; }

  const Arguments& args_;
  std::int64_t channel_;
  std::int64_t position_;
  unsigned step_;
  std::int64_t outer_;
  std::int64_t inner_;
  unsigned outer_step_;
  unsigned inner_step_;
};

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
