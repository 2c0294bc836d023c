#include "cpu/entry.hpp"

#include <hotplan/ops/attention.h>
#include <hotplan/ops/gemm.h>

#include <array>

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
    &attention::kTiled192, &attention::kGeneral};

constexpr hotplan_op_support kGemm = sdk::op_support(
    HOTPLAN_OP_GEMM, sdk::first_slots(HOTPLAN_GEMM_OUT + 1),
    sdk::first_slots(HOTPLAN_GEMM_TF32 + 1), sdk::first_slots(HOTPLAN_GEMM_BETA + 1));
constexpr hotplan_op_support kAttention = sdk::op_support(
    HOTPLAN_OP_ATTENTION, sdk::first_slots(HOTPLAN_ATTENTION_OUT + 1),
    sdk::first_slots(HOTPLAN_ATTENTION_WINDOW + 1), sdk::first_slots(HOTPLAN_ATTENTION_SCALE + 1));
constexpr std::array kOps{&kGemm, &kAttention};

class CpuProvider final : public sdk::TableProvider<Environment> {
 public:
  explicit CpuProvider(int /*device_index*/) : TableProvider(blas_version(), {}, kAlgorithms) {}
};

}  // namespace

const hotplan_provider* entry() {
  static const hotplan_provider provider = [] {
    hotplan_provider table = sdk::make_provider<CpuProvider>("cpu", "cpu", kOps);
    table.reserved = &host_table();
    return table;
  }();
  return &provider;
}

}  // namespace hotplan::cpu
