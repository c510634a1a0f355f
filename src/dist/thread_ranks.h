/* Several GPUs in one process: a thread for each rank, with a context of its own. */
#pragma once

#include "runtime/context.h"

typedef sparsum_status rank_job(sparsum_context *member, void *data);

/* Runs the job once for each rank, and returns when all have. Rank 0 is the context itself, on the calling
 * thread; its helpers take its choice of device. Without helpers, it just calls the job. */
sparsum_status run_on_ranks(sparsum_context *context, rank_job *job, void *data);

/* How many ranks a job of run_on_ranks has. */
static inline int32_t job_ranks(const sparsum_context *context)
{
    return context->ranks + (context->comm ? 0 : context->helper_count);
}
