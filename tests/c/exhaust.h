/* Fails each allocation of a call in turn. The call must say that memory ran out, or give its usual result;
 * nothing may leak, and the context must serve the next call. */
#pragma once

#include "check.h"

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        sparsum_status tried = (call);                                                                       \
        if (tried != SPARSUM_OK)                                                                             \
            return tried;                                                                                    \
    } while (0)

/* What an attempt makes. Its result, or else its model, is then written. */
typedef struct attempt {
    sparsum_context *context;
    int variant;
    sparsum_table *table, *parts[2];
    sparsum_model *model;
    sparsum_groups *groups;
    sparsum_result *result;
    bool saves; /* the attempt itself writes `output`, and may fail after that */
} attempt;

typedef sparsum_status scenario(attempt *run);

extern const char *only_scenario; /* the scenario that the command line names, or NULL */
extern int64_t allocation_step;   /* from one failed allocation to the next */
extern int64_t gpu_refusals, pinning_refusals;
extern char output[sizeof "/tmp/sparsum-output-XXXXXX"]; /* a template for mkstemp */

/* Whether the scenario succeeds when no allocation is made to fail. */
bool succeeds(sparsum_context *context, scenario *steps, int variant);

void fail_in_turn(sparsum_context *context, scenario *steps, int variant);

void exhaust(sparsum_context *context, const char *name, scenario *steps, int variants);
#define EXHAUST(context, steps, variants) exhaust(context, #steps, steps, variants)
