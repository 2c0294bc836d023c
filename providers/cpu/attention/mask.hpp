// Reads a block's part of the mask, and tells which keys can be skipped or need no masking.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "cpu/attention/operands.hpp"

namespace hotplan::cpu::attention {

/// What the mask holds for some keys, in all of a block's rows.
enum class Masking : std::uint8_t {
  shown,   ///< True or 0.
  hidden,  ///< False or -inf.
  lowest,  ///< The lowest finite f32 or bf16, which hides nothing but absorbs any ordinary score.
  mixed,   ///< Anything else.
};

/// Of a chunk of keys, in tiles of kTileKeys from its first on. Without a mask all are shown.
class MaskSummary {
 public:
  static constexpr std::int64_t kTileKeys = 16;
  /// A multiple of every tiling's keys.
  static constexpr std::int64_t kChunkKeys = 1536;

  /// Keys that are all hidden, all lowest, or else to be multiplied.
  struct Run {
    Range keys;
    Masking masking;  ///< `mixed` stands for `shown` too.
  };

  /// Reads every `row_step`th row.
  MaskSummary(const Call& call, const Block& block, Range chunk, std::int64_t row_step);

  /// The longest from `key` on, where a tile starts.
  Run run_from(std::int64_t key) const;
  /// The least part of `keys` outside of which all are shown. `keys` starts where a tile does.
  Range masked_part(Range keys) const;

 private:
  Masking at(std::int64_t key) const { return tiles_[(key - chunk_.first) / kTileKeys]; }

  Range chunk_;
  std::array<Masking, kChunkKeys / kTileKeys> tiles_{};
};

/// Calls `visit(keys, summary)` for each run of the block's keys that is of this kind, in order.
template <class Visit>
void for_each_run(const Call& call, const Block& block, Masking kind, std::int64_t row_step,
                  const Visit& visit) {
  for (std::int64_t key = block.keys.first; key < block.keys.end;) {
    const Range chunk{key, std::min(key + MaskSummary::kChunkKeys, block.keys.end)};
    const MaskSummary summary(call, block, chunk, row_step);
    while (key < chunk.end) {
      const MaskSummary::Run run = summary.run_from(key);
      if (run.masking == kind) visit(run.keys, summary);
      key = run.keys.end;
    }
  }
}

/// Writes what a row of the mask adds to its scores to every `step`th float.
void load_mask_row(const Matrix& mask, std::int64_t keys, float* added, std::int64_t step);

}  // namespace hotplan::cpu::attention
