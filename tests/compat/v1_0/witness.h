/* What the providers of release 1.0 share: they note here what they are shown, for the test to
 * read. */
#ifndef HOTPLAN_TESTS_WITNESS_H
#define HOTPLAN_TESTS_WITNESS_H

#include <hotplan/provider.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Notes anything in the problem that release 1.0 did not have. */
void witness_problem(const hotplan_problem* problem);
void witness_run(const hotplan_problem* problem);

/* The last such thing, or an empty text. */
const char* witness_novelty(void);
int witness_runs(void);
void witness_forget(void);

#ifdef __cplusplus
}
#endif

#endif
