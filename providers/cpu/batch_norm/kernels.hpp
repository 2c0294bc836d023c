// The loops over a block of channels: along positions, or across the channels if those lie closer.
#pragma once

#include <hotplan/sdk/problem.hpp>

#include <cstdint>

#include "cpu/batch_norm/positions.hpp"
#include "cpu/moments.hpp"

namespace hotplan::cpu::batch_norm {

inline constexpr std::int64_t kMostChannels = 1024;
inline constexpr std::int64_t kMostTrainedChannels = 256;
static_assert(kMostChannels % kLargestPacket == 0 && kMostTrainedChannels % kLargestPacket == 0);

/// The members of a Standardizer for each channel of a block, with weight and bias folded in.
struct Coefficients {
  alignas(64) float centre[kMostChannels];
  alignas(64) float scale[kMostChannels];
  alignas(64) float shift[kMostChannels];
};

struct Tile {
  std::int64_t first_channel;
  std::int64_t channels;
  Range positions;
};

class Kernels {
 public:
  explicit Kernels(const sdk::Launch& launch);

  const Positions& positions() const { return positions_; }
  bool across_channels() const { return across_channels_; }

  /// Sets one Moments for each of the tile's channels, which are kMostTrainedChannels at most.
  void measure(const Tile& tile, Moments* moments) const;
  /// Brings coefficients from the order of the channels to the one that normalize() reads.
  void arrange(std::int64_t channels, Coefficients& coefficients) const;
  void normalize(const Tile& tile, const Coefficients& coefficients) const;

 private:
  template <class Body>
  void dispatch(const Body& body) const;
  template <class T>
  Run<T> channels_at(int slot, std::int64_t offset, const Tile& tile) const;
  /// These two set a Sums for each of the tile's channels.
  template <class P>
  void sum_across(const Tile& tile, const float* centres, Sums* sums) const;
  template <class P>
  void sum_along(const Tile& tile, const float* centres, Sums* sums) const;
  /// Of one of the tile's channels, whose squares overflow f32.
  Moments measure_in_f64(const Tile& tile, std::int64_t channel) const;

  sdk::Launch launch_;
  Positions positions_;
  bool across_channels_;
};

}  // namespace hotplan::cpu::batch_norm
