// The loops over a block of channels: along positions, or across the channels if those lie closer.
#pragma once

#include <hotplan/sdk/problem.hpp>

#include <cstdint>

#include "cpu/batch_norm/positions.hpp"
#include "cpu/moments.hpp"

namespace hotplan::cpu::batch_norm {

inline constexpr std::int64_t kMostChannels = 1024;
inline constexpr std::int64_t kMostTrainedChannels = 256;

/// The members of a Standardizer for each channel of a block, with weight and bias folded in.
struct Coefficients {
  alignas(64) float centre[kMostChannels];
  alignas(64) float scale[kMostChannels];
  alignas(64) float shift[kMostChannels];
};

/// Some channels, at one of `parts` shares of the positions.
struct Tile {
  std::int64_t first_channel;
  std::int64_t channels;
  std::int64_t part;
  std::int64_t parts;
};

class Kernels {
 public:
  explicit Kernels(const sdk::Launch& launch);

  const Positions& positions() const { return positions_; }
  bool across_channels() const { return across_channels_; }

  /// Sets one Moments for each of the tile's channels, which are kMostTrainedChannels at most.
  void measure(const Tile& tile, Moments* moments) const;
  void normalize(const Tile& tile, const Coefficients& coefficients) const;

 private:
  sdk::Launch launch_;
  Positions positions_;
  std::int32_t dtype_;
  std::int64_t x_channel_stride_;
  std::int64_t out_channel_stride_;
  bool across_channels_;
};

}  // namespace hotplan::cpu::batch_norm
