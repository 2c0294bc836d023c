// Takes every gemm and computes nothing, so that a call costs only what hotplan adds.
#include <hotplan/ops/gemm.h>
#include <hotplan/sdk/provider.hpp>

#include <array>
#include <memory>

namespace {

namespace sdk = hotplan::sdk;

class NullPlan final : public sdk::Plan {
 public:
  bool accepts(const sdk::Problem& /*problem*/) const override { return true; }
  void run(const sdk::Launch& /*launch*/) const override {}
};

class NullProvider final : public sdk::Provider {
 public:
  explicit NullProvider(int /*device_index*/) : Provider("1") {}

  void offer(const sdk::Problem& /*problem*/, const sdk::Offers& offers) const override {
    offers.add("bucket", HOTPLAN_GRADE_PREFERRED, HOTPLAN_REACH_BUCKET);
    offers.add("exact", HOTPLAN_GRADE_PREFERRED, HOTPLAN_REACH_EXACT);
  }
  std::unique_ptr<sdk::Plan> build(const sdk::BuildRequest& /*request*/) const override {
    return std::make_unique<NullPlan>();
  }
};

constexpr hotplan_op_support kGemm = sdk::op_support(HOTPLAN_OP_GEMM, ~0U, ~0U, ~0U);
constexpr std::array kOps{&kGemm};
constexpr hotplan_provider kProvider = sdk::make_provider<NullProvider>("null", "cpu", kOps);

}  // namespace

const hotplan_provider* hotplan_provider_entry(uint32_t /*host_abi_version*/,
                                               hotplan_message* /*message*/) {
  return &kProvider;
}
