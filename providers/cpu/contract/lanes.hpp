// Where a tile's rows, columns and steps of k lie, and how a slab of an input is gathered.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "common/contraction.hpp"
#include "cpu/elements.hpp"
#include "cpu/transpose.hpp"

namespace hotplan::cpu::contract {

inline constexpr int kLineBytes = 64;

using Offsets = std::array<std::int64_t, 4>;

/// Offsets in one operand, and the runs of neighbours among them.
template <int Capacity>
class Places {
 public:
  void push_back(std::int64_t offset) {
    if (count_ == 0 || offset != offsets_[count_ - 1] + 1) ++runs_;
    offsets_[count_++] = offset;
    ends_[runs_ - 1] = static_cast<std::int16_t>(count_);
  }

  int size() const { return count_; }
  std::int64_t operator[](int at) const { return offsets_[at]; }
  bool has_long_runs() const { return count_ >= 3 * runs_; }

  /// Calls `visit(first, length)`.
  template <class Visit>
  void for_each_run(const Visit& visit) const {
    for (int run = 0, first = 0; run < runs_; first = ends_[run++]) {
      visit(first, ends_[run] - first);
    }
  }

 private:
  std::array<std::int64_t, Capacity> offsets_;
  std::array<std::int16_t, Capacity> ends_;
  int count_ = 0;
  int runs_ = 0;
};

/// The rows or the columns of one tile, in out's order: the lead varies slowest.
template <int Capacity>
struct Lanes {
  Lanes(const contraction::TileSide& side, int input, std::int64_t tile) {
    const std::int64_t lead = tile % side.lead_tiles() * side.lead_tile;
    const std::int64_t rest = tile / side.lead_tiles() * side.rest_tile;
    leads = static_cast<int>(std::min<std::int64_t>(side.lead_tile, side.lead.extent - lead));
    rests = static_cast<int>(std::min<std::int64_t>(side.rest_tile, side.rest_count - rest));
    const Offsets& step = side.lead.strides;
    side.rest.walk(rest, rests, [&](const Offsets& offsets) {
      c[in.size()] = offsets[contraction::kC] + lead * step[contraction::kC];
      in.push_back(offsets[input] + lead * step[input]);
      out.push_back(offsets[contraction::kOut] + lead * step[contraction::kOut]);
    });
    for (int lane = rests; lane < leads * rests; ++lane) {
      c[lane] = c[lane - rests] + step[contraction::kC];
      in.push_back(in[lane - rests] + step[input]);
      out.push_back(out[lane - rests] + step[contraction::kOut]);
    }
  }

  int count() const { return in.size(); }

  int leads;
  int rests;
  Places<Capacity> in, out;
  std::array<std::int64_t, Capacity> c;
};

/// Fills `dense` with a row for each step of k, `stride` apart, reading along whatever is
/// contiguous.
template <class In, int Capacity, int Depth>
void gather(const In* input, const Lanes<Capacity>& lanes, const Places<Depth>& steps,
            Accumulator<In>* dense, int stride) {
  const int count = lanes.count();
  const auto runs_from = [&](int step) {
    return [&lanes, start = input + steps[step]](int lane) { return start + lanes.in[lane]; };
  };
  if (steps.has_long_runs()) {
    return steps.for_each_run([&](int step, int length) {
      transpose(runs_from(step), count, length, dense + step * stride, stride);
    });
  }
  for (int step = 0; step < steps.size(); ++step, dense += stride) {
    const auto source = runs_from(step);
    if (lanes.leads > 1) {
      transpose(source, lanes.rests, lanes.leads, dense, lanes.rests);
    } else if (lanes.in.has_long_runs()) {
      lanes.in.for_each_run([&](int first, int length) {
        const In* const from = source(first);
#pragma omp simd
        for (int at = 0; at < length; ++at) dense[first + at] = widen(from[at]);
      });
    } else {
      for (int lane = 0; lane < count; ++lane) dense[lane] = widen(*source(lane));
    }
  }
}

/// Cache lines to prefetch. A tile's runs are too short and too far apart for the CPU to guess
/// them.
class Lines {
 public:
  std::span<const void* const> all() const { return std::span(lines_).first(count_); }

  /// Those that gather() reads.
  template <class In, int Capacity, int Depth>
  void add_slab(const In* input, const Lanes<Capacity>& lanes, const Places<Depth>& steps) {
    if (steps.has_long_runs()) {
      for (int lane = 0; lane < lanes.count(); ++lane) add_runs(input + lanes.in[lane], steps);
      return;
    }
    for (int step = 0; step < steps.size(); ++step) {
      if (lanes.leads == 1) add_runs(input + steps[step], lanes.in);
      for (int lane = 0; lanes.leads > 1 && lane < lanes.rests; ++lane) {
        add_run(input + steps[step] + lanes.in[lane], lanes.leads);
      }
    }
  }

  template <class T, int Capacity>
  void add_runs(const T* base, const Places<Capacity>& places) {
    places.for_each_run([&](int first, int length) { add_run(base + places[first], length); });
  }

 private:
  template <class T>
  void add_run(const T* start, int length) {
    const auto* const bytes = reinterpret_cast<const char*>(start);
    for (std::size_t at = 0; at < length * sizeof(T) && count_ < lines_.size();
         at += kLineBytes - reinterpret_cast<std::uintptr_t>(bytes + at) % kLineBytes) {
      lines_[count_++] = bytes + at;
    }
  }

  std::array<const void*, 1024> lines_;
  std::size_t count_ = 0;
};

}  // namespace hotplan::cpu::contract
