// The threads that move data: one for keys, one for values and one for rows, so that none waits for
// another's buffer.
#pragma once

#include "cuda/attention/hopper/bulk_copy.cuh"
#include "cuda/attention/hopper/shared.cuh"
#include "cuda/attention/team.cuh"

namespace hotplan::cuda::attention::hopper {

/// Keys past the length may hold NaN, which a weight of 0 would not hide. So a sweep never passes
/// the length: it starts earlier instead, if need be among the zeros before the first key.
template <class S>
__device__ Sweep sweep_of(const Arguments& args, RowTile tile) {
  const Team<int> team(args, tile.batch, tile.team);
  const int first_row = tile.index * S::kRows;
  const KeyRange<int> range = team.seen_by_any(first_row, S::kRows);
  const int steps = max(range.end - range.begin - 1, 0) / S::kKeys + 1;
  return {min(range.begin, team.length() - steps * S::kKeys), steps, team.past_diagonal(first_row),
          team.length()};
}

template <class Ring>
__device__ void fill(const Ring& ring, int slot, const CUtensorMap& map, Corner at) {
  ring.filled(slot).arrive_expecting(Ring::kSlotBytes);
#pragma unroll
  for (int bytes = 0; bytes < Ring::kSlotBytes; bytes += Ring::kPanelBytes) {
    load_box(ring.buffer(slot) + bytes, map, at, ring.filled(slot));
    at.column += kPanelColumns;
  }
}

/// For keys or values.
template <class S>
__device__ void stream_tiles(const Work& work, typename Shared<S>::KeyRing ring,
                             const CUtensorMap& map, const Operand& operand, int teams_per_head) {
  const Deal deal(work.order);
  RingPlace<S::kStages> place;
  for (int round = 0; deal.has(round); ++round) {
    const RowTile tile = deal[round];
    const Sweep sweep = sweep_of<S>(work.args, tile);
    Corner at{0, operand.head_stride == 0 ? 0 : tile.team / teams_per_head, sweep.first_key,
              operand.batch_stride == 0 ? 0 : tile.batch};
#pragma unroll 1
    for (int step = 0; step < sweep.steps; ++step, at.position += S::kKeys, place.advance()) {
      ring.returned(place.slot).wait(place.parity ^ 1U);
      fill(ring, place.slot, map, at);
    }
  }
}

/// Stores the results that a buffer was returned with, and loads the next queries into it.
template <class S>
__device__ void exchange_rows(const Work& work, const Shared<S>& shared) {
  using Ring = typename Shared<S>::RowRing;
  const Deal deal(work.order);
  const auto corner_of = [&](RowTile tile) {
    return Corner{0, tile.team << work.team_shift, tile.index * S::kRows >> work.team_shift,
                  tile.batch};
  };
  RingPlace<S::kRowSlots> place;
  for (int round = 0; round < S::kRowSlots || deal.has(round - S::kRowSlots);
       ++round, place.advance()) {
    if (round >= S::kRowSlots) {
      Corner at = corner_of(deal[round - S::kRowSlots]);
      shared.rows.returned(place.slot).wait(place.parity ^ 1U);
#pragma unroll
      for (int panel = 0; panel < S::kPanels; ++panel, at.column += kPanelColumns) {
        store_box(shared.rows.buffer(place.slot) + panel * Ring::kPanelBytes, work.out, at);
      }
    }
    if (!deal.has(round)) continue;
    const RowTile tile = deal[round];
    shared.sweeps[place.slot] = sweep_of<S>(work.args, tile);
    wait_for_bulk_stores();
    fill(shared.rows, place.slot, work.q, corner_of(tile));
  }
  wait_for_bulk_stores();
}

}  // namespace hotplan::cuda::attention::hopper
