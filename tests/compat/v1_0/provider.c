/* A provider in C, written against release 1.0. It takes every problem of that release and computes
 * nothing. It states ABI version STATED_VERSION. */
#include <hotplan/ops/attention.h>
#include <hotplan/ops/batch_norm.h>
#include <hotplan/ops/contract.h>
#include <hotplan/ops/copy.h>
#include <hotplan/ops/gemm.h>
#include <hotplan/ops/norm.h>
#include <hotplan/provider.h>

#include <stdio.h>
#include <string.h>

#include "witness.h"

static const char kData[] = "the candidate's data";
static const char kSaved[] = "the serialized plan";

static hotplan_status open_instance(hotplan_open_args* args, hotplan_message* message) {
  (void)message;
  args->instance = NULL;
  args->version = "1";
  return HOTPLAN_OK;
}

static void release(void* object) { (void)object; }

static hotplan_status offer(void* instance, const hotplan_offer_args* args,
                            hotplan_message* message) {
  (void)instance;
  (void)message;
  witness_problem(args->problem);
  const hotplan_candidate candidate = {HOTPLAN_STRUCT_SIZE(hotplan_candidate, estimate),
                                       "all",
                                       HOTPLAN_GRADE_PREFERRED,
                                       HOTPLAN_REACH_BUCKET,
                                       kData,
                                       sizeof kData,
                                       0};
  args->add(args->sink, &candidate);
  args->decline(args->sink, "none", "it takes nothing");
  return HOTPLAN_OK;
}

static int equals(const void* bytes, size_t size, const char* text) {
  return size == strlen(text) + 1 && memcmp(bytes, text, size) == 0;
}

static hotplan_status build(void* instance, hotplan_build_args* args, hotplan_message* message) {
  (void)instance;
  witness_problem(args->problem);
  if (!equals(args->data, args->data_size, kData) ||
      (args->saved != NULL && !equals(args->saved, args->saved_size, kSaved))) {
    (void)snprintf(message->text, sizeof message->text, "its own bytes came back changed");
    return HOTPLAN_FAILED;
  }
  args->plan = NULL;
  args->workspace_bytes = 0;
  return HOTPLAN_OK;
}

static int32_t accepts(const void* plan, const hotplan_problem* problem) {
  (void)plan;
  witness_problem(problem);
  return 1;
}

static hotplan_status run(const void* plan, const hotplan_run_args* args,
                          hotplan_message* message) {
  (void)plan;
  (void)message;
  witness_run(args->problem);
  return HOTPLAN_OK;
}

static hotplan_status serialize(const void* plan, const hotplan_serialize_args* args,
                                hotplan_message* message) {
  (void)plan;
  (void)message;
  args->write(args->sink, kSaved, sizeof kSaved);
  return HOTPLAN_OK;
}

/* The op, and its counts of operands, options and scalars. */
#define SUPPORT(op, operands, options, scalars)                                          \
  &(const hotplan_op_support){HOTPLAN_STRUCT_SIZE(hotplan_op_support, scalar_slots), op, \
                              HOTPLAN_SLOT(operands) - 1, HOTPLAN_SLOT(options) - 1,     \
                              HOTPLAN_SLOT(scalars) - 1}

static const hotplan_op_support* const kOps[] = {
    SUPPORT(HOTPLAN_OP_GEMM, 5, 2, 2),       SUPPORT(HOTPLAN_OP_ATTENTION, 6, 2, 1),
    SUPPORT(HOTPLAN_OP_LAYER_NORM, 6, 0, 1), SUPPORT(HOTPLAN_OP_RMS_NORM, 5, 0, 1),
    SUPPORT(HOTPLAN_OP_BATCH_NORM, 6, 1, 2), SUPPORT(HOTPLAN_OP_COPY, 2, 0, 1),
    SUPPORT(HOTPLAN_OP_CONTRACT, 4, 4, 2)};

static const hotplan_provider kProvider = {HOTPLAN_STRUCT_SIZE(hotplan_provider, reserved),
                                           STATED_VERSION,
                                           sizeof kOps / sizeof kOps[0],
                                           "released",
                                           "cpu",
                                           kOps,
                                           open_instance,
                                           release,
                                           offer,
                                           build,
                                           accepts,
                                           run,
                                           release,
                                           serialize,
                                           NULL};

const hotplan_provider* hotplan_provider_entry(uint32_t host_abi_version,
                                               hotplan_message* message) {
  (void)message;
  return host_abi_version >= HOTPLAN_ABI_RUNTIME_SCALARS ? &kProvider : NULL;
}
