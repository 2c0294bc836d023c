#include "witness.h"

#include <hotplan/ops/attention.h>
#include <hotplan/ops/batch_norm.h>
#include <hotplan/ops/contract.h>
#include <hotplan/ops/copy.h>
#include <hotplan/ops/gemm.h>
#include <hotplan/ops/norm.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

/* Sets of types, a bit for each. */
enum {
  kReal = 1 << HOTPLAN_DTYPE_F32 | 1 << HOTPLAN_DTYPE_F16 | 1 << HOTPLAN_DTYPE_BF16,
  kWide = kReal | 1 << HOTPLAN_DTYPE_F64,
  kMask = kReal | 1 << HOTPLAN_DTYPE_BOOL,
  kIndex = 1 << HOTPLAN_DTYPE_I32,
  kSlots = 8
};

/* An op as release 1.0 had it. A slot that is left out here takes no type, or no value but 0. */
struct Vocabulary {
  uint32_t types[kSlots];
  int64_t largest_options[kSlots];
  uint32_t scalar_count;
};

static const struct Vocabulary kOps[] = {
    [HOTPLAN_OP_GEMM] = {{kWide, kWide, kWide, kWide, kWide}, {HOTPLAN_ACTIVATION_SILU, 1}, 2},
    [HOTPLAN_OP_ATTENTION] = {{kReal, kReal, kReal, kMask, kIndex, kReal},
                              {HOTPLAN_CAUSAL_BOTTOM_RIGHT, INT64_MAX},
                              1},
    [HOTPLAN_OP_LAYER_NORM] = {{kReal, kReal, kReal, kReal, kReal, kReal}, {0}, 1},
    [HOTPLAN_OP_RMS_NORM] = {{kReal, kReal, kReal, kReal, kReal}, {0}, 1},
    [HOTPLAN_OP_BATCH_NORM] = {{kReal, kReal, kReal, kReal, kReal, kReal}, {1}, 2},
    [HOTPLAN_OP_COPY] = {{kWide, kWide}, {0}, 1},
    [HOTPLAN_OP_CONTRACT] = {{kWide, kWide, kWide, kWide}, {INT64_MAX, INT64_MAX, INT64_MAX, 1}, 2},
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char novelty[128];
static atomic_int runs;

static void note(const hotplan_problem* problem, const char* what, uint32_t slot, int64_t value) {
  pthread_mutex_lock(&mutex);
  (void)snprintf(novelty, sizeof novelty, "op %d: %s %u is %lld", problem->op, what, slot,
                 (long long)value);
  pthread_mutex_unlock(&mutex);
}

void witness_problem(const hotplan_problem* problem) {
  if (problem->op < HOTPLAN_OP_GEMM || problem->op > HOTPLAN_OP_CONTRACT) {
    note(problem, "the op in slot", 0, problem->op);
    return;
  }
  const struct Vocabulary* known = &kOps[problem->op];
  for (uint32_t slot = 0; slot < problem->operand_count; ++slot) {
    const int32_t dtype = problem->operands[slot].dtype;
    const uint32_t types = slot < kSlots ? known->types[slot] : 0;
    if (dtype != HOTPLAN_DTYPE_NONE && (dtype > HOTPLAN_DTYPE_BOOL || !(types >> dtype & 1))) {
      note(problem, "the type of operand", slot, dtype);
    }
  }
  for (uint32_t slot = 0; slot < problem->option_count; ++slot) {
    const int64_t value = problem->options[slot];
    if (value < 0 || value > (slot < kSlots ? known->largest_options[slot] : 0)) {
      note(problem, "option", slot, value);
    }
  }
  /* A later scalar that is a constant may be at its default, where it changes nothing. */
  for (uint32_t slot = known->scalar_count; slot < problem->scalar_count; ++slot) {
    if ((problem->constant_slots & HOTPLAN_SLOT(slot)) == 0) {
      note(problem, "the runtime flag of scalar", slot, 1);
    }
  }
}

void witness_run(const hotplan_problem* problem) {
  witness_problem(problem);
  ++runs;
}

const char* witness_novelty(void) { return novelty; }
int witness_runs(void) { return runs; }
void witness_forget(void) { novelty[0] = '\0'; }
