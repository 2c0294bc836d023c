#include "soak/replays.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace hotplan::gpu_support {
namespace {

constexpr std::int64_t kInputElements = 1 << 20;
constexpr std::int64_t kOutElements = 1 << 14;

}  // namespace

Replays::Replays(cudaStream_t stream, unsigned seed)
    : stream_(stream), random_(seed), inputs_(kInputElements), out_(kOutElements) {
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<__half> values(kInputElements);
  std::ranges::generate(values, [&] { return __half(uniform(random_)); });
  inputs_.tile(values);
}

std::int64_t Replays::up_to(std::int64_t most) {
  return std::uniform_int_distribution<std::int64_t>(1, most)(random_);
}

// The kinds whose plans use a workspace or temporaries, which the graph must keep alive.
Replays::Call Replays::draw_call() {
  const auto input = [&](Extents sizes) { return inputs_.view(sizes, 8 * up_to(1000)); };
  const std::int64_t size = up_to(24);
  switch (up_to(3)) {
    case 1: {
      const GemmArgs args{.a = input({size, 8192}),
                          .b = input({64, 8192}).transposed(),
                          .out = out_.view({size, 64})};
      return {
          gemm_problem(args).line(), size * 64,
          [args](Context& context, const CallOptions& options) { gemm(context, args, options); }};
    }
    case 2: {
      const ContractArgs args{.spec = "akb,nk->bna",
                              .a = input({size, 600, 7}),
                              .b = input({9, 600}),
                              .out = out_.view({7, 9, size})};
      return {contract_problem(args).line(), size * 63,
              [args](Context& context, CallOptions options) {
                if (options.use.empty()) options.use = "lowering";
                contract(context, args, options);
              }};
    }
    default: {
      const std::int64_t keys = up_to(4000);
      const AttentionArgs args{.q = input({1, 2, size, 64}),
                               .k = input({1, 1, keys, 64}),
                               .v = input({1, 1, keys, 64}),
                               .out = out_.view({1, 2, size, 64})};
      return {attention_problem(args).line(), size * 128,
              [args](Context& context, const CallOptions& options) {
                attention(context, args, options);
              }};
    }
  }
}

std::vector<__half> Replays::result_of(std::int64_t elements,
                                       const std::function<void()>& enqueue) const {
  std::vector<__half> values(elements);
  const std::size_t bytes = values.size() * sizeof(__half);
  cuda::check(cudaMemsetAsync(out_.data(), 0xff, bytes, stream_), "poisoning the output");
  enqueue();
  cuda::check(cudaMemcpyAsync(values.data(), out_.data(), bytes, cudaMemcpyDeviceToHost, stream_),
              "reading the output");
  cuda::check(cudaStreamSynchronize(stream_), "waiting for the output");
  return values;
}

void Replays::capture(Context& context) {
  Recording& recording = recordings_[random_() % recordings_.size()];
  const Call& call = recording.call = draw_call();
  recording.expected = result_of(
      call.out_elements, [&] { call.run(witness_, {.stream = stream_, .use = "cuda/general"}); });
  // A global capture would forbid the other threads to wait for their own streams.
  recording.graph = std::make_unique<CapturedGraph>(
      stream_, [&] { call.run(context, {.stream = stream_}); }, cudaStreamCaptureModeThreadLocal);
}

void Replays::replay() {
  Recording* recording = nullptr;
  do {
    recording = &recordings_[random_() % recordings_.size()];
  } while (!recording->graph);
  const std::vector<__half> found =
      result_of(recording->call.out_elements, [&] { recording->graph->launch(stream_); });
  float largest = 0;
  for (const __half value : recording->expected)
    largest = std::max(largest, std::abs(float(value)));
  const auto close = [&](__half one, __half other) {
    return std::abs(float(one) - float(other)) <= largest / 200;
  };
  if (!std::ranges::equal(found, recording->expected, close)) {
    throw std::runtime_error("a replay is wrong: " + recording->call.line);
  }
}

}  // namespace hotplan::gpu_support
