/* The slots of varlen_attention: attention for sequences of any lengths, whose queries lie one
 * after another, over keys that are packed likewise or lie in pages. Each sequence is like a batch
 * entry of attention, whose options and first two scalars these are.
 *
 * A provider sees q as [tokens, heads, d_qk], out as [tokens, heads, d_v], lse as [tokens, heads],
 * sinks as [heads], q_starts and kv_starts as [sequences + 1] and kv_lengths as [sequences]. Index
 * tensors are i32. q and out share a type: f32, f16 or bf16. k and v share that type or f8_e4m3,
 * and stand for k * k_scale and v * v_scale. Keys past a length may hold NaN.
 *
 * Indices may be anything. A start in q_starts counts as the largest one so far, clamped to
 * 0..tokens, and sequence i has the rows from start i up to start i + 1. The rows of no sequence
 * get zeros, and an lse of -infinity.
 *
 * Without page_table, the keys are packed: k is [kv_tokens, kv_heads, d_qk], and v the same with
 * d_v. Sequence i has the rows from kv_starts[i] up to kv_starts[i + 1], both clamped to
 * 0..kv_tokens, or without kv_starts those of its queries; and of those at most kv_lengths[i].
 *
 * With page_table, [sequences, most_pages], come kv_lengths and no kv_starts: k is [pages,
 * page_size, kv_heads, d_qk], and v the same with d_v. A length is clamped to the table's room. Key
 * j is slot j % page_size of page page_table[i, j / page_size], and is hidden if there is no such
 * page. The sizes of the form that a problem does not have are 1. */
#ifndef HOTPLAN_OPS_VARLEN_ATTENTION_H
#define HOTPLAN_OPS_VARLEN_ATTENTION_H

#include <hotplan/ops/attention.h>

/* NOLINTBEGIN(modernize-*,performance-enum-size,readability-identifier-naming): this is C. */
enum { HOTPLAN_OP_VARLEN_ATTENTION = 8 };

/* Operands */
enum {
  HOTPLAN_VARLEN_Q,
  HOTPLAN_VARLEN_Q_STARTS,
  HOTPLAN_VARLEN_KV_STARTS,
  HOTPLAN_VARLEN_KV_LENGTHS,
  HOTPLAN_VARLEN_PAGE_TABLE,
  HOTPLAN_VARLEN_K,
  HOTPLAN_VARLEN_V,
  HOTPLAN_VARLEN_SINKS,
  HOTPLAN_VARLEN_OUT,
  HOTPLAN_VARLEN_LSE
};
/* Sizes. The heads, their sizes and page_size do not vary within a family. */
enum {
  HOTPLAN_VARLEN_SEQUENCES,
  HOTPLAN_VARLEN_TOKENS,
  HOTPLAN_VARLEN_HEADS,
  HOTPLAN_VARLEN_KV_HEADS,
  HOTPLAN_VARLEN_D_QK,
  HOTPLAN_VARLEN_D_V,
  HOTPLAN_VARLEN_KV_TOKENS,
  HOTPLAN_VARLEN_PAGES,
  HOTPLAN_VARLEN_PAGE_SIZE,
  HOTPLAN_VARLEN_MOST_PAGES
};
/* Scalars, after HOTPLAN_ATTENTION_SCALE and HOTPLAN_ATTENTION_SOFTCAP */
enum { HOTPLAN_VARLEN_K_SCALE = 2, HOTPLAN_VARLEN_V_SCALE };
/* NOLINTEND(modernize-*,performance-enum-size,readability-identifier-naming) */

#endif
