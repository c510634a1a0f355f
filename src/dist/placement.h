/* Where a job runs, and whether it fits there. */
#ifndef SPARSUM_DIST_PLACEMENT_H
#define SPARSUM_DIST_PLACEMENT_H

#include "runtime/context.h"

typedef struct job_needs {
    const char *what;     /* "factorizing ...", the subject of a refusal */
    const char *advice;   /* what would make it smaller */
    double core_seconds;  /* a rough time on one CPU core */
    double bytes[SPACES]; /* what the method takes on the device that it runs on */
    double host_bytes_beside_gpu;
    double streaming_bytes[SPACES]; /* the least on the GPU if it streams, or 0; and then more on the host */
} job_needs;

/* Sets the context's `space` and `streaming`, starting CUDA if it takes the GPU, or refuses a job that cannot
 * fit. The needs are those of one rank, and all ranks take the same space. */
sparsum_status device_choose(sparsum_context *context, const job_needs *job, sparsum_error *error);

/* For work that has no GPU code. */
void device_choose_cpu(sparsum_context *context);

/* The bytes by which a method sizes its blocks: the limit, or else all of the device's memory. Never
 * what happens to be free, as results must repeat. */
double device_budget(const sparsum_context *context);

/* This rank's part of what is free on its GPU now. */
sparsum_status device_free_share(sparsum_context *context, double *bytes, sparsum_error *error);

#endif
