#include "dist/placement.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/portable.h"
#include "base/system.h"
#include "dist/communicator.h"
#include "runtime/gpu.h"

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

static sparsum_status require_limit(const sparsum_context *context, const job_needs *job, double bytes,
                                    sparsum_error *error)
{
    if (!context->memory_limit)
        return SPARSUM_OK;
    return require(job, bytes, (double)context->memory_limit, "under --memory-limit", error);
}

static int32_t ranks_here(const sparsum_context *context)
{
    return context->ranks > 1 ? context->comm->links.local_ranks : 1;
}

static sparsum_status require_host(const sparsum_context *context, const job_needs *job, double bytes,
                                   sparsum_error *error)
{
    return require(job, bytes * ranks_here(context), (double)system_available_memory(), "in memory", error);
}

/* A number says nothing across processes, as each may be shown other cards. All ranks take this step, also
 * those that want no GPU for the job. */
static sparsum_status meet_on_cards(sparsum_context *context, bool wanted, sparsum_error *error)
{
    gpu_card own = {0};
    unsigned char cards[SPARSUM_MAX_PROCESSES][sizeof own.uuid] = {0};
    bool picked = wanted && gpu_pick(context, &own, NULL) == SPARSUM_OK;
    memcpy(cards[context->rank], own.uuid, sizeof own.uuid);
    sparsum_status status = comm_allgather(context, cards, sizeof *cards, error);
    context->gpu_sharers = 0;
    for (int32_t rank = 0; picked && rank < context->ranks; rank++)
        context->gpu_sharers += rank != context->rank && memcmp(cards[rank], own.uuid, sizeof own.uuid) == 0;
    return status;
}

/* The context itself, and then its helpers. */
static sparsum_context *member(sparsum_context *context, int32_t at)
{
    return at ? context->helpers[at - 1] : context;
}

static void count_helpers_on_cards(sparsum_context *context)
{
    for (int32_t at = 0; at <= context->helper_count; at++) {
        sparsum_context *own = member(context, at);
        own->gpu_sharers = 0;
        for (int32_t other = 0; other <= context->helper_count; other++)
            own->gpu_sharers += other != at && member(context, other)->gpu_number == own->gpu_number;
    }
}

sparsum_status device_free_share(sparsum_context *context, double *bytes, sparsum_error *error)
{
    uint64_t available = 0;
    sparsum_status status = gpu_available_memory(context, &available, error);
    *bytes = (double)available / (context->gpu_sharers + 1);
    return status;
}

/* On each GPU that the job may get. The context's own comes last, and so stays the current one. */
static sparsum_status find_available(sparsum_context *context, double *least, sparsum_error *error)
{
    sparsum_status status = SPARSUM_OK;
    *least = context->memory_limit ? (double)context->memory_limit : INFINITY;
    for (int32_t at = context->comm ? 0 : context->helper_count; at >= 0 && status == SPARSUM_OK; at--) {
        double share = 0;
        status = device_free_share(member(context, at), &share, error);
        *least = fmin(*least, share);
    }
    return status;
}

static sparsum_status try_gpu(sparsum_context *context, const job_needs *job, sparsum_error *error)
{
    double least =
        fmin(job->bytes[ON_GPU], job->streaming_bytes[ON_GPU] ? job->streaming_bytes[ON_GPU] : INFINITY);
    double available = 0;
    sparsum_status status = require_limit(context, job, least, error);
    if (status == SPARSUM_OK)
        status = require_host(context, job, job->host_bytes_beside_gpu, error);
    if (status == SPARSUM_OK)
        status = find_available(context, &available, error);
    if (status == SPARSUM_OK)
        status = require(job, least, available, "on the GPU", error);
    bool streaming = job->bytes[ON_GPU] > available;
    if (status == SPARSUM_OK && streaming)
        status =
            require_host(context, job, job->host_bytes_beside_gpu + job->streaming_bytes[ON_HOST], error);
    if (status == SPARSUM_OK) {
        context->space = ON_GPU;
        context->usage.streamed = context->streaming = streaming;
        context->spare_bytes = available - (streaming ? least : job->bytes[ON_GPU]);
    }
    return status;
}

static sparsum_status try_cpu(sparsum_context *context, const job_needs *job, sparsum_error *error)
{
    context->space = ON_HOST;
    context->usage.streamed = context->streaming = false;
    sparsum_status status = require_limit(context, job, job->bytes[ON_HOST], error);
    return status == SPARSUM_OK ? require_host(context, job, job->bytes[ON_HOST], error) : status;
}

static void note_reason(sparsum_context *context, const char *reason)
{
    snprintf(context->device_reason, sizeof context->device_reason, "%.255s", reason);
}

void device_choose_cpu(sparsum_context *context)
{
    context->space = ON_HOST;
    context->usage.streamed = context->streaming = false;
    context->usage.ranks = context->ranks;
    note_reason(context, context->request == REQUEST_CUDA ? "there is no work for a GPU in this" : "");
}

sparsum_status device_choose(sparsum_context *context, const job_needs *job, sparsum_error *error)
{
    device_choose_cpu(context);
    note_reason(context, "");
    bool small = context->request == REQUEST_AUTO && job->core_seconds < GPU_FROM_CORE_SECONDS;
    sparsum_status status = SPARSUM_OK;
    if (context->ranks > 1)
        status = meet_on_cards(context, context->request != REQUEST_CPU && !small, error);
    else if (!context->comm)
        count_helpers_on_cards(context);
    if (status != SPARSUM_OK)
        return status;
    if (context->request == REQUEST_CUDA)
        return try_gpu(context, job, error);
    sparsum_error refusal = {.message = "another rank has no GPU for it"};
    if (small)
        snprintf(refusal.message, sizeof refusal.message, "the job is too small to gain from a GPU");
    else if (context->request == REQUEST_AUTO)
        try_gpu(context, job, &refusal);
    int64_t space = context->space;
    status = comm_allreduce(context, ON_HOST, &space, 1, MIN_INT64, error);
    if (status != SPARSUM_OK || space == ON_GPU)
        return status;
    note_reason(context, context->request == REQUEST_AUTO ? refusal.message : "");
    return try_cpu(context, job, error);
}

double device_budget(const sparsum_context *context)
{
    if (context->memory_limit)
        return (double)context->memory_limit;
    return (double)(context->space == ON_GPU ? context->gpu->card.total_bytes : system_total_memory());
}
