// Reads each row of the mask once, in aligned vectors of 16 bytes wherever the row starts. Only a
// row with holes or biases is read again, for its maps.
#include "cuda/attention/mask_scan.hpp"

#include <algorithm>
#include <bit>
#include <climits>

#include "common/cuda/launch.cuh"
#include "common/cuda/numeric.cuh"
#include "common/cuda/warp.cuh"
#include "cuda/attention/mask_summary.cuh"

namespace hotplan::cuda::attention {
namespace {

constexpr int kWarps = 8;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kVectorsInFlight = 4;

struct Scan {
  Operand mask;
  const char* limit;  ///< Past the mask's last byte.
  MaskSummaries summaries;
  int* counter;
  int rows;
  Divisor heads;
  Divisor queries;
  int keys;
  std::uint32_t minus_infinity;
  std::uint32_t lowest;  ///< As `minus_infinity` for f16, whose lowest a score can make up for.
};

/// A bit for each of a vector's elements.
struct Classes {
  unsigned shown = 0;
  unsigned plain = 0;  ///< Shown, with nothing added.
  unsigned lowest = 0;
};

template <class Bits>
__device__ Classes classify(Bits value, const Scan& scan) {
  const bool hidden = value == scan.minus_infinity || value == scan.lowest;
  return {!hidden, static_cast<Bits>(value << 1U) == 0, hidden && value != scan.minus_infinity};
}

template <class Bits>
__device__ Classes classify(uint4 vector, const Scan& scan) {
  constexpr int kCount = 16 / sizeof(Bits);
  const unsigned words[] = {vector.x, vector.y, vector.z, vector.w};
  Classes all;
  if constexpr (sizeof(Bits) == 1) {
#pragma unroll
    for (int at = 0; at < 4; ++at) {
      const unsigned nonzero = (words[at] | (words[at] & 0x7f7f7f7fU) + 0x7f7f7f7fU) & 0x80808080U;
      // The product gathers the four bytes' top bits.
      all.shown |= nonzero * 0x00204081U >> 28U << at * 4;
    }
    all.plain = all.shown;
  } else {
    const unsigned first = sizeof(Bits) == 2 ? (vector.x & 0xffffU) * 0x10001U : vector.x;
    if (((vector.x ^ first) | (vector.y ^ first) | (vector.z ^ first) | (vector.w ^ first)) == 0) {
      const Classes one = classify(static_cast<Bits>(first), scan);
      return {0 - one.shown, 0 - one.plain, 0 - one.lowest};
    }
#pragma unroll
    for (int at = 0; at < kCount; ++at) {
      const unsigned word = words[at * sizeof(Bits) / 4];
      const Classes one = classify(static_cast<Bits>(word >> at * sizeof(Bits) % 4 * 8), scan);
      all = {all.shown | one.shown << at, all.plain | one.plain << at,
             all.lowest | one.lowest << at};
    }
  }
  return all;
}

/// A row that starts and ends with shown keys, one of them with a bias, most likely has biases
/// throughout. Calling all of it mixed is never wrong, and saves reading a dense bias twice.
template <class Bits>
__device__ bool looks_dense(const Scan& scan, const Bits* row) {
  if constexpr (sizeof(Bits) == 1) {
    return false;
  } else {
    const Classes first = classify(row[0], scan);
    const Classes last = classify(row[(scan.keys - 1) * scan.mask.column_stride], scan);
    return (first.shown & last.shown & ~(first.plain & last.plain)) != 0;
  }
}

/// `Threads` threads share a row. The whole block must take part.
template <class Bits, int Threads>
class RowScan {
 public:
  __device__ RowScan(const Scan& scan, const Bits* row)
      : scan_(scan), row_(row), dense_(looks_dense(scan, row)) {}

  __device__ MaskSummary summarize() const {
    int begin = INT_MAX;
    int end = 0;
    int plain = 0;
    unsigned lowest = 0;
    for_each_vector([&](int key, unsigned, Classes classes) {
      plain += __popc(classes.plain);
      lowest |= classes.lowest;
      if (classes.shown == 0) return;
      begin = min(begin, key + __ffs(classes.shown) - 1);
      end = key + 32 - __clz(classes.shown);
    });
    end = reduce(end, [](int one, int other) { return max(one, other); });
    begin = min(end, reduce(begin, [](int one, int other) { return min(one, other); }));
    const bool mixed = reduce(plain, [](int one, int other) { return one + other; }) < end - begin;
    MaskSummary summary{ShownKeys({begin, end}, sizeof(Bits) > 1 && any_bits(lowest) != 0, mixed),
                        0, 0};
    if (__any_sync(kAllLanes, mixed)) {
      map_blocks(summary);
    } else if (begin < end) {
      summary.visible_blocks = blocks_between(begin, end - 1, scan_.summaries.block_shift);
    }
    if (dense_)
      return {ShownKeys({0, scan_.keys}, false, true), ~std::uint64_t{0}, ~std::uint64_t{0}};
    return summary;
  }

 private:
  static constexpr int kCount = 16 / sizeof(Bits);

  /// A bit for each key of the range among the vector's.
  __device__ static unsigned bits_of(KeyRange<int> range, int key) {
    return ~0U << min(max(range.begin - key, 0), kCount) &
           ~(~0U << min(max(range.end - key, 0), kCount));
  }

  __device__ void map_blocks(MaskSummary& summary) const {
    std::uint64_t visible = 0;
    std::uint64_t mixed = 0;
    // A vector lies in at most two blocks.
    const auto mark = [&](std::uint64_t& map, int key, unsigned bits) {
      if (bits == 0) return;
      map |= std::uint64_t{1} << (key + __ffs(bits) - 1 >> scan_.summaries.block_shift);
      map |= std::uint64_t{1} << (key + 31 - __clz(bits) >> scan_.summaries.block_shift);
    };
    for_each_vector([&](int key, unsigned present, Classes classes) {
      mark(visible, key, classes.shown);
      mark(mixed, key, present & ~classes.plain & bits_of(summary.shown.range(), key));
    });
    const auto merged = [&](std::uint64_t map) {
      return std::uint64_t{any_bits(map >> 32U)} << 32U | any_bits(static_cast<unsigned>(map));
    };
    summary.visible_blocks = merged(visible);
    summary.mixed_blocks = merged(mixed);
  }

  /// `visit` gets the vector's first key, which may be negative, and the elements that the row has.
  template <class Visit>
  __device__ void for_each_vector(const Visit& visit) const {
    if (dense_) return;
    const int skew = reinterpret_cast<std::uintptr_t>(row_) % 16 / sizeof(Bits);
    constexpr int kStep = Threads * kCount;
    for (int first = threadIdx.x % Threads * kCount - skew; first < scan_.keys;
         first += kVectorsInFlight * kStep) {
      uint4 vectors[kVectorsInFlight];
#pragma unroll
      for (int at = 0; at < kVectorsInFlight; ++at) {
        if (first + at * kStep < scan_.keys) vectors[at] = load(first + at * kStep);
      }
#pragma unroll
      for (int at = 0; at < kVectorsInFlight; ++at) {
        const int key = first + at * kStep;
        if (key >= scan_.keys) break;
        const unsigned present = bits_of({0, scan_.keys}, key);
        const Classes all = classify<Bits>(vectors[at], scan_);
        visit(key, present,
              Classes{all.shown & present, all.plain & present, all.lowest & present});
      }
    }
  }

  __device__ uint4 load(int key) const {
    // An allocation starts on a vector, but may end inside one.
    if (scan_.mask.column_stride == 1 &&
        reinterpret_cast<const char*>(row_ + key) + 16 <= scan_.limit) {
      return *reinterpret_cast<const uint4*>(row_ + key);
    }
    uint4 vector{};
#pragma unroll 1
    for (int at = key; at < key + kCount; ++at) {
      const unsigned value = at >= 0 && at < scan_.keys ? row_[at * scan_.mask.column_stride] : 0;
      constexpr unsigned kBits = sizeof(Bits) * 8;
      vector = {
          __funnelshift_rc(vector.x, vector.y, kBits), __funnelshift_rc(vector.y, vector.z, kBits),
          __funnelshift_rc(vector.z, vector.w, kBits), __funnelshift_rc(vector.w, value, kBits)};
    }
    return vector;
  }

  __device__ static unsigned any_bits(unsigned bits) {
    return reduce(bits, [](unsigned one, unsigned other) { return one | other; });
  }

  /// Over the row's threads.
  template <class Value, class Combine>
  __device__ static Value reduce(Value own, const Combine& combine) {
    const auto over_lanes = [&](int lanes) {
#pragma unroll
      for (int bit = 1; bit < lanes; bit *= 2)
        own = combine(own, __shfl_xor_sync(kAllLanes, own, bit));
    };
    over_lanes(min(Threads, kWarpSize));
    if constexpr (Threads > kWarpSize) {
      __shared__ Value by_warp[kWarps];
      __syncthreads();
      if (threadIdx.x % kWarpSize == 0) by_warp[threadIdx.x / kWarpSize] = own;
      __syncthreads();
      own = by_warp[threadIdx.x % kWarps];
      over_lanes(kWarps);
    }
    return own;
  }

  const Scan& scan_;
  const Bits* row_;
  bool dense_;
};

template <class Bits, int Threads>
__global__ void __launch_bounds__(kThreads) scan_mask(const __grid_constant__ Scan scan) {
  pdl_launch_dependents();
  const int own = blockIdx.x * (kThreads / Threads) + threadIdx.x / Threads;
  std::uint32_t batch = min(own, scan.rows - 1);
  const std::uint32_t query = scan.queries.peel(batch);
  const std::uint32_t head = scan.heads.peel(batch);
  const Bits* const row = static_cast<const Bits*>(scan.mask.data) +
                          batch * scan.mask.batch_stride + head * scan.mask.head_stride +
                          query * scan.mask.row_stride;
  pdl_wait();
  if (blockIdx.x == 0 && threadIdx.x == 0) *scan.counter = 0;
  const MaskSummary summary = RowScan<Bits, Threads>(scan, row).summarize();
  if (own < scan.rows && threadIdx.x % Threads == 0) scan.summaries.rows[own] = summary;
}

constexpr int kFewThreads = 8;

auto kernel_for(std::int32_t mask_dtype, int threads_of_row) {
  return sdk::visit_type<bool, float, __half, __nv_bfloat16>(mask_dtype, [&]<class T>(T) {
    using Bits = sdk::BitsOf<T>;
    if (threads_of_row == kFewThreads) return scan_mask<Bits, kFewThreads>;
    return threads_of_row == kWarpSize ? scan_mask<Bits, kWarpSize> : scan_mask<Bits, kThreads>;
  });
}

struct Extents {
  explicit Extents(const Arguments& args)
      : batch(args.mask.batch_stride == 0 ? 1 : args.batch),
        heads(args.mask.head_stride == 0 ? 1 : args.groups * args.group_size),
        queries(args.mask.row_stride == 0 ? 1 : args.queries) {}

  std::int64_t rows() const { return batch * heads * queries; }

  std::int64_t batch, heads, queries;
};

}  // namespace

MaskScan::MaskScan(std::int32_t mask_dtype, int multiprocessors)
    : multiprocessors_(multiprocessors), pdl_(supports_pdl(kernel_for(mask_dtype, kFewThreads))) {
  load_kernel(kernel_for(mask_dtype, kWarpSize));
  load_kernel(kernel_for(mask_dtype, kThreads));
}

std::int64_t MaskScan::workspace_bytes(const Arguments& args) {
  return Extents(args).rows() * std::int64_t{sizeof(MaskSummary)};
}

MaskSummaries MaskScan::launch(const Arguments& args, void* workspace, int* counter,
                               void* stream) const {
  constexpr int kLeastBlockShift = 4;
  const Extents extents(args);
  const int rows = static_cast<int>(extents.rows());
  const int heads = static_cast<int>(extents.heads);
  const int queries = static_cast<int>(extents.queries);
  const int keys = static_cast<int>(args.keys);
  const MaskSummaries summaries{
      .rows = static_cast<MaskSummary*>(workspace),
      .batch_stride = extents.batch == 1 ? 0 : heads * queries,
      .head_stride = heads == 1 ? 0 : queries,
      .query_stride = queries == 1 ? 0 : 1,
      .block_shift = std::max<int>(std::bit_width((keys - 1U) / 64), kLeastBlockShift)};
  // The fewest that read a row in one go, or that fill the GPU.
  const auto suffice = [&](int threads) {
    return args.keys * args.mask_element_bytes <= kVectorsInFlight * threads * 16 ||
           rows * threads >= 2 * kThreads * multiprocessors_;
  };
  const int threads = suffice(kFewThreads) ? kFewThreads
                      : suffice(kWarpSize) ? kWarpSize
                                           : kThreads;
  const sdk::TypeInfo& type = sdk::type_info(args.mask_dtype);
  const bool f16 = type.dtype == sdk::kTypeOf<__half>;
  const auto minus_infinity = static_cast<std::uint32_t>(type.sign_bit() | type.exponent_mask());
  launch_kernel(
      kernel_for(args.mask_dtype, threads), capped_grid(ceil_div(rows, kThreads / threads)),
      kThreads, stream,
      Scan{args.mask, args.mask_end, summaries, counter, rows, Divisor(heads), Divisor(queries),
           keys, minus_infinity, f16 ? minus_infinity : minus_infinity - 1},
      0, {.pdl = pdl_});
  return summaries;
}

}  // namespace hotplan::cuda::attention
