/* The slots of grouped_gemm: the rows of a fall into groups, and each group meets its own matrix of
 * b, as tokens meet their experts. A group is like a gemm with an alpha of 1 and no c. The options,
 * the types and the meaning of the scales are gemm's. There are no scalars.
 *
 * A provider sees a as [rows, k], b as [groups, k, w], starts as [groups + 1], bias and b_scale as
 * [groups, w], a_scale as [rows] and out as [rows, n]. The width w is n, or 2n if gated.
 * Broadcasting shows as a stride of 0. groups and k may be 0.
 *
 * starts is i32, and may hold anything. A start counts as the largest one so far, clamped to
 * 0..rows, and group g has the rows from start g up to start g + 1. The rows of no group, before
 * the first start and from the last one on, get zeros. Those rows of a and a_scale may hold NaN, as
 * may all that belongs to a group without rows. */
#ifndef HOTPLAN_OPS_GROUPED_GEMM_H
#define HOTPLAN_OPS_GROUPED_GEMM_H

#include <hotplan/ops/gemm.h>

/* NOLINTBEGIN(modernize-*,performance-enum-size,readability-identifier-naming): this is C. */
enum { HOTPLAN_OP_GROUPED_GEMM = 9 };

/* Operands. Those that gemm has too are in the same slots. */
enum {
  HOTPLAN_GROUPED_A,
  HOTPLAN_GROUPED_B,
  HOTPLAN_GROUPED_STARTS,
  HOTPLAN_GROUPED_BIAS,
  HOTPLAN_GROUPED_OUT,
  HOTPLAN_GROUPED_A_SCALE,
  HOTPLAN_GROUPED_B_SCALE
};

/* Sizes. n counts the columns of out. */
enum { HOTPLAN_GROUPED_ROWS, HOTPLAN_GROUPED_N, HOTPLAN_GROUPED_K, HOTPLAN_GROUPED_GROUPS };
/* NOLINTEND(modernize-*,performance-enum-size,readability-identifier-naming) */

#endif
