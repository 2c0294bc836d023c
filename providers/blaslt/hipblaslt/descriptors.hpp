// hipBLASLt's descriptors of one matmul, for one thread.
#pragma once

#include <hipblaslt/hipblaslt.h>
#include <hotplan/sdk/types.hpp>

#include <cstdint>

#include "blaslt/engine/matmul.hpp"
#include "blaslt/hipblaslt/status.hpp"

namespace hotplan::hipblaslt {

inline hipDataType data_type(std::int32_t dtype) {
  if (dtype == HOTPLAN_DTYPE_F16) return HIP_R_16F;
  if (dtype == HOTPLAN_DTYPE_BF16) return HIP_R_16BF;
  if (dtype == HOTPLAN_DTYPE_F32) return HIP_R_32F;
  if (dtype == HOTPLAN_DTYPE_F64) return HIP_R_64F;
  sdk::refuse_type(dtype);
}

inline hipblasLtEpilogue_t epilogue_of(const blaslt::Operation& operation) {
  const bool bias = operation.bias_alignment != 0;
  if (operation.activation == HOTPLAN_ACTIVATION_RELU) {
    return bias ? HIPBLASLT_EPILOGUE_RELU_BIAS : HIPBLASLT_EPILOGUE_RELU;
  }
  if (operation.activation == HOTPLAN_ACTIVATION_GELU_TANH) {
    return bias ? HIPBLASLT_EPILOGUE_GELU_BIAS : HIPBLASLT_EPILOGUE_GELU;
  }
  return bias ? HIPBLASLT_EPILOGUE_BIAS : HIPBLASLT_EPILOGUE_DEFAULT;
}

/// `tf32` only allows rounding, and most AMD GPUs have no kernels for it, so it is not passed on.
inline Owned<hipblasLtMatmulDesc_t> describe(const blaslt::Operation& operation, const void* bias) {
  constexpr const char* kAction = "describing a matmul";
  const bool wide = operation.input_dtype == HOTPLAN_DTYPE_F64;
  auto made = make(hipblasLtMatmulDescCreate, hipblasLtMatmulDescDestroy, kAction,
                   wide ? HIPBLAS_COMPUTE_64F : HIPBLAS_COMPUTE_32F, wide ? HIP_R_64F : HIP_R_32F);
  const auto set = [&](hipblasLtMatmulDescAttributes_t attribute, auto value) {
    check(hipblasLtMatmulDescSetAttribute(made.get(), attribute, &value, sizeof value), kAction);
  };
  set(HIPBLASLT_MATMUL_DESC_TRANSA, operation.transpose_a ? HIPBLAS_OP_T : HIPBLAS_OP_N);
  set(HIPBLASLT_MATMUL_DESC_TRANSB, operation.transpose_b ? HIPBLAS_OP_T : HIPBLAS_OP_N);
  set(HIPBLASLT_MATMUL_DESC_EPILOGUE, epilogue_of(operation));
  if (operation.bias_alignment != 0) {
    set(HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, data_type(operation.output_dtype));
    set(HIPBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  }
  return made;
}

inline Owned<hipblasLtMatrixLayout_t> describe(const blaslt::Matrix& matrix, std::int32_t dtype,
                                               std::int64_t batch) {
  constexpr const char* kAction = "describing a matrix";
  auto made = make(hipblasLtMatrixLayoutCreate, hipblasLtMatrixLayoutDestroy, kAction,
                   data_type(dtype), matrix.rows, matrix.columns, matrix.leading);
  const auto set = [&](hipblasLtMatrixLayoutAttribute_t attribute, auto value) {
    check(hipblasLtMatrixLayoutSetAttribute(made.get(), attribute, &value, sizeof value), kAction);
  };
  set(HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(batch));
  set(HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
  return made;
}

struct MatmulDescriptors {
  /// Planning only asks whether `bias` is null.
  MatmulDescriptors(const blaslt::Matmul& matmul, const void* bias)
      : operation(describe(matmul.operation, bias)),
        a(describe(matmul.a, matmul.operation.input_dtype, matmul.batch)),
        b(describe(matmul.b, matmul.operation.input_dtype, matmul.batch)),
        c(describe(matmul.c, matmul.operation.output_dtype, matmul.batch)),
        d(describe(matmul.d, matmul.operation.output_dtype, matmul.batch)) {}

  Owned<hipblasLtMatmulDesc_t> operation;
  Owned<hipblasLtMatrixLayout_t> a, b, c, d;
};

}  // namespace hotplan::hipblaslt
