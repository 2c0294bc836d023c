/* A provider in plain C: rms_norm on the CPU, for f32 rows that are contiguous. */
#include <hotplan/ops/norm.h>
#include <hotplan/provider.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char kCandidate[] = "rows";

static int has(const hotplan_problem* problem, uint32_t slot) {
  return slot < problem->operand_count && problem->operands[slot].dtype != HOTPLAN_DTYPE_NONE;
}

/* Why run_plan cannot solve a problem, or null if it can. */
static const char* refusal_of(const hotplan_problem* problem) {
  for (uint32_t slot = 0; slot < problem->operand_count; ++slot) {
    if (!has(problem, slot)) continue;
    const hotplan_layout* layout = &problem->operands[slot];
    const int last = layout->rank - 1;
    if (layout->rank > 2) return "the rows are not evenly spaced";
    if (layout->sizes[last] > 1 && layout->strides[last] != 1) return "a row is not contiguous";
  }
  return NULL;
}

/* Neither an instance nor a plan has any state here, so both stay null. */
static hotplan_status open_instance(hotplan_open_args* args, hotplan_message* message) {
  (void)message;
  args->instance = NULL;
  args->version = "1.0";
  return HOTPLAN_OK;
}

static void release(void* instance_or_plan) { (void)instance_or_plan; }

static hotplan_status offer_candidates(void* instance, const hotplan_offer_args* args,
                                       hotplan_message* message) {
  (void)instance;
  (void)message;
  const char* refusal = refusal_of(args->problem);
  if (refusal != NULL) {
    args->decline(args->sink, kCandidate, refusal);
    return HOTPLAN_OK;
  }
  const hotplan_candidate candidate = {
      .struct_size = HOTPLAN_STRUCT_SIZE(hotplan_candidate, data_size),
      .name = kCandidate,
      .grade = HOTPLAN_GRADE_PREFERRED,
      .reach = HOTPLAN_REACH_FAMILY,
  };
  args->add(args->sink, &candidate);
  return HOTPLAN_OK;
}

static hotplan_status build_plan(void* instance, hotplan_build_args* args,
                                 hotplan_message* message) {
  (void)instance;
  /* The name may come from a plan file, without an offer before it. */
  const char* refusal =
      strcmp(args->name, kCandidate) == 0 ? refusal_of(args->problem) : "no such candidate";
  if (refusal != NULL) {
    (void)snprintf(message->text, sizeof message->text, "%s", refusal);
    return HOTPLAN_DECLINED;
  }
  args->plan = NULL;
  args->workspace_bytes = 0;
  return HOTPLAN_OK;
}

static int32_t plan_accepts(const void* plan, const hotplan_problem* problem) {
  (void)plan;
  return refusal_of(problem) == NULL;
}

static float* row_of(const hotplan_run_args* args, uint32_t slot, int64_t row) {
  return (float*)args->buffers[slot] + row * args->problem->operands[slot].strides[0];
}

static hotplan_status run_plan(const void* plan, const hotplan_run_args* args,
                               hotplan_message* message) {
  (void)plan;
  (void)message;
  const hotplan_problem* problem = args->problem;
  const int64_t width = problem->sizes[HOTPLAN_NORM_WIDTH];
  const double epsilon = args->scalars[HOTPLAN_NORM_EPSILON];
  const float* weight =
      has(problem, HOTPLAN_NORM_WEIGHT) ? args->buffers[HOTPLAN_NORM_WEIGHT] : NULL;
  for (int64_t row = 0; row < problem->sizes[HOTPLAN_NORM_ROWS]; ++row) {
    const float* x = row_of(args, HOTPLAN_NORM_X, row);
    float* out = row_of(args, HOTPLAN_NORM_OUT, row); /* may be x */
    double squares = 0;
    for (int64_t i = 0; i < width; ++i) squares += (double)x[i] * x[i];
    const double scale = 1 / sqrt(squares / (double)width + epsilon);
    for (int64_t i = 0; i < width; ++i) out[i] = (float)(x[i] * scale * (weight ? weight[i] : 1));
  }
  return HOTPLAN_OK;
}

/* hotplan offers no problem that has what is left out: a residual, sum_out, or another type. */
static const hotplan_op_support kRmsNorm = {
    .struct_size = HOTPLAN_STRUCT_SIZE(hotplan_op_support, option_values),
    .op = HOTPLAN_OP_RMS_NORM,
    .operand_slots = HOTPLAN_SLOT(HOTPLAN_NORM_X) | HOTPLAN_SLOT(HOTPLAN_NORM_WEIGHT) |
                     HOTPLAN_SLOT(HOTPLAN_NORM_OUT),
    .scalar_slots = HOTPLAN_SLOT(HOTPLAN_NORM_EPSILON),
    .operand_types = {[HOTPLAN_NORM_X] = HOTPLAN_TYPE(HOTPLAN_DTYPE_F32),
                      [HOTPLAN_NORM_WEIGHT] = HOTPLAN_TYPE(HOTPLAN_DTYPE_F32),
                      [HOTPLAN_NORM_OUT] = HOTPLAN_TYPE(HOTPLAN_DTYPE_F32)},
};
static const hotplan_op_support* const kOps[] = {&kRmsNorm};

static const hotplan_provider kProvider = {
    .struct_size = HOTPLAN_STRUCT_SIZE(hotplan_provider, reserved),
    .abi_version = HOTPLAN_ABI_STATED_TYPES,
    .op_count = sizeof kOps / sizeof kOps[0],
    .name = "example",
    .device_kind = "cpu",
    .ops = kOps,
    .open = open_instance,
    .close = release,
    .offer = offer_candidates,
    .build = build_plan,
    .accepts = plan_accepts,
    .run = run_plan,
    .destroy = release,
};

const hotplan_provider* hotplan_provider_entry(uint32_t host_abi_version,
                                               hotplan_message* message) {
  /* An earlier hotplan would not read the types, and would offer all of them. */
  if (host_abi_version >= HOTPLAN_ABI_STATED_TYPES) return &kProvider;
  (void)snprintf(message->text, sizeof message->text, "it needs provider ABI version 3");
  return NULL;
}
