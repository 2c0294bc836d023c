// Moves 2-byte words in 16-byte chunks, whatever the extents. Three teams of warps work on three
// boxes at once: readers stream runs into an image of x, turners make an image of out from that,
// and writers send its runs on.
#include "cuda/copy/chunked.hpp"

#include <algorithm>
#include <cstdint>

#include "common/cuda/launch.cuh"
#include "cuda/copy/run_mover.cuh"
#include "cuda/copy/turner.cuh"

namespace hotplan::cuda::copy {

namespace {

constexpr int kReaders = 128;
constexpr int kWriters = 128;
constexpr int kTurners = 512;
constexpr int kThreads = kReaders + kWriters + kTurners;
constexpr int kWordsPerTurner = 48;
constexpr int kStages = 2;
/// With fewer boxes for a multiprocessor, the teams mostly wait for one another.
constexpr int kLeastBoxesEach = 2;

using BoxTurner = Turner<kTurners, kWordsPerTurner>;

constexpr ChunkingLimits kLimits{kTurners * kWordsPerTurner, kStages, BoxTurner::kSpareWords,
                                 226 * 1024};

struct ChunkedArguments {
  const NarrowWord* x;
  NarrowWord* out;
  Chunking chunking;
};

/// A tensor's images, which one team fills and the next one empties.
struct ImageRing {
  using Place = RingPlace<kStages>;

  __device__ Barrier filled(int slot) const { return Barrier(shared_address(barriers + slot)); }
  __device__ Barrier emptied(int slot) const { return filled(kStages + slot); }

  __device__ void initialize(int fillers, int emptiers) const {
    for (int slot = 0; slot < kStages; ++slot) {
      filled(slot).initialize(fillers);
      emptied(slot).initialize(emptiers);
    }
  }
  __device__ NarrowWord* wait_until_empty(Place at) const {
    emptied(at.slot).wait(at.parity ^ 1U);
    return images + (at.slot * image_words);
  }
  __device__ const NarrowWord* wait_until_full(Place at) const {
    filled(at.slot).wait(at.parity);
    return images + (at.slot * image_words);
  }

  std::uint64_t* barriers;
  NarrowWord* images;
  int image_words;
};

__global__ void __launch_bounds__(kThreads, 1)
    chunked_copy(const __grid_constant__ ChunkedArguments args) {
  const Chunking& chunking = args.chunking;
  __shared__ std::uint64_t barriers[2][2 * kStages];
  const ImageRing x{barriers[0], dynamic_shared_memory<NarrowWord>(), chunking.x.image_words};
  const ImageRing out{barriers[1], x.images + (kStages * x.image_words), chunking.out.image_words};
  auto* const x_runs = reinterpret_cast<RunStart*>(out.images + (kStages * out.image_words));
  RunStart* const out_runs = x_runs + chunking.x.count;
  if (threadIdx.x == 0) {
    x.initialize(kReaders, kTurners);
    out.initialize(kTurners, kWriters);
    publish_to_bulk_copies();
  }
  list_runs(chunking.x, chunking.grid, x_runs);
  list_runs(chunking.out, chunking.grid, out_runs);
  let_next_kernel_start();
  __syncthreads();

  const auto for_each_box = [&](const auto& work) {
    ImageRing::Place at;
    for (std::uint32_t number = blockIdx.x; number < chunking.grid.boxes; number += gridDim.x) {
      work(BoxPlace(chunking.grid, number), at);
      at.advance();
    }
  };
  const int thread = threadIdx.x;
  if (thread < kReaders) {
    const RunMover<kReaders> reader(chunking.x, x_runs, thread);
    wait_for_previous_kernel();
    for_each_box([&](const BoxPlace& box, ImageRing::Place at) {
      reader.fetch(args.x, chunking.x_words, box, x.wait_until_empty(at), x.filled(at.slot));
    });
  } else if (thread < kReaders + kWriters) {
    const RunMover<kWriters> writer(chunking.out, out_runs, thread - kReaders);
    wait_for_previous_kernel();
    for_each_box([&](const BoxPlace& box, ImageRing::Place at) {
      writer.deliver(out.wait_until_full(at), box, args.out);
      out.emptied(at.slot).arrive();
    });
  } else {
    const BoxTurner turner(chunking, thread - kReaders - kWriters);
    for_each_box([&](const BoxPlace& box, ImageRing::Place at) {
      NarrowWord* const to = out.wait_until_empty(at) + within_chunk(box.out);
      turner.turn(x.wait_until_full(at) + within_chunk(box.x), to);
      publish_to_bulk_copies();
      out.filled(at.slot).arrive();
      x.emptied(at.slot).arrive();
    });
  }
}

}  // namespace

ChunkedKernel::ChunkedKernel(int multiprocessors) : multiprocessors_(multiprocessors) {
  allow_shared_memory(chunked_copy, kLimits.shared_bytes);
  overlaps_ = can_overlap_previous(chunked_copy);
}

bool ChunkedKernel::launch(const void* x, void* out, const copying::Indices& indices,
                           void* stream) const {
  if (indices.volume() < std::int64_t{kLeastBoxesEach} * kLimits.box_words * multiprocessors_) {
    return false;
  }
  const std::optional<Chunking> chunking = make_chunking(indices, kLimits);
  if (!chunking) return false;
  launch_kernel(chunked_copy, std::min<unsigned>(chunking->grid.boxes, multiprocessors_), kThreads,
                stream,
                {static_cast<const NarrowWord*>(x), static_cast<NarrowWord*>(out), *chunking},
                chunking->shared_bytes, overlaps_);
  return true;
}

}  // namespace hotplan::cuda::copy
