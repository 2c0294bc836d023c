// The life of a plan, on the column-major C[m,n,u,v] = alpha A[m,n,h,k] B[u,v,h,k] + beta C.
// The first run tunes and saves. The second loads the file, and tunes nothing.
//
//   plan_cache [FILE]
#include <hotplan/hotplan.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "device_memory.hpp"

namespace {

bool has_timings(const std::vector<hotplan::CandidateInfo>& candidates) {
  return std::ranges::any_of(candidates, [](const auto& one) { return one.seconds > 0; });
}

void run(const std::filesystem::path& plan_file) {
  hotplan::Context context({.device = DeviceMemory::kDevice});
  if (std::filesystem::exists(plan_file)) {
    std::cout << "loaded " << context.load(plan_file).loaded << " entries\n";
  }
  context.resize(64);

  const bool on_gpu = context.device().name != "cpu";
  const std::int64_t wide = on_gpu ? 96 : 24;    // m, n, u
  const std::int64_t narrow = on_gpu ? 64 : 16;  // v, h, k
  const DeviceMemory a(on_gpu, wide * wide * narrow * narrow, 0.5F);
  const DeviceMemory b(on_gpu, wide * narrow * narrow * narrow, 0.25F);
  const DeviceMemory c(on_gpu, wide * wide * wide * narrow, 0.0F);
  const auto c_tensor = hotplan::Tensor::column_major(c.data(), {wide, wide, wide, narrow});
  const hotplan::ContractArgs args{
      .a = hotplan::Tensor::column_major(a.data(), {wide, wide, narrow, narrow}),
      .b = hotplan::Tensor::column_major(b.data(), {wide, narrow, narrow, narrow}),
      .c = c_tensor,
      .out = c_tensor,
      .alpha = 2,
      .beta = 1,
      .a_modes = {'m', 'n', 'h', 'k'},
      .b_modes = {'u', 'v', 'h', 'k'},
      .out_modes = {'m', 'n', 'u', 'v'}};

  // The tag keeps this call's plan apart from those of equal problems elsewhere in a program.
  hotplan::CallOptions options{.tag = 7, .tuning = hotplan::Tuning::incremental, .candidates = 4};
  const hotplan::Problem problem = hotplan::contract_problem(args, options);
  const hotplan::Prepared prepared = context.prepare(problem, options);
  std::cout << "workspace: " << prepared.workspace_size() << " bytes\n";
  const DeviceMemory workspace(on_gpu, static_cast<std::int64_t>(prepared.workspace_size() + 3) / 4,
                               0.0F);
  options.workspace = {workspace.data(), prepared.workspace_size()};

  // Candidates take turns on these calls, and each call still adds to C exactly once.
  constexpr int kMostCalls = 500;
  int calls = 0;
  do {
    hotplan::contract(context, args, options);
    const auto expected = static_cast<float>(++calls * narrow * narrow) / 4;
    if (c.last() != expected) throw std::runtime_error("C is wrong");
  } while (calls < kMostCalls && !has_timings(context.explain(problem)));
  context.save(plan_file);

  for (const hotplan::CandidateInfo& candidate : context.explain(problem)) {
    if (candidate.seconds == 0) continue;
    std::cout << (candidate.current ? "* " : "  ") << candidate.provider << '/' << candidate.name
              << ": " << candidate.seconds * 1e6 << " us\n";
  }
  std::cout << calls << " calls, " << context.stats().trials << " trials\n";
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run(argc > 1 ? argv[1] : "contraction.hotplan");
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
