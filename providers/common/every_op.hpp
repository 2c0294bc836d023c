// Every slot of every op, for the shipped providers, which are built with the ops that they serve.
#pragma once

#include <hotplan/ops/attention.h>
#include <hotplan/ops/batch_norm.h>
#include <hotplan/ops/contract.h>
#include <hotplan/ops/copy.h>
#include <hotplan/ops/gemm.h>
#include <hotplan/ops/norm.h>
#include <hotplan/sdk/provider.hpp>

#include <array>

namespace hotplan::every_op {

/// Takes the last slot of each kind, or -1.
constexpr hotplan_op_support up_to(std::int32_t op, int operand, int option, int scalar) {
  return sdk::op_support(op, sdk::first_slots(operand + 1), sdk::first_slots(option + 1),
                         sdk::first_slots(scalar + 1));
}

inline constexpr auto kGemm =
    up_to(HOTPLAN_OP_GEMM, HOTPLAN_GEMM_OUT, HOTPLAN_GEMM_TF32, HOTPLAN_GEMM_BETA);
inline constexpr auto kAttention = up_to(HOTPLAN_OP_ATTENTION, HOTPLAN_ATTENTION_OUT,
                                         HOTPLAN_ATTENTION_TF32, HOTPLAN_ATTENTION_SCALE);
inline constexpr auto kLayerNorm =
    up_to(HOTPLAN_OP_LAYER_NORM, HOTPLAN_NORM_BIAS, -1, HOTPLAN_NORM_EPSILON);
inline constexpr auto kRmsNorm =
    up_to(HOTPLAN_OP_RMS_NORM, HOTPLAN_NORM_OUT, -1, HOTPLAN_NORM_EPSILON);
inline constexpr auto kBatchNorm = up_to(HOTPLAN_OP_BATCH_NORM, HOTPLAN_BATCH_NORM_OUT,
                                         HOTPLAN_BATCH_NORM_TRAINING, HOTPLAN_BATCH_NORM_MOMENTUM);
inline constexpr auto kCopy = up_to(HOTPLAN_OP_COPY, HOTPLAN_COPY_OUT, -1, HOTPLAN_COPY_ALPHA);
inline constexpr auto kContract =
    up_to(HOTPLAN_OP_CONTRACT, HOTPLAN_CONTRACT_OUT, HOTPLAN_CONTRACT_TF32, HOTPLAN_CONTRACT_BETA);

inline constexpr std::array kAll{&kGemm,      &kAttention, &kLayerNorm, &kRmsNorm,
                                 &kBatchNorm, &kCopy,      &kContract};

}  // namespace hotplan::every_op
