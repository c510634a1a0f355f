#include "device/choose.h"

#include <stdio.h>

#include "base/error.h"
#include "base/system.h"
#include "device/gpu.h"

/* Starting CUDA and filling the card take about half a second, which is what a few cores need for
 * this much. The number of threads must not count: it would change the device, and so the bytes. */
static const double GPU_FROM_CORE_SECONDS = 3;

static sparsum_status require(const job_needs *job, double needed, double available, const char *where,
                              sparsum_error *error)
{
    if (needed <= available)
        return SPARSUM_OK;
    return fail(error, SPARSUM_NO_MEMORY, "%s needs %s, and %s are available %s; %s", job->what,
                phrase_bytes(needed).text, phrase_bytes(available).text, where, job->advice);
}

static sparsum_status require_limit(const sparsum_context *context, const job_needs *job, memory_space space,
                                    sparsum_error *error)
{
    if (!context->memory_limit)
        return SPARSUM_OK;
    return require(job, job->bytes[space], (double)context->memory_limit, "under --memory-limit", error);
}

static sparsum_status require_host(const job_needs *job, double bytes, sparsum_error *error)
{
    return require(job, bytes, (double)system_available_memory(), "in memory", error);
}

static sparsum_status try_gpu(sparsum_context *context, const job_needs *job, sparsum_error *error)
{
    uint64_t available = 0;
    sparsum_status status = require_limit(context, job, ON_GPU, error);
    if (status == SPARSUM_OK)
        status = require_host(job, job->host_bytes_beside_gpu, error);
    if (status == SPARSUM_OK)
        status = gpu_available_memory(context, &available, error);
    if (status == SPARSUM_OK)
        status = require(job, job->bytes[ON_GPU], (double)available, "on the GPU", error);
    if (status == SPARSUM_OK)
        context->space = ON_GPU;
    return status;
}

static sparsum_status try_cpu(const sparsum_context *context, const job_needs *job, sparsum_error *error)
{
    sparsum_status status = require_limit(context, job, ON_HOST, error);
    return status == SPARSUM_OK ? require_host(job, job->bytes[ON_HOST], error) : status;
}

static void note_reason(sparsum_context *context, const char *reason)
{
    snprintf(context->device_reason, sizeof context->device_reason, "%.255s", reason);
}

void device_choose_cpu(sparsum_context *context)
{
    context->space = ON_HOST;
    note_reason(context, context->request == REQUEST_CUDA ? "there is no work for a GPU in this" : "");
}

sparsum_status device_choose(sparsum_context *context, const job_needs *job, sparsum_error *error)
{
    context->space = ON_HOST;
    note_reason(context, "");
    if (context->request == REQUEST_CUDA)
        return try_gpu(context, job, error);
    if (context->request == REQUEST_AUTO && job->core_seconds < GPU_FROM_CORE_SECONDS) {
        note_reason(context, "the job is too small to gain from a GPU");
    } else if (context->request == REQUEST_AUTO) {
        sparsum_error refusal;
        if (try_gpu(context, job, &refusal) == SPARSUM_OK)
            return SPARSUM_OK;
        note_reason(context, refusal.message);
    }
    return try_cpu(context, job, error);
}

double device_budget(const sparsum_context *context)
{
    if (context->memory_limit)
        return (double)context->memory_limit;
    return (double)(context->space == ON_GPU ? context->gpu->card.total_bytes : system_total_memory());
}
