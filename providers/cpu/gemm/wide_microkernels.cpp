#include "cpu/gemm/microkernels.hpp"
#include "cpu/gemm/register_tiles.hpp"

namespace hotplan::cpu::gemm {
namespace {

template <class TheReal>
struct Wide {
  using Word = TheReal;
  using Real = TheReal;
  static constexpr int kTerms = 1;

  template <class Reals, class Factor>
  static void multiply_add(Reals& sums, const Reals& left, const Factor& right) {
    sums += left * right;
  }
};

template <class Real>
void multiply_panel(const StripProduct& product, Lookahead& lookahead) {
  vectorized([&]<int Bytes>(VectorBytes<Bytes> /*bytes*/) {
    RegisterTiles<Wide<Real>, Bytes>::multiply_panel(product, lookahead);
  });
}

template <class Real>
void take_dots(const StripProduct& product, Lookahead& lookahead) {
  vectorized([&]<int Bytes>(VectorBytes<Bytes> /*bytes*/) {
    RegisterTiles<Wide<Real>, Bytes>::take_dots(product, lookahead);
  });
}

}  // namespace

template <class Real>
const Microkernels& wide_microkernels() {
  static constexpr Microkernels kKernels{.dtype = sdk::kTypeOf<Real>,
                                         .strip = kRegisterStrip,
                                         .panel = kRegisterPanel,
                                         .depth = 2048 / sizeof(Real),
                                         .most_rows_in_place = 96,
                                         .multiply_panel = multiply_panel<Real>,
                                         .take_dots = take_dots<Real>,
                                         .most_dot_rows = 9,
                                         .dot_rows = kDotRows};
  return kKernels;
}

template const Microkernels& wide_microkernels<float>();
template const Microkernels& wide_microkernels<double>();

}  // namespace hotplan::cpu::gemm
