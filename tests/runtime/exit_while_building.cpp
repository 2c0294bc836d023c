// Ends while the workers of a global and a thread_local context are building.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <thread>

#include "support/mock_fixture.hpp"

namespace hotplan::mock {
namespace {

using namespace std::chrono_literals;

struct Holder {
  Prepared prepared;  // First, so that it outlives its context.
  std::optional<Context> context;
};

Holder global;
thread_local Holder of_this_thread;
std::atomic<int> building = 0;
std::atomic<bool> leaving = false;

/// Stands for a static that a vendor's library makes on first use.
struct VendorStatic {
  ~VendorStatic() {
    if (building == 0) return;
    static_cast<void>(std::fputs("a provider's static died during a build\n", stderr));
    std::_Exit(EXIT_FAILURE);
  }
};

void make_static() { static const VendorStatic instance; }

void build_slowly(const Problem& /*problem*/) {
  make_static();
  ++building;
  eventually([] { return leaving.load(); });
  std::this_thread::sleep_for(100ms);
  --building;
}

bool start_building(Holder& holder) {
  const int before = building;
  Context& context = holder.context.emplace(open({.refine_after = 0ms}));
  holder.prepared = context.prepare("gemm m=1..40 n=16 k=16 bias=1");
  const Product product;
  return eventually([&] {
    product.run(context);
    return building > before;
  });
}

int run(std::string_view way) {
  // Another thread's exit() runs only hooks, and those cannot precede a static made after loading.
  if (way == "exit_from_thread") make_static();
  script().offer(
      {{.name = "slow", .on_build = build_slowly}, needing(512, bucket(Grade::adequate))});
  if (!start_building(global) || !start_building(of_this_thread)) return EXIT_FAILURE;
  leaving = true;
  if (way == "exit_from_thread") std::thread([] { std::exit(EXIT_SUCCESS); }).join();
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace hotplan::mock

int main(int argc, char** argv) { return hotplan::mock::run(argc > 1 ? argv[1] : "return"); }
