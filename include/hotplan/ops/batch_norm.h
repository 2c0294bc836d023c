/* The slots of batch_norm: out = (x - mean) / sqrt(variance + epsilon) * weight + bias, by channel.
 *
 * A provider sees x and out as [batch, channels, spatial...], with at least one spatial dimension,
 * folded as far as the strides allow; and the other operands as [channels]. x and out share a type:
 * f32, f16 or bf16. Each of the others has that type or f32. x may alias out.
 *
 * Without training, mean and variance are the running ones. With it they are the batch's own, of
 * two values or more, the variance biased; and running_mean and running_var are written too:
 * running = (1 - momentum) * running + momentum * the batch's, there with the unbiased variance.
 * epsilon is finite and not negative, and momentum is from 0 to 1. */
#ifndef HOTPLAN_OPS_BATCH_NORM_H
#define HOTPLAN_OPS_BATCH_NORM_H

/* NOLINTBEGIN(modernize-*,performance-enum-size,readability-identifier-naming): this is C. */
enum { HOTPLAN_OP_BATCH_NORM = 5 };

/* Operands */
enum {
  HOTPLAN_BATCH_NORM_X,
  HOTPLAN_BATCH_NORM_RUNNING_MEAN,
  HOTPLAN_BATCH_NORM_RUNNING_VAR,
  HOTPLAN_BATCH_NORM_WEIGHT,
  HOTPLAN_BATCH_NORM_BIAS,
  HOTPLAN_BATCH_NORM_OUT
};

/* Sizes. Further spatial dimensions follow the first. channels does not vary within a family. */
enum { HOTPLAN_BATCH_NORM_BATCH, HOTPLAN_BATCH_NORM_CHANNELS, HOTPLAN_BATCH_NORM_SPATIAL };

/* Options */
enum { HOTPLAN_BATCH_NORM_TRAINING };

/* Scalars */
enum { HOTPLAN_BATCH_NORM_EPSILON, HOTPLAN_BATCH_NORM_MOMENTUM };
/* NOLINTEND(modernize-*,performance-enum-size,readability-identifier-naming) */

#endif
