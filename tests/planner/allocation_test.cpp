#include <array>
#include <cstdlib>
#include <new>

#include "plugin/graphs.hpp"
#include "support/mock_fixture.hpp"

namespace {
thread_local int allocations = 0;
thread_local std::size_t allocated_bytes = 0;
}  // namespace

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  allocated_bytes += bytes;
  return std::malloc(bytes == 0 ? 1 : bytes);
}
void* operator new(std::size_t bytes) {
  if (void* const memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace hotplan::mock {
namespace {

class Allocation : public MockTest {
 protected:
  int of_call(Context& context, std::int64_t m, const CallOptions& options = {}) const {
    const int before = allocations;
    call(context, {.m = m}, options);
    return allocations - before;
  }
};

TEST_F(Allocation, AWarmHitAllocatesNothing) {
  const Candidate plain{.name = "plain", .silent = true};
  const Candidate stateful{.name = "stateful", .owns_device_state = true, .silent = true};
  const Stream stream;
  const CallOptions options{.stream = stream.handle(), .use = "mock"};
  for (const Candidate& candidate : {plain, stateful, needing(4096, plain)}) {
    script().offer({candidate});
    host_script().offer({candidate});
    Context gpu = open();
    EXPECT_GT(of_call(gpu, 8, options), 0);
    EXPECT_EQ(of_call(gpu, 8, options), 0);
    Context cpu = open_host();
    EXPECT_GT(of_call(cpu, 8), 0);
    EXPECT_EQ(of_call(cpu, 8), 0);
  }
}

TEST_F(Allocation, NorDoesAnyCallOfAPreparedEnvelope) {
  Candidate candidate = needing(4096, bucket(Grade::adequate));
  candidate.silent = true;
  script().offer({candidate});
  Context context = open({.refine_after = std::chrono::hours(1)});
  const Prepared prepared = context.prepare("gemm dtype=bf16 m=1..300 n=16 k=16");
  call(context);
  for (int m = 1; m <= 300; ++m) ASSERT_EQ(of_call(context, m), 0) << m;
}

TEST_F(Allocation, NorDoesAPluginsCloneAtNewShapesAndAddresses) {
  Candidate candidate = needing(4096, bucket());
  candidate.silent = true;
  script().offer({candidate});
  Context context = open();
  PluginLifecycle original(context, test::product_graph());
  test::configure_product(original, 1, 8, 50);
  PluginLifecycle clone = original;
  const Memory workspace(clone.workspace_size());
  call(context);
  for (int m = 1; m <= 50; ++m) {
    const Product product({.m = m});
    const std::array inputs{product.args().a, product.args().b, product.args().bias};
    const int before = allocations;
    clone.set_shapes(inputs);
    clone.enqueue(inputs, {&product.args().out, 1}, workspace.data(), nullptr);
    ASSERT_EQ(allocations, before) << m;
  }
}

TEST_F(Allocation, APrepareCopiesNothingOfTheOthersThatAreAlive) {
  script().offer({family(Grade::preferred)});
  Context context = open();
  std::vector<Prepared> alive;
  const auto bytes_of_more = [&](int count) {
    const std::size_t before = allocated_bytes;
    for (int done = 0; done < count; ++done) {
      const std::size_t m = 100 + (2 * alive.size());
      alive.push_back(context.prepare("gemm dtype=bf16 n=16 k=16 m=" + std::to_string(m) + ".." +
                                      std::to_string(m + 1)));
    }
    return (allocated_bytes - before) / count;
  };
  const std::size_t early = bytes_of_more(40);
  EXPECT_LT(bytes_of_more(400), 2 * early);
  const std::uint64_t builds = context.stats().builds;
  sweep(context, 100, 140);
  EXPECT_EQ(context.stats().builds, builds);
}

}  // namespace
}  // namespace hotplan::mock
