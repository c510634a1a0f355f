#include "dist/placement.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/system.h"
#include "dist/communicator.h"
#include "dist/thread_ranks.h"
#include "runtime/gpu.h"
#include "runtime/limits.h"

/* Starting CUDA and filling the card take about half a second, which is what a few cores need for
 * this much. The number of threads must not count: it would change the device, and so the bytes. */
static const double GPU_FROM_CORE_SECONDS = 3;

/* Asking the system what is available would take longer than such a job. */
static const double UNCHECKED_BYTES = 4 << 20;

typedef struct memory_need {
    double bytes[SPACES];
} memory_need;

static memory_need plan(const sparsum_context *context, const job_needs *job, const gpu_card *card,
                        bool streaming)
{
    gpu_runtime unstarted = {.card = card ? *card : (gpu_card){.name = ""}};
    sparsum_context dry = *context;
    context_renew(&dry)->error->status = SPARSUM_CANCELLED;
    dry.planning = true;
    dry.gpu = &unstarted;
    dry.space = card ? ON_GPU : ON_HOST;
    dry.streaming = streaming;
    dry.spare_bytes = 0;
    dry.ranks = job_ranks(context);
    dry.held[ON_HOST] = dry.held[ON_GPU] = dry.peak[ON_HOST] = dry.peak[ON_GPU] = 0;
    job->plan(&dry, job->data);
    return (memory_need){{ceil(dry.peak[ON_HOST]), ceil(dry.peak[ON_GPU])}};
}

static sparsum_status require(sparsum_context *context, const job_needs *job, double needed, double available,
                              const char *where)
{
    if (needed <= available)
        return context_status(context);
    return fail(context->error, SPARSUM_NO_MEMORY, "%s needs %s, and %s are available %s; %s", job->what,
                phrase_bytes(needed).text, phrase_bytes(available).text, where,
                context->advice ? context->advice : job->advice);
}

static double limit_of(const sparsum_context *context)
{
    return context->memory_limit ? (double)context->memory_limit : INFINITY;
}

static sparsum_status require_host(sparsum_context *context, const job_needs *job, memory_need need)
{
    int32_t ranks_here = context->ranks > 1 ? context->comm->links.local_ranks : 1;
    if (need.bytes[ON_HOST] * ranks_here < UNCHECKED_BYTES)
        return context_status(context);
    return require(context, job, need.bytes[ON_HOST] * ranks_here, (double)system_available_memory(),
                   "in memory");
}

/* A number says nothing across processes, as each may be shown other cards. All ranks take this step, also
 * those that want no GPU for the job. */
static sparsum_status meet_on_cards(sparsum_context *context, bool wanted)
{
    gpu_card own = {0};
    unsigned char cards[SPARSUM_MAX_PROCESSES][sizeof own.uuid] = {0};
    bool picked = wanted && gpu_pick(context, &own) == SPARSUM_OK;
    error_clear(context->error);
    memcpy(cards[context->rank], own.uuid, sizeof own.uuid);
    sparsum_status status = comm_allgather(context, cards, sizeof *cards);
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

double device_free_share(sparsum_context *context)
{
    return (double)gpu_available_memory(context) / (context->gpu_sharers + 1);
}

/* On each GPU that the job may get. The context's own comes last, and so stays the current one. */
static double find_available(sparsum_context *context)
{
    double least = limit_of(context);
    for (int32_t at = context->comm ? 0 : context->helper_count; at >= 0 && context_ok(context); at--) {
        sparsum_context *own = at ? context_renew(member(context, at)) : context;
        least = fmin(least, device_free_share(own));
        error_pass_on(context->error, own->error, NULL, 0);
    }
    return least;
}

static sparsum_status try_gpu(sparsum_context *context, const job_needs *job)
{
    gpu_card card = context->gpu ? context->gpu->card : (gpu_card){0};
    if (!context->gpu && gpu_pick(context, &card))
        return context_status(context);
    memory_need whole = plan(context, job, &card, false);
    memory_need least = job->can_stream ? plan(context, job, &card, true) : whole;
    least = least.bytes[ON_GPU] < whole.bytes[ON_GPU] ? least : whole;
    require(context, job, least.bytes[ON_GPU], limit_of(context), "under " OPT(memory_limit));
    require_host(context, job, whole);
    double available = find_available(context);
    bool streaming = whole.bytes[ON_GPU] > available;
    if (require(context, job, least.bytes[ON_GPU], available, "on the GPU") ||
        (streaming && require_host(context, job, least)))
        return context_status(context);
    context->space = ON_GPU;
    context->usage.streamed = context->streaming = streaming;
    context->spare_bytes = available - (streaming ? least : whole).bytes[ON_GPU];
    return SPARSUM_OK;
}

static sparsum_status try_cpu(sparsum_context *context, const job_needs *job)
{
    context->space = ON_HOST;
    context->usage.streamed = context->streaming = false;
    memory_need need = plan(context, job, NULL, false);
    require(context, job, need.bytes[ON_HOST], limit_of(context), "under " OPT(memory_limit));
    return require_host(context, job, need);
}

static void note_reason(sparsum_context *context, const char *reason)
{
    snprintf(context->device_reason, sizeof context->device_reason, "%.255s", reason);
}

void device_report_since(sparsum_context *context, job_counts before)
{
    if (context->space == ON_GPU || !context_ok(context))
        return;
    if (context->jobs.on_gpu > before.on_gpu) {
        context->space = ON_GPU;
        note_reason(context, "the smaller steps ran on the CPU");
    } else if (context->jobs.refused > before.refused) {
        note_reason(context, context->gpu_refusal);
    }
}

device_hold device_hold_begin(sparsum_context *context)
{
    device_hold hold = {context->request, context->streaming, ""};
    memcpy(hold.reason, context->device_reason, sizeof hold.reason);
    context->request = context->space == ON_GPU ? REQUEST_CUDA : REQUEST_CPU;
    return hold;
}

void device_hold_end(sparsum_context *context, const device_hold *hold)
{
    context->request = hold->request;
    context->usage.streamed = context->streaming = hold->streaming;
    note_reason(context, hold->reason);
}

void device_choose_cpu(sparsum_context *context)
{
    context->space = ON_HOST;
    context->usage.streamed = context->streaming = false;
    context->usage.ranks = context->ranks;
    note_reason(context, context->request == REQUEST_CUDA ? "there is no work for a GPU in this" : "");
}

static sparsum_status choose(sparsum_context *context, const job_needs *job, bool small)
{
    device_choose_cpu(context);
    note_reason(context, "");
    if (context->ranks > 1 && context_ok(context))
        meet_on_cards(context, context->request != REQUEST_CPU && !small);
    else if (!context->comm)
        count_helpers_on_cards(context);
    if (!context_ok(context))
        return context_status(context);
    if (context->request == REQUEST_CUDA)
        return try_gpu(context, job);
    if (context->request == REQUEST_AUTO)
        note_reason(context, small                   ? "the job is too small to gain from a GPU"
                             : try_gpu(context, job) ? context->error->message
                                                     : "another rank has no GPU for it");
    error_clear(context->error);
    int64_t space = context->space;
    if (comm_allreduce(context, ON_HOST, &space, 1, MIN_INT64) == SPARSUM_OK && space == ON_HOST)
        return try_cpu(context, job);
    note_reason(context, "");
    return context_status(context);
}

sparsum_status device_choose(sparsum_context *context, const job_needs *job)
{
    bool small = context->request == REQUEST_AUTO && job->core_seconds < GPU_FROM_CORE_SECONDS;
    choose(context, job, small);
    if (context->space == ON_GPU) {
        context->jobs.on_gpu++;
    } else if (context->request == REQUEST_AUTO && !small) {
        context->jobs.refused++;
        memcpy(context->gpu_refusal, context->device_reason, sizeof context->gpu_refusal);
    }
    return context_status(context);
}

bool device_is_open(const sparsum_context *context)
{
    return context->request == REQUEST_CUDA || context->gpu ||
           __atomic_load_n(&context->has_open_card, __ATOMIC_RELAXED);
}

memory_space device_at_hand(sparsum_context *context, int64_t elements, double bytes)
{
    if (!device_is_open(context) || context->request == REQUEST_CPU || !context_ok(context) ||
        context->memory_limit || context->ranks > 1 || elements < runtime_limits().large_step)
        return ON_HOST;
    bool fits = 2 * bytes <= device_free_share(context);
    error_clear(context->error); /* device_choose will say it */
    return fits ? ON_GPU : ON_HOST;
}

static void open_card(void *data)
{
    device_start *start = data;
    bool is_open = gpu_start(&start->context) == SPARSUM_OK;
    gpu_stop(&start->context);
    __atomic_store_n(&start->owner->has_open_card, is_open, __ATOMIC_RELAXED);
}

void device_start_aside(sparsum_context *context, device_start *start)
{
    if (context->request == REQUEST_CPU || context->gpu || context->comm)
        return;
    start->owner = context;
    context_beside(context, 1, &start->context);
    background_start(&start->thread, true, open_card, start);
}

void device_await_start(sparsum_context *context, device_start *start)
{
    if (!start->thread.running)
        return;
    phase before = context_enter(context, PHASE_START);
    background_wait(&start->thread);
    context_enter(context, before);
}

double device_budget(const sparsum_context *context)
{
    if (context->memory_limit)
        return (double)context->memory_limit;
    return (double)(context->space == ON_GPU ? context->gpu->card.total_bytes : system_total_memory());
}
