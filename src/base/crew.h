/* Several GPUs in one process: a team of threads, each with a context of its own. */
#ifndef SPARSUM_BASE_CREW_H
#define SPARSUM_BASE_CREW_H

#include "base/context.h"

typedef sparsum_status crew_job(sparsum_context *member, void *data, sparsum_error *error);

/* Runs the job once for each rank, and returns when all have. Rank 0 is the context itself, on the calling
 * thread; its helpers take its choice of device. Without helpers, it just calls the job. */
sparsum_status crew_run(sparsum_context *context, crew_job *job, void *data, sparsum_error *error);

/* How many ranks a job of crew_run has. */
static inline int32_t crew_ranks(const sparsum_context *context)
{
    return context->ranks + (context->team ? 0 : context->helper_count);
}

#endif
