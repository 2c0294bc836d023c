// A provider on the C++ SDK of release 1.0. It takes every problem of that release and computes
// nothing. It is built from that release's headers and from today's.
#include <hotplan/ops/attention.h>
#include <hotplan/ops/batch_norm.h>
#include <hotplan/ops/contract.h>
#include <hotplan/ops/copy.h>
#include <hotplan/ops/gemm.h>
#include <hotplan/ops/norm.h>
#include <hotplan/sdk/algorithm.hpp>
#include <hotplan/sdk/scalar.hpp>

#include <array>

#include "witness.h"

namespace {

namespace sdk = hotplan::sdk;

static_assert(sdk::element_size(HOTPLAN_DTYPE_BF16) == 2 && sdk::element_size(0) == 0);
static_assert(sdk::row_alignment({HOTPLAN_DTYPE_F32, 2, 16, -1, {3, 2}, {2, 1}}) == 8);
static_assert(sdk::stride_alignment({HOTPLAN_DTYPE_F64, 1, 8, -1, {3}, {1}}) == 16);

struct Environment {
  int device_index;
};

class Plan final : public sdk::Plan {
 public:
  explicit Plan(const sdk::Problem& problem) : first_scalar_(problem, 0) {}

  bool accepts(const sdk::Problem& problem) const override {
    witness_problem(&problem.raw());
    return true;
  }

  void run(const sdk::Launch& launch) const override {
    if (first_scalar_.value(launch) != launch.scalar(0) || launch.stream() != nullptr) {
      throw sdk::Declined("the launch contradicts its problem");
    }
    witness_run(&launch.problem().raw());
  }

  std::uint64_t workspace_bytes() const override { return 0; }
  bool owns_device_state() const override { return false; }
  std::vector<std::byte> serialize() const override { return {}; }

 private:
  sdk::Scalar<double> first_scalar_;
};

sdk::Verdict judge(const Environment& environment, const sdk::Problem& problem) {
  witness_problem(&problem.raw());
  return environment.device_index == 0 ? sdk::preferred() : sdk::decline("there is one CPU");
}

std::unique_ptr<sdk::Plan> build(const Environment& /*environment*/,
                                 const sdk::BuildRequest& request) {
  witness_problem(&request.problem.raw());
  return std::make_unique<Plan>(request.problem);
}

using Algorithm = sdk::Algorithm<Environment>;
constexpr Algorithm kGemm{HOTPLAN_OP_GEMM, "all", HOTPLAN_REACH_FAMILY, judge, build};
constexpr Algorithm kAttention{HOTPLAN_OP_ATTENTION, "all", HOTPLAN_REACH_FAMILY, judge, build};
constexpr Algorithm kLayerNorm{HOTPLAN_OP_LAYER_NORM, "all", HOTPLAN_REACH_BUCKET, judge, build};
constexpr Algorithm kRmsNorm{HOTPLAN_OP_RMS_NORM, "all", HOTPLAN_REACH_BUCKET, judge, build};
constexpr Algorithm kBatchNorm{HOTPLAN_OP_BATCH_NORM, "all", HOTPLAN_REACH_BUCKET, judge, build};
constexpr Algorithm kCopy{HOTPLAN_OP_COPY, "all", HOTPLAN_REACH_FAMILY, judge, build};
constexpr Algorithm kContract{.op = HOTPLAN_OP_CONTRACT,
                              .name = "all",
                              .reach = HOTPLAN_REACH_FAMILY,
                              .judge = judge,
                              .build = build};
constexpr Algorithm kSpare{HOTPLAN_OP_COPY, "spare", HOTPLAN_REACH_EXACT,
                           [](const Environment& /*environment*/, const sdk::Problem& problem) {
                             return problem.workspace_limit() > 0 ? sdk::adequate()
                                                                  : sdk::fallback();
                           },
                           build};
constexpr std::array kAlgorithms{&kGemm,      &kAttention, &kLayerNorm, &kRmsNorm,
                                 &kBatchNorm, &kCopy,      &kContract,  &kSpare};

constexpr hotplan_op_support support(std::int32_t op, int operands, int options, int scalars) {
  return sdk::op_support(op, sdk::first_slots(operands), sdk::first_slots(options),
                         sdk::first_slots(scalars));
}

constexpr std::array kSupport{
    support(HOTPLAN_OP_GEMM, HOTPLAN_GEMM_OUT + 1, HOTPLAN_GEMM_TF32 + 1, HOTPLAN_GEMM_BETA + 1),
    support(HOTPLAN_OP_ATTENTION, HOTPLAN_ATTENTION_OUT + 1, HOTPLAN_ATTENTION_WINDOW + 1, 1),
    support(HOTPLAN_OP_LAYER_NORM, HOTPLAN_NORM_BIAS + 1, 0, 1),
    support(HOTPLAN_OP_RMS_NORM, HOTPLAN_NORM_OUT + 1, 0, 1),
    support(HOTPLAN_OP_BATCH_NORM, HOTPLAN_BATCH_NORM_OUT + 1, 1, 2),
    support(HOTPLAN_OP_COPY, HOTPLAN_COPY_OUT + 1, 0, 1),
    support(HOTPLAN_OP_CONTRACT, HOTPLAN_CONTRACT_OUT + 1, HOTPLAN_CONTRACT_TF32 + 1, 2)};
constexpr std::array kOps{&kSupport[0], &kSupport[1], &kSupport[2], &kSupport[3],
                          &kSupport[4], &kSupport[5], &kSupport[6]};

class Provider final : public sdk::TableProvider<Environment> {
 public:
  explicit Provider(int device_index) : TableProvider("1", {device_index}, kAlgorithms) {}
};

}  // namespace

const hotplan_provider* hotplan_provider_entry(std::uint32_t /*host_abi_version*/,
                                               hotplan_message* /*message*/) {
  static const hotplan_provider table = sdk::make_provider<Provider>("released", "cpu", kOps);
  return &table;
}
