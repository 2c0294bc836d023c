// A contraction's indices, folded, in the four groups of a batched matrix product.
#pragma once

#include <hotplan/ops/contract.h>
#include <hotplan/sdk/problem.hpp>

#include <array>
#include <cstdint>
#include <utility>

#include "common/indices.hpp"

namespace hotplan::contraction {

inline constexpr int kA = HOTPLAN_CONTRACT_A;
inline constexpr int kB = HOTPLAN_CONTRACT_B;
inline constexpr int kC = HOTPLAN_CONTRACT_C;
inline constexpr int kOut = HOTPLAN_CONTRACT_OUT;
inline constexpr int kMaxIndices = 2 * HOTPLAN_MAX_RANK;

using Indices = indices::List<4, kMaxIndices>;
using Index = Indices::Item;

/// Indices of extent 1 are left out. One that is summed in one input only is a `k` along which the
/// other is broadcast.
struct Groups {
  /// If `only_n` is an index, n has that one alone, and what would join it is batch.
  explicit Groups(const sdk::Problem& problem, int only_n = -1) {
    std::array<Index, kMaxIndices> all;
    const int count = static_cast<int>(problem.raw().size_count);
    for (int index = 0; index < count; ++index) all[index] = {problem.size(index), {}};
    const auto add_strides = [&](int operand, int option) {
      if (!problem.has(operand)) return;
      const hotplan_layout& layout = problem.operand(operand);
      for (int dim = 0; dim < layout.rank; ++dim) {
        all[HOTPLAN_CONTRACT_INDEX(problem.option(option), dim)].strides[operand] +=
            layout.strides[dim];
      }
    };
    add_strides(kA, HOTPLAN_CONTRACT_A_INDICES);
    add_strides(kB, HOTPLAN_CONTRACT_B_INDICES);
    add_strides(kC, HOTPLAN_CONTRACT_OUT_INDICES);
    add_strides(kOut, HOTPLAN_CONTRACT_OUT_INDICES);
    for (int index = count - 1; index >= 0; --index) {
      if (all[index].extent == 1) continue;
      Indices& group = index == only_n ? n : group_of(all[index]);
      (&group == &n && only_n >= 0 && index != only_n ? batch : group).push_back(all[index]);
    }
    for (Indices* group : {&batch, &m, &n}) {
      group->sort_like(kOut);
      group->fold();
    }
    k.sort_like(kB);
    k.sort_like(kA);
    k.fold();
  }

  /// Exchanges a with b, and so m with n.
  void swap_inputs() {
    std::swap(m, n);
    for (Indices* group : {&batch, &m, &n, &k}) {
      for (Index& index : *group) std::swap(index.strides[kA], index.strides[kB]);
    }
    swapped = !swapped;
  }

  /// That the operand has, if it is not broadcast along them.
  double elements(int operand) const {
    double count = 1;
    for (const Indices* group : {&batch, &m, &n, &k}) {
      for (const Index& index : *group) {
        if (index.strides[operand] != 0) count *= static_cast<double>(index.extent);
      }
    }
    return count;
  }

  Indices batch;  ///< In a, b and out.
  Indices m;      ///< In out, and not in b.
  Indices n;      ///< In b and out.
  Indices k;      ///< Not in out.
  bool swapped = false;

 private:
  Indices& group_of(const Index& index) {
    if (index.strides[kOut] == 0) return k;
    if (index.strides[kB] == 0) return m;
    return index.strides[kA] == 0 ? n : batch;
  }
};

/// How a tile takes its rows from `m`, or its columns from `n`. If the input is contiguous along
/// another index than out is, the tile is a patch of both, so that both are read in runs.
struct TileSide {
  /// A tile has `tile` positions. At most `lead_limit` of them, a power of two, lie along the lead,
  /// and none unless that leaves a multiple of `out_run` for the index that out is contiguous
  /// along.
  TileSide(const Indices& group, int input, int tile, int lead_limit, int out_run) : rest(group) {
    const int unit = rest.unit_in(input);
    if (unit > 0) {
      int wanted = lead_limit;
      while (wanted / 2 >= rest[unit].extent) wanted /= 2;
      const bool holds_out = rest[0].strides[kOut] == 1;
      // Nothing is gained by keeping out's order for an index that begins no run.
      if (!holds_out && rest[0].distance(kOut) > kShortRun) {
        rest.move_to_front(unit);
      } else if (tile % (wanted * (holds_out ? out_run : 1)) == 0) {
        lead = rest.remove(unit);
        lead_tile = wanted;
      }
    }
    rest_tile = tile / lead_tile;
    rest_count = rest.volume();
  }

  std::int64_t lead_tiles() const { return (lead.extent + lead_tile - 1) / lead_tile; }
  std::int64_t rest_tiles() const { return (rest_count + rest_tile - 1) / rest_tile; }
  std::int64_t tiles() const { return lead_tiles() * rest_tiles(); }
  /// The index that neighbouring positions differ in.
  Index fastest() const { return lead_tile > 1 || rest.empty() ? lead : rest[0]; }

  static constexpr std::int64_t kShortRun = 32;

  /// Position p of a tile is step p % lead_tile of the lead, and step p / lead_tile of the rest.
  Index lead{1, {}};
  Indices rest;
  int lead_tile = 1;
  int rest_tile;
  std::int64_t rest_count;
};

}  // namespace hotplan::contraction
