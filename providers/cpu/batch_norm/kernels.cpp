#include "cpu/batch_norm/kernels.hpp"

#include <hotplan/ops/batch_norm.h>

#include <algorithm>
#include <cstdlib>

namespace hotplan::cpu::batch_norm {
namespace {

constexpr int kX = HOTPLAN_BATCH_NORM_X;
constexpr int kOut = HOTPLAN_BATCH_NORM_OUT;
constexpr int kChannels = HOTPLAN_BATCH_NORM_CHANNELS;
/// A shorter loop fills no vector, so the longer direction wins whatever the strides.
constexpr std::int64_t kShortestLoop = 8;

/// Merges each column into its own moments.
template <class T>
void measure_columns(Run<T> first_row, std::int64_t row_stride, Shape shape, Moments* moments) {
  const auto [rows, columns] = shape;
  const auto for_each_value = [&](auto visit) {
    for (std::int64_t row = 0; row < shape.rows; ++row) {
      const Run<T> values{first_row.data + row * row_stride, first_row.stride};
      const std::int64_t count = shape.columns;
      if (values.stride == 1) {
#pragma omp simd
        for (std::int64_t i = 0; i < count; ++i) visit(i, widen(values.data[i]));
      } else {
        for (std::int64_t i = 0; i < count; ++i) visit(i, widen(values[i]));
      }
    }
  };
  alignas(64) float centres[kMostTrainedChannels];
  alignas(64) float sums[kMostTrainedChannels];
  alignas(64) float squares[kMostTrainedChannels];
  for (std::int64_t i = 0; i < columns; ++i) centres[i] = sums[i] = squares[i] = 0;
  for_each_value([&](std::int64_t i, float value) { centres[i] += value; });
  for (std::int64_t i = 0; i < columns; ++i) centres[i] /= static_cast<float>(rows);
  for_each_value([&](std::int64_t i, float value) {
    const float distance = value - centres[i];
    sums[i] += distance;
    squares[i] += distance * distance;
  });
  for (std::int64_t i = 0; i < columns; ++i) {
    moments[i].merge(Moments::around(centres[i], rows, sums[i], squares[i]));
  }
}

}  // namespace

Kernels::Kernels(const sdk::Launch& launch)
    : launch_(launch),
      positions_(launch.problem()),
      dtype_(launch.problem().operand(kX).dtype),
      x_channel_stride_(launch.problem().operand(kX).strides[kChannels]),
      out_channel_stride_(launch.problem().operand(kOut).strides[kChannels]) {
  const std::int64_t channels = launch.problem().size(kChannels);
  const std::int64_t stretch = positions_.longest_stretch();
  across_channels_ = std::min(channels, stretch) < kShortestLoop
                         ? channels > stretch
                         : std::abs(out_channel_stride_) < std::abs(positions_.out_stride());
}

void Kernels::measure(const Tile& tile, Moments* moments) const {
  // Few enough for sums in f32, and for the second pass to find them in the cache.
  constexpr std::int64_t kRows = 96;
  std::fill_n(moments, tile.channels, Moments{});
  with_element_type<float>(dtype_, [&]<class T>(T /*type*/) {
    vectorized([&](auto bytes) {
      constexpr int kLanes = decltype(bytes)::value / sizeof(float);
      const std::int64_t step = positions_.x_stride();
      positions_.for_each_stretch(tile.part, tile.parts, [&](const Stretch& stretch) {
        const auto x =
            Run<T>{launch_.buffer<T>(kX) + stretch.x, x_channel_stride_}.from(tile.first_channel);
        if (across_channels_) {
          for (std::int64_t at = 0; at < stretch.length; at += kRows) {
            measure_columns<T>({x.data + at * step, x.stride}, step,
                               {std::min(kRows, stretch.length - at), tile.channels}, moments);
          }
        } else {
          for (std::int64_t i = 0; i < tile.channels; ++i) {
            moments[i].merge(moments_of<kLanes, T>({&x[i], step}, stretch.length, true));
          }
        }
      });
    });
  });
}

void Kernels::normalize(const Tile& tile, const Coefficients& coefficients) const {
  with_element_type<float>(dtype_, [&]<class T>(T /*type*/) {
    vectorized([&](auto /*bytes*/) {
      const std::int64_t x_step = positions_.x_stride();
      const std::int64_t out_step = positions_.out_stride();
      const auto by_channel = [all = &coefficients](std::int64_t i, float value) {
        return (value - all->centre[i]) * all->scale[i] + all->shift[i];
      };
      positions_.for_each_stretch(tile.part, tile.parts, [&](const Stretch& stretch) {
        const auto x =
            Run<T>{launch_.buffer<T>(kX) + stretch.x, x_channel_stride_}.from(tile.first_channel);
        const auto out = Run<T>{launch_.buffer<T>(kOut) + stretch.out, out_channel_stride_}.from(
            tile.first_channel);
        if (across_channels_) {
          for (std::int64_t at = 0; at < stretch.length; ++at) {
            compute_run(Run<T>{out.data + at * out_step, out.stride}, tile.channels, by_channel,
                        Run<T>{x.data + at * x_step, x.stride});
          }
        } else {
          for (std::int64_t i = 0; i < tile.channels; ++i) {
            const auto of_channel = [centre = coefficients.centre[i], scale = coefficients.scale[i],
                                     shift = coefficients.shift[i]](std::int64_t, float value) {
              return (value - centre) * scale + shift;
            };
            compute_run(Run<T>{&out[i], out_step}, stretch.length, of_channel,
                        Run<T>{&x[i], x_step});
          }
        }
      });
    });
  });
}

}  // namespace hotplan::cpu::batch_norm
