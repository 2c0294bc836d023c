// Moves 2-byte words in 16-byte chunks, whatever the extents. Three groups of warps work on three
// boxes at once: readers stream runs into an image of x, transposers make an image of out from
// that, and writers send its runs on.
#include "cuda/copy/chunked.hpp"

#include <algorithm>
#include <cstdint>

#include "common/cuda/launch.cuh"
#include "cuda/copy/run_mover.cuh"
#include "cuda/copy/transposer.cuh"
#include "cuda/sm90/pipeline.cuh"

namespace hotplan::cuda::copy {

namespace {

constexpr int kReaders = 128;
constexpr int kWriters = 128;
constexpr int kTransposers = 512;
constexpr int kThreads = kReaders + kWriters + kTransposers;
constexpr int kWordsPerTransposer = 48;
constexpr int kStages = 2;
/// With fewer boxes for a multiprocessor, the groups mostly wait for one another.
constexpr int kLeastBoxesEach = 2;

using BoxTransposer = Transposer<kTransposers, kWordsPerTransposer>;

constexpr ChunkingLimits kLimits{kTransposers * kWordsPerTransposer, kStages,
                                 BoxTransposer::kSpareWords, 226 * 1024};

struct ChunkedArguments {
  const NarrowWord* x;
  NarrowWord* out;
  Chunking chunking;
};

/// A tensor's images, which one group of warps fills and the next one empties.
struct ImagePipeline : Pipeline<kStages> {
  __device__ NarrowWord* empty_image(State at) const {
    wait_until_empty(at);
    return images + (at.stage * image_words);
  }
  __device__ const NarrowWord* full_image(State at) const {
    wait_until_full(at);
    return images + (at.stage * image_words);
  }

  NarrowWord* images;
  int image_words;
};

__global__ void __launch_bounds__(kThreads, 1)
    chunked_copy(const __grid_constant__ ChunkedArguments args) {
  const Chunking& chunking = args.chunking;
  __shared__ std::uint64_t barriers[2][2 * kStages];
  const ImagePipeline x{Pipeline<kStages>(shared_address(barriers[0])),
                        dynamic_shared_memory<NarrowWord>(), chunking.x.image_words};
  const ImagePipeline out{Pipeline<kStages>(shared_address(barriers[1])),
                          x.images + (kStages * x.image_words), chunking.out.image_words};
  auto* const x_runs = reinterpret_cast<RunStart*>(out.images + (kStages * out.image_words));
  RunStart* const out_runs = x_runs + chunking.x.count;
  if (threadIdx.x == 0) {
    x.initialize(kReaders, kTransposers);
    out.initialize(kTransposers, kWriters);
    fence_async_proxy();
  }
  list_runs(chunking.x, chunking.grid, x_runs);
  list_runs(chunking.out, chunking.grid, out_runs);
  pdl_launch_dependents();
  __syncthreads();

  const auto for_each_box = [&](const auto& work) {
    ImagePipeline::State at;
    for (std::uint32_t number = blockIdx.x; number < chunking.grid.boxes; number += gridDim.x) {
      work(BoxPlace(chunking.grid, number), at);
      at.advance();
    }
  };
  const int thread = threadIdx.x;
  if (thread < kReaders) {
    const RunMover<kReaders> reader(chunking.x, x_runs, thread);
    pdl_wait();
    for_each_box([&](const BoxPlace& box, ImagePipeline::State at) {
      reader.fetch(args.x, chunking.x_words, box, x.empty_image(at), x.full(at.stage));
    });
  } else if (thread < kReaders + kWriters) {
    const RunMover<kWriters> writer(chunking.out, out_runs, thread - kReaders);
    pdl_wait();
    for_each_box([&](const BoxPlace& box, ImagePipeline::State at) {
      writer.deliver(out.full_image(at), box, args.out);
      out.empty(at.stage).arrive();
    });
  } else {
    const BoxTransposer transposer(chunking, thread - kReaders - kWriters);
    for_each_box([&](const BoxPlace& box, ImagePipeline::State at) {
      NarrowWord* const to = out.empty_image(at) + within_chunk(box.out);
      transposer.transpose(x.full_image(at) + within_chunk(box.x), to);
      fence_async_proxy();
      out.full(at.stage).arrive();
      x.empty(at.stage).arrive();
    });
  }
}

}  // namespace

ChunkedKernel::ChunkedKernel(int multiprocessors) : multiprocessors_(multiprocessors) {
  allow_shared_memory(chunked_copy, kLimits.shared_bytes);
  pdl_ = supports_pdl(chunked_copy);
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
                chunking->shared_bytes, {.pdl = pdl_});
  return true;
}

}  // namespace hotplan::cuda::copy
