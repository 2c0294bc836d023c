// What a paged varlen_attention call costs the host: the first of a process, and the later ones.
#include <hotplan/hotplan.hpp>

#include <cstdint>
#include <cstdio>
#include <numeric>
#include <string>
#include <vector>

#include "common/cuda/stream.hpp"
#include "fresh_process.hpp"
#include "operands.hpp"
#include "parts.hpp"
#include "timing.hpp"

namespace hotplan::bench {
namespace {

using gpu_support::DeviceArray;

constexpr const char* kColdMode = "--cold";
constexpr std::int64_t kHeads = 32;
constexpr std::int64_t kKvHeads = 8;
constexpr std::int64_t kDepth = 128;
constexpr std::int64_t kPageSize = 16;
constexpr std::int64_t kMostPages = 64;
constexpr std::int64_t kSequences = 64;
constexpr std::int64_t kMostTokens = 1024;

DeviceArray<std::int32_t> counting_up(std::int64_t count) {
  std::vector<std::int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  DeviceArray<std::int32_t> array(count);
  array.tile(numbers);
  return array;
}

class PagedOperands {
 public:
  cudaStream_t stream() const { return stream_.get(); }

  /// Each sequence decodes. The other tokens are padding, which the host cannot tell from prompts.
  VarlenAttentionArgs args(std::int64_t sequences, std::int64_t tokens) const {
    const Tensor cache = cache_.view({kSequences * kMostPages, kPageSize, kKvHeads, kDepth});
    return {.q = q_.view({tokens, kHeads, kDepth}),
            .k = cache,
            .v = cache,
            .q_starts = numbers_.view({sequences + 1}),
            .kv_lengths = lengths_.view({sequences}),
            .page_table = numbers_.view({sequences, kMostPages}),
            .out = out_.view({tokens, kHeads, kDepth}),
            .causal = Causal::bottom_right};
  }

  AttentionArgs dense_args(std::int64_t keys) const {
    const Tensor cache = cache_.view({1, kKvHeads, keys, kDepth});
    return {.q = q_.view({1, kHeads, 1, kDepth}),
            .k = cache,
            .v = cache,
            .out = out_.view({1, kHeads, 1, kDepth})};
  }

 private:
  cuda::PrivateStream stream_;
  DeviceArray<__nv_bfloat16> q_ = random_array<__nv_bfloat16>(kMostTokens * kHeads * kDepth, 1);
  DeviceArray<__nv_bfloat16> cache_ =
      random_array<__nv_bfloat16>(kSequences * kMostPages * kPageSize * kKvHeads * kDepth, 2);
  DeviceArray<__nv_bfloat16> out_{kMostTokens * kHeads * kDepth};
  DeviceArray<std::int32_t> numbers_ = counting_up(kSequences * kMostPages);
  DeviceArray<std::int32_t> lengths_{kSequences, kMostPages * kPageSize};
};

/// Until its result is there.
double time_first_call() {
  const PagedOperands operands;
  Context context = gpu_context();
  return host_time(operands.stream(), [&] {
    varlen_attention(context, operands.args(kSequences, kMostTokens),
                     {.stream = operands.stream()});
    cuda::check(cudaStreamSynchronize(operands.stream()), "finishing the call");
  });
}

/// Each batch is new to the context. Hosts differ, and dense attention shows by how much.
void report_host(Scorecard& card) {
  const PagedOperands operands;
  Context context = gpu_context();
  const CallOptions options{.stream = operands.stream()};
  std::vector<double> paged;
  std::vector<double> dense;
  for (std::int64_t call = 0; call < 4000; ++call) {
    const std::int64_t tokens = kSequences + (call % (kMostTokens - kSequences - 1));
    const VarlenAttentionArgs args = operands.args(1 + (call % kSequences), tokens);
    paged.push_back(
        host_time(operands.stream(), [&] { varlen_attention(context, args, options); }));
    const AttentionArgs dense_args = operands.dense_args(2000 + call);
    dense.push_back(host_time(operands.stream(), [&] { attention(context, dense_args, options); }));
  }
  std::printf("Dense decoding at an unseen length, also with two launches: %.1f us\n",
              median(dense));
  card.at_most("host time of a call with an unseen batch, us", median(paged), 10);
  card.at_most("first call of a process, ms", in_fresh_process<double>({kColdMode}) / 1e3, 50);
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() == 1 && arguments[0] == kColdMode) return send_to_parent(time_first_call());
  run_parts(arguments, {{"host", report_host}});
}

}  // namespace
}  // namespace hotplan::bench

int main(int argc, char** argv) {
  return hotplan::bench::run_main(argc, argv, hotplan::bench::run);
}
