#include "cpu/entry.hpp"

#include <array>

#include "common/every_op.hpp"
#include "cpu/algorithms.hpp"
#include "cpu/blas.hpp"
#include "cpu/device.hpp"

namespace hotplan::cpu {
namespace {

// The variants come after all that can be the untuned choice, the likeliest to win first.
constexpr std::array kAlgorithms{
    // gemm
    &gemm::kDirect, &gemm::kCblas, &gemm::kPacked, &gemm::kDirectSerial, &gemm::kDirectHalf,
    &gemm::kDirectTall, &gemm::kCblasSplit, &gemm::kCblasSerial, &gemm::kPackedSerial,
    &gemm::kPacked512, &gemm::kCblasHalf, &gemm::kPacked256, &gemm::kGeneral,
    // attention
    &attention::kTiled, &attention::kTiledSerial, &attention::kTiled48, &attention::kTiledHalf,
    &attention::kTiled192, &attention::kGeneral,
    // contract and copy
    &contract::kDirect, &contract::kGeneral, &copy::kGeneral,
    // norms
    &norm::kLayer, &norm::kRms, &batch_norm::kGeneral};

class CpuProvider final : public sdk::TableProvider<Environment> {
 public:
  explicit CpuProvider(int /*device_index*/) : TableProvider(blas_version(), {}, kAlgorithms) {}
};

}  // namespace

const hotplan_provider* entry() {
  static const hotplan_provider provider = [] {
    hotplan_provider table = sdk::make_provider<CpuProvider>("cpu", "cpu", every_op::kAll);
    table.reserved = &host_table();
    return table;
  }();
  return &provider;
}

}  // namespace hotplan::cpu
