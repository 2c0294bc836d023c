// Runs every contraction: gathers small tiles onto the stack, multiplies those, and writes out in
// place.
#include <algorithm>
#include <array>
#include <cstdint>

#include "common/contraction.hpp"
#include "common/device_table.hpp"
#include "common/rates.hpp"
#include "cpu/algorithms.hpp"
#include "cpu/elements.hpp"
#include "cpu/gemm/tile.hpp"
#include "cpu/threads.hpp"

namespace hotplan::cpu::contract {
namespace {

using contraction::Groups;
using contraction::Indices;
using contraction::kA;
using contraction::kB;
using contraction::kC;
using contraction::kOut;
using contraction::TileSide;
using Offsets = std::array<std::int64_t, 4>;

// The three tiles take at most 56 KiB of stack.
constexpr int kRows = 64;
constexpr int kDepth = 32;
constexpr int kRowBytes = 512;
constexpr int kLead = 8;
/// With fewer elements in each matrix of out, each is a dot product of its own.
constexpr std::int64_t kLeastTile = 8;

/// Columns run along out's shortest stride if they can, and else along the longer side.
Groups oriented(const sdk::Problem& problem) {
  Groups groups(problem);
  const auto merit = [](const Indices& side) {
    return std::pair(side.volume() >= 16 && side[0].strides[kOut] == 1, side.volume());
  };
  if (merit(groups.m) > merit(groups.n)) groups.swap_inputs();
  return groups;
}

/// Calls `visit(offsets)` for `count` combinations from the `first` on, without a division for
/// each.
template <class Visit>
void walk(const Indices& indices, std::int64_t first, std::int64_t count, const Visit& visit) {
  if (indices.empty()) return visit(Offsets{});
  for (const std::int64_t end = first + count; first < end;) {
    Offsets offsets = indices.offsets(first);
    const std::int64_t stop = std::min(end, (first / indices[0].extent + 1) * indices[0].extent);
    for (; first < stop; ++first) {
      visit(offsets);
      for (int operand = 0; operand < 4; ++operand) offsets[operand] += indices[0].strides[operand];
    }
  }
}

/// The rows or the columns of one tile, with the lead varying fastest.
template <int Capacity>
struct Lanes {
  Lanes(const TileSide& side, int input, std::int64_t tile) {
    const std::int64_t lead = tile % side.lead_tiles() * side.lead_tile;
    const std::int64_t rest = tile / side.lead_tiles() * side.rest_tile;
    leads = static_cast<int>(std::min<std::int64_t>(side.lead_tile, side.lead.extent - lead));
    const std::int64_t rests = std::min<std::int64_t>(side.rest_tile, side.rest_count - rest);
    walk(side.rest, rest, rests, [&](const Offsets& offsets) {
      for (std::int64_t step = lead; step < lead + leads; ++step, ++count) {
        in[count] = offsets[input] + step * side.lead.strides[input];
        c[count] = offsets[kC] + step * side.lead.strides[kC];
        out[count] = offsets[kOut] + step * side.lead.strides[kOut];
      }
    });
  }

  int count = 0;
  int leads;
  std::array<std::int64_t, Capacity> in, c, out;
};

template <class In, class Out>
class Contraction {
 public:
  using Real = Accumulator<In>;
  static constexpr int kColumns = kRowBytes / sizeof(Real);

  Contraction(const sdk::Launch& launch, const Groups& groups)
      : groups_(groups),
        a_(launch.buffer<In>(groups.swapped ? kB : kA)),
        b_(launch.buffer<In>(groups.swapped ? kA : kB)),
        c_(launch.buffer<Out>(kC)),
        out_(launch.buffer<Out>(kOut)),
        alpha_(static_cast<Real>(launch.scalar(HOTPLAN_CONTRACT_ALPHA))),
        beta_(static_cast<Real>(launch.scalar(HOTPLAN_CONTRACT_BETA))),
        depth_(groups.k.volume()) {}

  void run() const {
    const std::int64_t matrix = groups_.m.volume() * groups_.n.volume();
    const std::int64_t elements = matrix * groups_.batch.volume();
    const double cost =
        static_cast<double>(elements) * (kElementCost + static_cast<double>(depth_));
    if (matrix < kLeastTile) return take_dots(elements, kElementCost * cost);
    const TileSide rows(groups_.m, kA, kRows, kLead, 1);
    const TileSide columns(groups_.n, kB, kColumns, kLead, 1);
    const std::int64_t tiles = rows.tiles() * columns.tiles();
    parallel_for(tiles * groups_.batch.volume(), cost, [&](std::int64_t tile) {
      multiply({rows, kA, tile % rows.tiles()}, {columns, kB, tile % tiles / rows.tiles()},
               groups_.batch.offsets(tile / tiles));
    });
  }

 private:
  void finish(Real sum, std::int64_t at_c, std::int64_t at_out) const {
    const Real from_c = beta_ == 0 ? 0 : beta_ * widen(c_[at_c]);
    out_[at_out] = narrow<Out>(alpha_ * sum + from_c);
  }

  void take_dots(std::int64_t elements, double cost) const {
    Indices kept = groups_.batch;
    for (const Indices* side : {&groups_.m, &groups_.n}) {
      for (const contraction::Index& index : *side) kept.push_back(index);
    }
    kept.sort_like(kOut);
    const std::int64_t per_task = ceil_div(1024, depth_ + 1);
    parallel_for(ceil_div(elements, per_task), cost, [&](std::int64_t task) {
      const std::int64_t first = task * per_task;
      walk(kept, first, std::min(per_task, elements - first), [&](const Offsets& element) {
        // One long sum in f32 would lose its small terms.
        double sum = 0;
        walk(groups_.k, 0, depth_, [&](const Offsets& term) {
          sum += static_cast<double>(widen(a_[element[kA] + term[kA]])) *
                 widen(b_[element[kB] + term[kB]]);
        });
        finish(static_cast<Real>(sum), element[kC], element[kOut]);
      });
    });
  }

  /// Fills `dense`, a row for each step of k, reading along the shorter stride.
  template <int Capacity>
  static void gather(const In* input, const Lanes<Capacity>& lanes, const std::int64_t* steps,
                     int depth, Real* dense) {
    const int count = lanes.count;
    if (depth > 1 &&
        (count == 1 || std::abs(steps[1] - steps[0]) < std::abs(lanes.in[1] - lanes.in[0]))) {
      for (int lane = 0; lane < count; ++lane) {
        const In* const start = input + lanes.in[lane];
        for (int step = 0; step < depth; ++step)
          dense[step * count + lane] = widen(start[steps[step]]);
      }
      return;
    }
    for (int step = 0; step < depth; ++step) {
      const In* const start = input + steps[step];
#pragma GCC unroll 4
      for (int lane = 0; lane < count; ++lane)
        dense[step * count + lane] = widen(start[lanes.in[lane]]);
    }
  }

  void multiply(const Lanes<kRows>& rows, const Lanes<kColumns>& columns,
                const Offsets& batch) const {
    alignas(64) Real a[kDepth * kRows];
    alignas(64) Real b[kDepth * kColumns];
    alignas(64) Real sums[kRows * kColumns];
    std::fill_n(sums, rows.count * columns.count, Real{0});
    for (std::int64_t first = 0; first < depth_; first += kDepth) {
      std::int64_t a_steps[kDepth];
      std::int64_t b_steps[kDepth];
      int depth = 0;
      walk(groups_.k, first, std::min<std::int64_t>(kDepth, depth_ - first),
           [&](const Offsets& term) {
             a_steps[depth] = batch[kA] + term[kA];
             b_steps[depth++] = batch[kB] + term[kB];
           });
      gather(a_, rows, a_steps, depth, a);
      gather(b_, columns, b_steps, depth, b);
      gemm::add_scaled_rows(row_major(a, rows.count).transposed(), row_major(b, columns.count),
                            {rows.count, columns.count}, depth, sums);
    }
    for (int row = 0; row < rows.count; ++row) {
      const Real* const own = sums + row * columns.count;
      const std::int64_t at_c = batch[kC] + rows.c[row];
      const std::int64_t at_out = batch[kOut] + rows.out[row];
      for (int lead = 0; lead < columns.leads; ++lead) {
        for (int column = lead; column < columns.count; column += columns.leads) {
          finish(own[column], at_c + columns.c[column], at_out + columns.out[column]);
        }
      }
    }
  }

  const Groups& groups_;
  const In* a_;
  const In* b_;
  const Out* c_;
  Out* out_;
  Real alpha_;
  Real beta_;
  std::int64_t depth_;
};

class DirectPlan final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }

  void run(const sdk::Launch& launch) const override {
    const Groups groups = oriented(launch.problem());
    const std::int32_t input = launch.problem().operand(kA).dtype;
    const bool wider_output = launch.problem().operand(kOut).dtype != input;
    with_accumulator_type(input, [&]<class Real>(Real /*type*/) {
      with_element_type<Real>(input, [&]<class In>(In /*type*/) {
        if (wider_output) return Contraction<In, Real>(launch, groups).run();
        Contraction<In, In>(launch, groups).run();
      });
    });
  }
};

sdk::Verdict judge(const Environment& /*environment*/, const sdk::Problem& problem) {
  constexpr double kSecondsPerElement = 6e-10;
  constexpr double kShareOfBlas = 0.6;
  const Groups groups = oriented(problem);
  const auto m = static_cast<double>(groups.m.volume());
  const auto n = static_cast<double>(groups.n.volume());
  const auto k = static_cast<double>(groups.k.volume());
  const auto batch = static_cast<double>(groups.batch.volume());
  const std::int32_t type = problem.operand(kA).dtype;
  const double columns = type == HOTPLAN_DTYPE_F64 ? kRowBytes / 8 : kRowBytes / 4;
  const double moved = m * n < kLeastTile
                           ? m * n * (2 * k + 1)
                           : m * n + k * (m * std::ceil(n / columns) + n * std::ceil(m / kRows));
  const double arithmetic = 2 * m * n * k / (kShareOfBlas * rates::kCpu.flops(type));
  return {
      .grade = HOTPLAN_GRADE_PREFERRED,
      .estimate = rates::kCpu.launch_seconds + batch * (kSecondsPerElement * moved + arithmetic)};
}

}  // namespace

// Only for a bucket: at other extents a lowering may be far faster.
constinit const Algorithm kDirect{HOTPLAN_OP_CONTRACT, "direct", HOTPLAN_REACH_BUCKET, judge,
                                  build_stateless<DirectPlan>};
constinit const Algorithm kGeneral{HOTPLAN_OP_CONTRACT, device_table::kGeneralCandidate,
                                   HOTPLAN_REACH_FAMILY, always_fallback,
                                   build_stateless<DirectPlan>};

}  // namespace hotplan::cpu::contract
