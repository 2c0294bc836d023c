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

}  // namespace

Kernels::Kernels(const sdk::Launch& launch) : launch_(launch), positions_(launch.problem()) {
  const std::int64_t channels = launch.problem().size(kChannels);
  const std::int64_t channel_stride = launch.problem().operand(kOut).strides[kChannels];
  const std::int64_t stretch = positions_.longest_stretch();
  across_channels_ = std::min(channels, stretch) < kShortestLoop
                         ? channels > stretch
                         : std::abs(channel_stride) < std::abs(positions_.out_stride());
}

template <class Body>
void Kernels::dispatch(const Body& body) const {
  with_element_type<float>(launch_.problem().operand(kX).dtype,
                           [&]<class T>(T /*type*/) { with_packets<T>(body); });
}

template <class T>
Run<T> Kernels::channels_at(int slot, std::int64_t offset, const Tile& tile) const {
  const std::int64_t stride = launch_.problem().operand(slot).strides[kChannels];
  return Run<T>{launch_.buffer<T>(slot) + offset, stride}.from(tile.first_channel);
}

template <class P>
void Kernels::sum_across(const Tile& tile, const float* centres, Sums* sums) const {
  using T = typename P::Element;
  // This many positions are added in registers between two visits to the totals.
  constexpr std::int64_t kAtOnce = 4;
  alignas(64) float buffer[kMostTrainedChannels];
  alignas(64) float values[kMostTrainedChannels]{};
  alignas(64) float squares[kMostTrainedChannels]{};
  const std::int64_t channels = tile.channels;
  const std::int64_t step = positions_.x_stride();
  const float* const ordered_centres = P::reorder(centres, channels, buffer);
  const auto add = [&](Run<T> x, std::int64_t count) {
    std::int64_t i = 0;
    for (; x.stride == 1 && i + P::kSize <= channels; i += P::kSize) {
      const auto centre = P::load(ordered_centres + i);
      auto value = P::load(values + i);
      auto square = P::load(squares + i);
      for (std::int64_t at = 0; at < count; ++at) {
        const auto packet = P::load(x.data + at * step + i);
        const auto first = packet.first - centre.first;
        const auto second = packet.second - centre.second;
        value = {value.first + first, value.second + second};
        square = {square.first + first * first, square.second + second * second};
      }
      P::store(values + i, value);
      P::store(squares + i, square);
    }
    for (; i < channels; ++i) {
      for (std::int64_t at = 0; at < count; ++at) {
        const float distance = widen((&x[i])[at * step]) - centres[i];
        values[P::place_of(i)] += distance;
        squares[P::place_of(i)] += distance * distance;
        keep_scalar();
      }
    }
  };
  positions_.for_each_stretch(tile.positions, [&](const Stretch& stretch) {
    const Run<T> x = channels_at<T>(kX, stretch.x, tile);
    std::int64_t at = 0;
    for (; at + kAtOnce <= stretch.length; at += kAtOnce)
      add({x.data + at * step, x.stride}, kAtOnce);
    for (; at < stretch.length; ++at) add({x.data + at * step, x.stride}, 1);
  });
  for (std::int64_t i = 0; i < channels; ++i) {
    sums[i] = {values[P::place_of(i)], squares[P::place_of(i)]};
  }
}

template <class P>
void Kernels::sum_along(const Tile& tile, const float* centres, Sums* sums) const {
  std::fill_n(sums, tile.channels, Sums{});
  positions_.for_each_stretch(tile.positions, [&](const Stretch& stretch) {
    const auto x = channels_at<typename P::Element>(kX, stretch.x, tile);
    const std::int64_t step = positions_.x_stride();
    for (std::int64_t i = 0; i < tile.channels; ++i) {
      const Sums more = sums_around<P>(centres[i], {&x[i], step}, stretch.length);
      sums[i] = {sums[i].values + more.values, sums[i].squares + more.squares};
    }
  });
}

Moments Kernels::measure_in_f64(const Tile& tile, std::int64_t channel) const {
  Moments moments{};
  with_element_type<float>(launch_.problem().operand(kX).dtype, [&]<class T>(T /*type*/) {
    positions_.for_each_stretch(tile.positions, [&](const Stretch& stretch) {
      const Run<T> x{&channels_at<T>(kX, stretch.x, tile)[channel], positions_.x_stride()};
      moments.merge(moments_in_f64(x, stretch.length, true));
    });
  });
  return moments;
}

void Kernels::measure(const Tile& tile, Moments* moments) const {
  // The most additions in a row that one f32 total takes.
  constexpr std::int64_t kLongestChain = 256;
  const std::int64_t stretch = across_channels_ ? 1 : positions_.longest_stretch();
  const std::int64_t longest =
      std::min(kLongestChain * std::min(stretch, kLongestPiece), kLongestPiece);
  float centres[kMostTrainedChannels]{};
  Sums sums[kMostTrainedChannels];
  std::fill_n(moments, tile.channels, Moments{});
  for (std::int64_t at = tile.positions.begin; at < tile.positions.end; at += longest) {
    const std::int64_t size = std::min(longest, tile.positions.end - at);
    const Tile piece{tile.first_channel, tile.channels, {at, at + size}};
    const auto sum = [&] {
      dispatch([&]<class P>(P /*packets*/) {
        across_channels_ ? sum_across<P>(piece, centres, sums) : sum_along<P>(piece, centres, sums);
      });
    };
    sum();
    if (std::any_of(sums, sums + tile.channels, [&](Sums one) { return one.off_centre(size); })) {
      for (std::int64_t i = 0; i < tile.channels; ++i) {
        if (!sums[i].overflowed()) centres[i] += sums[i].values / static_cast<float>(size);
      }
      sum();
    }
    for (std::int64_t i = 0; i < tile.channels; ++i) {
      moments[i].merge(sums[i].overflowed() ? measure_in_f64(piece, i)
                                            : Moments::around(centres[i], size, sums[i]));
    }
  }
}

void Kernels::arrange(std::int64_t channels, Coefficients& coefficients) const {
  dispatch([&]<class P>(P /*packets*/) {
    for (float* values : {coefficients.centre, coefficients.scale, coefficients.shift}) {
      P::reorder(values, channels, values);
    }
  });
}

void Kernels::normalize(const Tile& tile, const Coefficients& coefficients) const {
  dispatch([&]<class P>(P /*packets*/) {
    using T = typename P::Element;
    const std::int64_t x_step = positions_.x_stride();
    const std::int64_t out_step = positions_.out_stride();
    const std::int64_t channels = tile.channels;
    const auto standardize = [](auto value, auto centre, auto scale, auto shift) {
      return (value - centre) * scale + shift;
    };
    positions_.for_each_stretch(tile.positions, [&](Stretch stretch) {
      const Run<T> x = channels_at<T>(kX, stretch.x, tile);
      const Run<T> out = channels_at<T>(kOut, stretch.out, tile);
      if (across_channels_) {
        for (std::int64_t at = 0; at < stretch.length; ++at) {
          compute_run<P>({out.data + at * out_step, out.stride}, channels, standardize,
                         Run<T>{x.data + at * x_step, x.stride}, Factors{coefficients.centre},
                         Factors{coefficients.scale}, Factors{coefficients.shift});
        }
      } else {
        for (std::int64_t i = 0; i < channels; ++i) {
          const std::int64_t place = P::place_of(i);
          const Standardizer of_channel{coefficients.centre[place], coefficients.scale[place],
                                        coefficients.shift[place]};
          compute_run<P>({&out[i], out_step}, stretch.length, of_channel, Run<T>{&x[i], x_step});
        }
      }
    });
  });
}

}  // namespace hotplan::cpu::batch_norm
