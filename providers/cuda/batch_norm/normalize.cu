// batch_norm with given statistics: a kernel for each dense layout, and one for any other.
#include <algorithm>
#include <cstdint>

#include "common/cuda/launch.cuh"
#include "common/cuda/packet.cuh"
#include "cuda/batch_norm/channel.cuh"

namespace hotplan::cuda::batch_norm {
namespace {

constexpr int kThreads = 256;
/// Loads that a thread has in flight.
constexpr int kPackets = 4;
/// In channels-last order, the most packets of a row that one block takes.
constexpr int kMostColumns = 32;

/// Planes of `plane` elements, a channel after another. A packet reaches into at most two.
template <class Element>
__global__ void __launch_bounds__(kThreads) channels_first(const __grid_constant__ Arguments args) {
  using Held = Packet<Element>;
  constexpr unsigned kStep = kThreads * Held::kCount;
  const std::int64_t first = std::int64_t{blockIdx.x} * kPackets * kStep;
  const auto left = static_cast<unsigned>(
      min(args.positions * args.channels - first, std::int64_t{kPackets * kStep}));
  const unsigned own = threadIdx.x * Held::kCount;
  Held held[kPackets];
#pragma unroll
  for (unsigned number = 0; number < kPackets; ++number) {
    const unsigned at = own + number * kStep;
    if (at < left)
      held[number] = Held::stream_from(static_cast<const Element*>(args.x.data) + first + at);
  }

  const auto plane = static_cast<unsigned>(args.x.channel_stride);
  const auto channels = static_cast<unsigned>(args.channels);
  const std::int64_t planes_before = first / plane;
  const auto first_channel = static_cast<unsigned>(planes_before % channels);
  const auto first_in_plane = static_cast<unsigned>(first - planes_before * plane);
#pragma unroll
  for (unsigned number = 0; number < kPackets; ++number) {
    const unsigned at = own + number * kStep;
    if (at >= left) break;
    const unsigned channel = (first_channel + (first_in_plane + at) / plane) % channels;
    const unsigned in_first = plane - (first_in_plane + at) % plane;
    const Transform one = transform_of<Element>(args, channel);
    Element* const out = static_cast<Element*>(args.out.data) + first + at;
    if (in_first >= Held::kCount) {
      Held::of([&](int lane) { return one(held[number][lane]); }).store(out);
    } else {
      const Transform next = transform_of<Element>(args, channel + 1 == channels ? 0 : channel + 1);
      Held::of([&](unsigned lane) {
        return lane < in_first ? one(held[number][lane]) : next(held[number][lane]);
      }).store(out);
    }
  }
}

/// Rows of all channels. A thread stays with one packet of channels, through several rows.
template <class Element>
__global__ void __launch_bounds__(kThreads) channels_last(const __grid_constant__ Arguments args) {
  using Held = Packet<Element>;
  __shared__ float3 shared[kMostColumns * Held::kCount];
  // Neighbouring blocks take neighbouring memory, which keeps its pages open.
  const unsigned block_channels = blockDim.x * Held::kCount;
  const unsigned column_blocks = (static_cast<unsigned>(args.channels) - 1) / block_channels + 1;
  const unsigned first_channel = blockIdx.x % column_blocks * block_channels;
  const unsigned channel = first_channel + threadIdx.x * Held::kCount;
  const std::int64_t first_row =
      std::int64_t{blockIdx.x / column_blocks} * blockDim.y * kPackets + threadIdx.y;
  const auto for_each_row = [&](const auto& visit) {
#pragma unroll
    for (int number = 0; number < kPackets; ++number) {
      const std::int64_t row = first_row + number * blockDim.y;
      if (row < args.positions && channel < args.channels)
        visit(number, row * args.channels + channel);
    }
  };
  Held held[kPackets];
  for_each_row([&](int number, std::int64_t at) {
    held[number] = Held::stream_from(static_cast<const Element*>(args.x.data) + at);
  });

  for (unsigned at = threadIdx.y * blockDim.x + threadIdx.x;
       at < block_channels && first_channel + at < args.channels; at += blockDim.x * blockDim.y) {
    const Transform one = transform_of<Element>(args, first_channel + at);
    shared[at % Held::kCount * blockDim.x + at / Held::kCount] = {one.mean, one.scale, one.shift};
  }
  __syncthreads();
  if (channel >= args.channels) return;
  Transform transforms[Held::kCount];
#pragma unroll
  for (int lane = 0; lane < Held::kCount; ++lane) {
    const float3 one = shared[lane * blockDim.x + threadIdx.x];
    transforms[lane] = {one.x, one.y, one.z};
  }

  for_each_row([&](int number, std::int64_t at) {
    Held::of([&](int lane) {
      return transforms[lane](held[number][lane]);
    }).store(static_cast<Element*>(args.out.data) + at);
  });
}

template <class Element>
__global__ void __launch_bounds__(kThreads) any_layout(const __grid_constant__ Arguments args) {
  const bool channels_inside = args.out.channel_stride == 1;
  const std::int64_t inner = channels_inside ? args.channels : args.positions;
  for (std::int64_t at = std::int64_t{blockIdx.x} * kThreads + threadIdx.x;
       at < args.channels * args.positions; at += std::int64_t{gridDim.x} * kThreads) {
    const std::int64_t channel = channels_inside ? at % inner : at / inner;
    const std::int64_t position = channels_inside ? at / inner : at % inner;
    const float value = widen(element_of<const Element>(args, args.x, channel, position));
    element_of<Element>(args, args.out, channel, position) =
        narrow<Element>(transform_of<Element>(args, channel)(value));
  }
}

/// Whether x and out are both aligned and have these strides, where their sizes are not 1.
bool both_have(const Arguments& args, std::int64_t batch, std::int64_t channel,
               std::int64_t spatial) {
  return args.position_rank == 2 &&
         std::ranges::all_of(std::array{&args.x, &args.out}, [&](const Image* image) {
           return reinterpret_cast<std::uintptr_t>(image->data) % 16 == 0 &&
                  (args.position_sizes[0] == 1 || image->position_strides[0] == batch) &&
                  (args.channels == 1 || image->channel_stride == channel) &&
                  (args.position_sizes[1] == 1 || image->position_strides[1] == spatial);
         });
}

template <class Element>
void normalize_as(Arguments args, void* stream) {
  constexpr int kCount = Packet<Element>::kCount;
  const std::int64_t plane = args.position_sizes[1];
  const std::int64_t elements = args.positions * args.channels;
  const std::int64_t columns = args.channels / kCount;
  // That keeps grids and offsets within 32 bits.
  const bool modest =
      plane <= 1 << 30 && args.channels <= 1 << 23 && elements <= std::int64_t{1} << 40;
  if (modest && plane >= kCount && elements % kCount == 0 &&
      both_have(args, args.channels * plane, plane, 1)) {
    args.x.channel_stride = plane;
    launch_kernel(channels_first<Element>,
                  capped_grid(ceil_div(elements, kThreads * kPackets * kCount)), kThreads, stream,
                  args);
  } else if (modest && args.channels % kCount == 0 &&
             both_have(args, args.channels * plane, 1, args.channels)) {
    const std::int64_t column_blocks = ceil_div(columns, kMostColumns);
    const auto width = static_cast<unsigned>(ceil_div(columns, column_blocks));
    const dim3 block(width, kThreads / width);
    launch_kernel(channels_last<Element>,
                  capped_grid(ceil_div(args.positions, block.y * kPackets) * column_blocks), block,
                  stream, args);
  } else {
    launch_kernel(any_layout<Element>, capped_grid(ceil_div(elements, kThreads * kPackets)),
                  kThreads, stream, args);
  }
}

}  // namespace

void normalize(const Arguments& args, void* stream) {
  with_type_up_to_f32(args.dtype,
                      [&]<class Element>(Element) { normalize_as<Element>(args, stream); });
}

void load_normalize_kernels() {
  for (const std::int32_t dtype : kTypesUpToF32) {
    with_type_up_to_f32(dtype, []<class Element>(Element) {
      load_kernel(channels_first<Element>);
      load_kernel(channels_last<Element>);
      load_kernel(any_layout<Element>);
    });
  }
}

}  // namespace hotplan::cuda::batch_norm
