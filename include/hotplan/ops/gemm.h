/* The slots of gemm: out = activation(alpha * a @ b + beta * c + bias).
 *
 * A provider sees a as [batch..., m, k], b as [batch..., k, n], c and out as [batch..., m, n] and
 * bias as [n]. All four matrices have the same batch dimensions, at least one, folded as far as the
 * strides allow; broadcasting shows as a stride of 0. k may be 0.
 *
 * a and b share a type. out has that type, or f32 beside 16-bit inputs; c and bias have out's.
 * c must not be read when beta is 0, and beta is 0 when c is absent. c may alias out. */
#ifndef HOTPLAN_OPS_GEMM_H
#define HOTPLAN_OPS_GEMM_H

/* NOLINTBEGIN(modernize-*,performance-enum-size,readability-identifier-naming): this is C. */
enum { HOTPLAN_OP_GEMM = 1 };

/* Operands */
enum { HOTPLAN_GEMM_A, HOTPLAN_GEMM_B, HOTPLAN_GEMM_C, HOTPLAN_GEMM_BIAS, HOTPLAN_GEMM_OUT };

/* Sizes. Further batch dimensions follow the first. */
enum { HOTPLAN_GEMM_M, HOTPLAN_GEMM_N, HOTPLAN_GEMM_K, HOTPLAN_GEMM_BATCH };

/* Options. TF32 is 1 if f32 inputs may be rounded to TF32. */
enum { HOTPLAN_GEMM_ACTIVATION, HOTPLAN_GEMM_TF32 };

/* Scalars */
enum { HOTPLAN_GEMM_ALPHA, HOTPLAN_GEMM_BETA };

enum {
  HOTPLAN_ACTIVATION_NONE,
  HOTPLAN_ACTIVATION_RELU,
  HOTPLAN_ACTIVATION_GELU_TANH,
  HOTPLAN_ACTIVATION_GELU,
  HOTPLAN_ACTIVATION_SILU
};
/* NOLINTEND(modernize-*,performance-enum-size,readability-identifier-naming) */

#endif
