// The direct kernel: a block gathers its tile's slabs from the strided inputs, multiplies them, and
// writes the sums to out in out's own order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "common/cuda/address.cuh"
#include "common/cuda/packet.cuh"
#include "common/cuda/shared_memory.cuh"
#include "cuda/contract/block_mma.cuh"
#include "cuda/contract/gather.cuh"

namespace hotplan::cuda::contract {

struct DirectArguments {
  const void* a;
  const void* b;
  const void* c;  ///< Null if it must not be read.
  void* out;
  double alpha;
  double beta;
  bool wider_output;
  Tiling tiling;
};

inline constexpr int kStages = 3;

/// The start of shared memory. The slabs follow, and later the sums in their place.
template <class Core>
struct alignas(16) Tables {
  SideTable<Core::kRows> rows;
  SideTable<Core::kColumns> columns;
  StepTable<Core::kDepth> steps[kStages];
};

template <class Core>
inline constexpr int kStageElements =
    Core::template kSlabElements<Core::kRows> + Core::template kSlabElements<Core::kColumns>;

template <class Core>
constexpr int shared_bytes(std::int64_t depth) {
  using Element = typename Core::Element;
  const std::size_t stages =
      std::min<std::int64_t>((depth + Core::kDepth - 1) / Core::kDepth, kStages);
  return sizeof(Tables<Core>) +
         std::max(stages * kStageElements<Core> * sizeof(Element),
                  Core::kRows * Core::kColumns * sizeof(Accumulator<Element>));
}

template <class Core, class Out, bool Vectors>
__device__ void write_out(const DirectArguments& args, const Tables<Core>& tables,
                          const Accumulator<Out>* staged, const Offsets& batch) {
  using Real = Accumulator<Out>;
  constexpr int kLanes = Vectors ? Packet<Out>::kCount : 1;
  const Tiling& tiling = args.tiling;
  const bool along_m = tiling.writes_along_m;
  const Target* const own = along_m ? tables.rows.targets : tables.columns.targets;
  const Target* const other = along_m ? tables.columns.targets : tables.rows.targets;
  const int* const own_c = along_m ? tables.rows.c : tables.columns.c;
  const int* const other_c = along_m ? tables.columns.c : tables.rows.c;
  const Side& side = along_m ? tiling.m : tiling.n;
  const auto alpha = static_cast<Real>(args.alpha);
  const auto beta = static_cast<Real>(args.beta);
  Out* const out = static_cast<Out*>(args.out) + batch.of[kOut];
  int lane_codes[kLanes];
#pragma unroll
  for (int lane = 0; lane < kLanes; ++lane) {
    const int position = lane << side.lead_shift;
    lane_codes[lane] = along_m ? row_code(position) : column_code<Core::kRows>(position);
  }

#pragma unroll 2
  for (int item = threadIdx.x; item < Core::kRows * Core::kColumns / kLanes;
       item += Core::kThreads) {
    std::uint32_t rest = item;
    int along = tiling.run.peel(rest);
    const int across = tiling.other_side.peel(rest);
    along += rest * tiling.run.value;
    const Target first = own[along];
    const Target second = other[across];
    if (first.out == kAbsent || second.out == kAbsent) continue;
    Real values[kLanes];
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      values[lane] = alpha * staged[first.code ^ second.code ^ lane_codes[lane]];
    }
    if (args.c != nullptr) {
      const Out* const c =
          static_cast<const Out*>(args.c) + batch.of[kC] + own_c[along] + other_c[across];
      if (Vectors && tiling.reads_c_vectors) {
        const Packet<Out> packet = Packet<Out>::stream_from(c);
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) values[lane] += beta * packet[lane];
      } else {
        const int stride = Vectors ? tiling.axes[side.rest.first].strides[kC] : 0;
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) values[lane] += beta * widen(c[lane * stride]);
      }
    }
    Out* const target = advanced(out, first.out + second.out);
    if constexpr (Vectors) {
      Packet<Out>::of([&](int lane) { return values[lane]; }).store(target);
    } else {
      *target = narrow<Out>(values[0]);
    }
  }
}

template <class Core>
__global__ void __launch_bounds__(Core::kThreads, Core::kLeastBlocks)
    direct_contraction(const __grid_constant__ DirectArguments args) {
  using Element = typename Core::Element;
  using Real = Accumulator<Element>;
  constexpr int kDepth = Core::kDepth;
  const Tiling& tiling = args.tiling;
  Tables<Core>& tables = *dynamic_shared_memory<Tables<Core>>();
  auto* const slabs = reinterpret_cast<Element*>(&tables + 1);

  const int vector = !tiling.writes_vectors ? 1 : args.wider_output ? 4 : Packet<Element>::kCount;
  std::uint32_t tile = blockIdx.x;
  tables.columns.fill(tiling, tiling.n, kB, tile, tiling.writes_along_m ? 1 : vector,
                      [](int column) { return column_code<Core::kRows>(column); });
  tables.rows.fill(tiling, tiling.m, kA, tile, tiling.writes_along_m ? vector : 1,
                   [](int row) { return row_code(row); });
  Offsets batch;
  batch.add(tiling, tiling.batch, tile);
  static_assert(kStages * kDepth <= Core::kThreads);
  // The last threads, since the first have filled in the columns.
  if (const int step = Core::kThreads - 1 - threadIdx.x; step < kStages * kDepth) {
    tables.steps[step / kDepth].fill(tiling, step % kDepth, step);
  }
  __syncthreads();

  const auto a_slab = [&](int stage) { return slabs + stage * kStageElements<Core>; };
  const auto b_slab = [&](int stage) {
    return a_slab(stage) + Core::template kSlabElements<Core::kRows>;
  };
  const int slab_count = static_cast<int>((tiling.k.count + kDepth - 1) / kDepth);
  Core core;
  // The first rounds only fetch.
  int stage = 0;
#pragma unroll 1
  for (int slab = -kStages; slab < slab_count; ++slab) {
    const bool fetches = slab + kStages < slab_count;
    if (slab >= 0) {
      cp_async_wait<kStages - 1>();
      __syncthreads();
      if (fetches && threadIdx.x < kDepth) {
        tables.steps[stage].fill(tiling, threadIdx.x, (slab + kStages) * kDepth + threadIdx.x);
      }
      const int left = static_cast<int>(tiling.k.count) - slab * kDepth;
      core.add(tiling, a_slab(stage), b_slab(stage), left < kDepth ? left : kDepth);
      if (fetches) __syncthreads();
    }
    if (fetches) {
      gather<Core, Core::kRows>(tiling.m, a_slab(stage),
                                static_cast<const Element*>(args.a) + batch.of[kA], tables.rows.in,
                                tables.steps[stage].a);
      gather<Core, Core::kColumns>(tiling.n, b_slab(stage),
                                   static_cast<const Element*>(args.b) + batch.of[kB],
                                   tables.columns.in, tables.steps[stage].b);
    }
    cp_async_commit();
    stage = stage + 1 == kStages ? 0 : stage + 1;
  }
  __syncthreads();
  auto* const staged = reinterpret_cast<Real*>(slabs);
  core.stage(staged);
  __syncthreads();

  const auto write = [&]<class Out>(Out /*type*/) {
    if (tiling.writes_vectors) return write_out<Core, Out, true>(args, tables, staged, batch);
    write_out<Core, Out, false>(args, tables, staged, batch);
  };
  if constexpr (!std::is_same_v<Element, Real>) {
    if (args.wider_output) return write(Real{});
  }
  write(Element{});
}

}  // namespace hotplan::cuda::contract
