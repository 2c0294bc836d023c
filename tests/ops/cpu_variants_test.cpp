// The CPU provider's candidates that only tuning chooses.
#include <hotplan/hotplan.hpp>

#include <gtest/gtest.h>
#include <omp.h>

#include <future>
#include <set>
#include <string>
#include <vector>

namespace hotplan::test {
namespace {

/// Between them they bring out every variant, with sizes that leave partial blocks.
const std::vector<std::string> kLines{
    "gemm m=5 n=333 k=301 bias=1 activation=relu",
    "gemm m=77 n=131 k=90 b=transposed c=out beta=0.5",
    "gemm dtype=f64 batch=3 m=150 n=37 k=41 c=out beta=2",
    "gemm dtype=bf16 m=67 n=600 k=530 bias=1",
    "attention heads=4 kv_heads=2 s_q=201 s_kv=230 d_qk=24 causal=bottom_right",
    "attention dtype=f16 heads=2 s_q=1 s_kv=1300 d_qk=32"};

std::vector<std::string> offered(const Context& context, const std::string& line) {
  std::vector<std::string> names;
  for (const CandidateInfo& info : context.explain(Problem(line))) {
    if (info.refusal.empty()) names.push_back(info.name);
  }
  return names;
}

/// Checks every candidate of every line, with a thread count of the caller's own.
std::set<std::string> check_all(Context& context, int threads) {
  omp_set_num_threads(threads);
  std::set<std::string> checked;
  for (const std::string& line : kLines) {
    Sample sample(context, Envelope(line));
    for (const std::string& name : offered(context, line)) {
      const std::string use = "cpu/" + name;
      EXPECT_EQ(sample.check(context, {.use = use}).failure, "") << name << ": " << line;
      EXPECT_EQ(omp_get_max_threads(), threads) << name;
      checked.insert(name);
    }
  }
  return checked;
}

// CTest runs this with OMP_NUM_THREADS=5 as well, for the variants that need 4 threads.
TEST(CpuVariants, AreRightBesideOtherCallersAndLeaveTheirThreadCountAlone) {
  const int threads = omp_get_max_threads();
  Context context({.device = "cpu"});
  auto other = std::async(std::launch::async, check_all, std::ref(context), threads);
  const std::set<std::string> checked = check_all(context, threads);
  EXPECT_EQ(other.get(), checked);
  for (const char* name : {"direct_tall", "packed_256", "packed_512", "tiled_48", "tiled_192"}) {
    EXPECT_TRUE(checked.contains(name)) << name;
  }
  for (const std::string base : {"direct", "tiled"}) {
    EXPECT_EQ(checked.contains(base + "_serial"), threads >= 2) << base;
    EXPECT_EQ(checked.contains(base + "_half"), threads >= 4) << base;
  }
}

TEST(CpuVariants, AreNeverTheUntunedChoice) {
  const Context context({.device = "cpu"});
  const std::set<std::string> defaults{"blocked", "batched", "direct", "cblas",
                                       "packed",  "tiled",   "general"};
  for (const std::string& line : kLines) {
    for (const char* limit : {"", " workspace_limit=0", " workspace_limit=100000"}) {
      const std::string first = offered(context, line + limit).front();
      EXPECT_TRUE(defaults.contains(first)) << first << ": " << line << limit;
    }
  }
}

// CTest also runs this on an outdated BLAS, where cpu/batched takes them.
TEST(CpuVariants, SmallProductsAreRightAtEveryWidth) {
  Context context({.device = "cpu"});
  for (const char* line : {"gemm m=8..40 n=8..70 k=1..40 out=strides:73,1",
                           "gemm dtype=f64 m=8..40 n=8..70 k=1..40 a=transposed"}) {
    const Envelope envelope(line);
    Sample sample(context, envelope);
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
      sample.select(envelope.draw(seed));
      EXPECT_EQ(sample.check(context).failure, "") << envelope.draw(seed).line();
    }
  }
}

// CTest also runs this with OPENBLAS_CORETYPE=Prescott.
TEST(CpuVariants, ABlasWithoutKernelsForThisCpuIsPassedOver) {
  const Context context({.device = "cpu"});
  const std::vector<ProviderInfo> providers = context.providers();
  const std::string version = std::ranges::find(providers, "cpu", &ProviderInfo::name)->version;
  const bool outdated = version.find("Prescott") != std::string::npos &&
                        context.device().model.find("AVX") != std::string::npos;
  EXPECT_EQ(offered(context, "gemm m=200 n=200 k=200").front(), outdated ? "batched" : "cblas");
  EXPECT_EQ(offered(context, "gemm m=3 n=5 k=7").front(), "cblas");
}

}  // namespace
}  // namespace hotplan::test
