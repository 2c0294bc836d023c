// Random calls through the C API and cuTENSOR's interface, for the tests with many threads.
#pragma once

#include <cutensor.h>
#include <hotplan/hotplan.h>

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <type_traits>

namespace hotplan::test {

template <class Pointer, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Pointer>,
                              std::integral_constant<decltype(Destroy), Destroy>>;

/// What the threads share: a small, tuning context, a graph and a cuTENSOR handle.
struct CLibraries {
  /// Sets HOTPLAN_DEVICE for a moment, so no other thread may be running yet.
  explicit CLibraries(const char* device);

  Owned<hotplan_context*, hotplan_context_destroy> context;
  /// Parsed only once, since nlohmann/json aborts if an allocation fails in its destructor.
  Owned<hotplan_graph*, hotplan_graph_destroy> graph;
  Owned<cutensorHandle_t, cutensorDestroy> handle;
};

/// One thread. Its operands are small integers, so that any order of summation gives the same
/// result. It allocates nothing itself, so that allocations may be made to fail around it.
class CCaller {
 public:
  static constexpr std::int64_t kMostExtent = 8;
  using Tensor = std::array<std::complex<double>, kMostExtent * kMostExtent>;
  struct Memory {
    Tensor a, b, c, out;
    std::array<std::int64_t, kMostExtent> indices;
    std::array<std::byte, 1 << 16> workspace;
  };

  /// The host and the device must both reach `memory`.
  CCaller(
      const CLibraries& libraries, Memory& memory, unsigned seed, void* stream = nullptr,
      std::function<void()> synchronize = [] {});

  /// False if a library ran out of memory. Throws for any other error, and for a wrong result.
  bool take_turn();

 private:
  std::int64_t up_to(std::int64_t most);
  void draw_operands();
  /// Of a matrix of `out`.
  template <class Expected>
  void check(const char* call, std::int64_t rows, std::int64_t columns, const Expected& expected);

  void einsum();
  void program();
  void contraction();
  void reload();

  hotplan_context* context_;
  const hotplan_graph* graph_;
  cutensorHandle_t handle_;
  Memory& memory_;
  std::mt19937 random_;
  hotplan_call_options options_{};
  std::function<void()> synchronize_;
};

}  // namespace hotplan::test
