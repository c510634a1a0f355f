#include "runtime/context.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/portable.h"
#include "base/system.h"
#include "base/text.h"
#include "dist/communicator.h"
#include "dist/processors.h"
#include "runtime/device_cache.h"
#include "runtime/gpu.h"
#include "runtime/options.h"
#include "runtime/threads/pool.h"

enum { BLOCK_ENTRIES = 1 << 30 };

static const sparsum_context_options DEFAULTS = {.size = sizeof DEFAULTS, .device = "auto"};

const char *sparsum_version(void)
{
    return SPARSUM_VERSION;
}

void sparsum_context_options_init(sparsum_context_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

typedef struct gpu_list {
    int32_t count;
    int numbers[MOST_GPUS];
} gpu_list;

static sparsum_status parse_device(const char *device, device_request *request, gpu_list *gpus,
                                   sparsum_error *error)
{
    *request = !device || strcmp(device, "auto") == 0 ? REQUEST_AUTO
               : strcmp(device, "cpu") == 0           ? REQUEST_CPU
                                                      : REQUEST_CUDA;
    if (*request != REQUEST_CUDA || strcmp(device, "cuda") == 0)
        return SPARSUM_OK;
    bool fine = strncmp(device, "cuda:", 5) == 0;
    for (const char *at = fine ? device + 4 : ""; fine && *at; at += strcspn(at, ",")) {
        at++;
        int64_t number = text_to_count((sparsum_text){at, strcspn(at, ",")});
        fine = number >= 0 && number <= INT32_MAX && gpus->count < MOST_GPUS;
        if (fine)
            gpus->numbers[gpus->count++] = (int)number;
    }
    return fine ? SPARSUM_OK
                : fail(error, SPARSUM_BAD_ARGUMENT,
                       "the device must be auto, cpu, cuda, cuda:N, or up to %d GPUs as in cuda:0,1, not %s",
                       MOST_GPUS, phrase_quoted(text_of(device)).text);
}

static int64_t count_from_environment(const char *name)
{
    const char *value = getenv(name);
    return value ? text_to_count(text_of(value)) : 0;
}

/* They start as copies of a context that holds nothing yet. */
static sparsum_status add_helpers(sparsum_context *context, const gpu_list *gpus, sparsum_error *error)
{
    const sparsum_context blank = *context;
    sparsum_status status = memory_reserve(&context->helpers, gpus->count, sizeof(sparsum_context *), error);
    size_t used = 0;
    for (int32_t at = 0; at < gpus->count && used < sizeof context->gpus_label; at++)
        used += (size_t)snprintf(context->gpus_label + used, sizeof context->gpus_label - used, "%s%d",
                                 at ? "," : "cuda:", gpus->numbers[at]);
    for (int32_t at = 1; at < gpus->count && status == SPARSUM_OK; at++) {
        sparsum_context *helper = memory_new(1, sizeof *helper, error);
        if (!helper)
            return SPARSUM_NO_MEMORY;
        context->helpers[context->helper_count++] = helper;
        *helper = blank;
        helper->is_helper = true;
        helper->on_progress = NULL;
        helper->gpu_number = gpus->numbers[at];
        phase before = context_enter(context, PHASE_START);
        status = helper->request == REQUEST_CUDA ? gpu_start(helper, error) : SPARSUM_OK;
        context_enter(context, before);
    }
    return status;
}

static sparsum_status open_devices(sparsum_context *context, const char *device, sparsum_error *error)
{
    gpu_list gpus = {0};
    sparsum_status status = parse_device(device, &context->request, &gpus, error);
    int32_t local_rank = context->comm ? context->comm->links.local_rank : 0;
    context->any_gpu = gpus.count == 0;
    context->gpu_number = gpus.count ? gpus.numbers[local_rank % gpus.count] : local_rank;
    if (context->request == REQUEST_CPU)
        gpus.count = (int32_t)smaller(count_from_environment("SPARSUM_CPU_RANKS"), MOST_GPUS);
    if (status == SPARSUM_OK && gpus.count > 1 && !context->comm)
        status = add_helpers(context, &gpus, error);
    return status == SPARSUM_OK && context->request == REQUEST_CUDA ? gpu_start(context, error) : status;
}

/* The ranks exchange rows whose padding follows the instruction set. */
static sparsum_status choose_common_isa(sparsum_context *context, sparsum_error *error)
{
    sparsum_status status = isa_choose(&context->isa, error);
    int64_t narrowest = context->isa;
    if (status == SPARSUM_OK)
        status = comm_allreduce(context, ON_HOST, &narrowest, 1, MIN_INT64, error);
    context->isa = (instruction_set)narrowest;
    return status;
}

static sparsum_status configure(sparsum_context *context, const sparsum_context_options *given,
                                sparsum_error *error)
{
    sparsum_context_options options = DEFAULTS;
    sparsum_status status = options_merge(&options, sizeof options, given, error);
    if (status != SPARSUM_OK)
        return status;
    if (options.threads < 0 || options.threads > MOST_THREADS)
        return fail(error, SPARSUM_BAD_ARGUMENT, "threads must be from 1 to 1,024, or 0 for all, not %d",
                    options.threads);
    status = options.collectives ? comm_new(options.collectives, &context->comm, error) : SPARSUM_OK;
    if (status != SPARSUM_OK)
        return status;
    context->ranks = context->usage.ranks = 1;
    context->threads = 1;
    context->seed = options.seed;
    context->memory_limit = options.memory_limit;
    context->exact_ids = options.exact_ids;
    context->on_progress = options.on_progress;
    context->progress_data = options.progress_data;
    int64_t entries = count_from_environment("SPARSUM_BLOCK_ENTRIES");
    context->block_entries = entries > 0 ? (int32_t)smaller(entries, BLOCK_ENTRIES) : BLOCK_ENTRIES;
    context->shared_bytes = count_from_environment("SPARSUM_SHARED_BYTES");

    comm_begin(context);
    int share = 1;
    status = processors_share(context, &share, error);
    context->threads = options.threads ? options.threads : share;
    if (status == SPARSUM_OK)
        status = choose_common_isa(context, error);
    if (status == SPARSUM_OK)
        status = comm_require_same(context, context->seed, error);
    if (status == SPARSUM_OK)
        status = open_devices(context, options.device, error);
    return comm_end(context, status, error);
}

sparsum_status sparsum_context_new(const sparsum_context_options *options, sparsum_context **context,
                                   sparsum_error *error)
{
    if (!context)
        return fail_null(error);
    *context = memory_new(1, sizeof **context, error);
    sparsum_status status = *context ? configure(*context, options, error) : SPARSUM_NO_MEMORY;
    if (status != SPARSUM_OK) {
        sparsum_context_free(*context);
        *context = NULL;
    }
    return status;
}

void sparsum_context_free(sparsum_context *context)
{
    if (!context)
        return;
    for (int32_t at = 0; at < context->helper_count; at++) {
        gpu_stop(context->helpers[at]);
        memory_free(context->helpers[at]);
    }
    memory_free(context->helpers);
    comm_free(context->comm);
    device_cache_use(context, NULL);
    gpu_stop(context);
    memory_free(context);
}

void sparsum_context_cancel(sparsum_context *context)
{
    if (context)
        __atomic_store_n(&context->cancelled, 1, __ATOMIC_RELAXED);
}

const sparsum_usage *sparsum_context_usage(sparsum_context *context)
{
    if (!context)
        return NULL;
    sparsum_usage *usage = &context->usage;
    bool on_gpu = context->space == ON_GPU;
    snprintf(context->gpu_label, sizeof context->gpu_label, "cuda:%d", context->gpu_number);
    usage->device = !on_gpu                                ? "cpu"
                    : context->helpers && usage->ranks > 1 ? context->gpus_label
                                                           : context->gpu_label;
    usage->device_name = on_gpu ? context->gpu->card.name : isa_name(context->isa);
    usage->device_reason = context->device_reason;
    usage->threads = context_threads(context, MOST_THREADS, 1);
    usage->read_seconds = context->seconds[PHASE_READ];
    usage->start_seconds = context->seconds[PHASE_START];
    usage->transfer_seconds = context->seconds[PHASE_TRANSFER];
    usage->compute_seconds = context->seconds[PHASE_COMPUTE];
    usage->write_seconds = context->seconds[PHASE_WRITE];
    usage->peak_host_bytes = system_peak_memory();
    const communicator *comm = context->comm;
    if (comm) {
        usage->peak_host_bytes =
            (uint64_t)larger((int64_t)usage->peak_host_bytes, (int64_t)comm->peak_host_bytes);
        usage->peak_device_bytes =
            (uint64_t)larger((int64_t)usage->peak_device_bytes, (int64_t)comm->peak_device_bytes);
        usage->received_bytes = comm->received_bytes;
    }
    return usage;
}

phase context_enter(sparsum_context *context, phase next)
{
    phase left = context->current_phase;
    double now = system_seconds();
    context->seconds[left] += now - context->phase_began;
    context->phase_began = now;
    context->current_phase = next;
    return left;
}

int context_threads(const sparsum_context *context, int64_t work, int64_t grain)
{
    return (int)larger(1, smaller(context->threads, work / grain));
}

void context_copy(const sparsum_context *context, void *to, const void *from, int64_t bytes)
{
    enum { THREAD_BYTES = 512 << 10 };
#pragma omp parallel for num_threads(context_threads(context, bytes, THREAD_BYTES))
    for (int64_t at = 0; at < bytes; at += THREAD_BYTES)
        memcpy((char *)to + at, (const char *)from + at, (size_t)smaller(THREAD_BYTES, bytes - at));
}

sparsum_status context_progress(sparsum_context *context, const char *stage, double fraction,
                                sparsum_error *error)
{
    sparsum_progress progress = {stage, fraction};
    bool refused = context->on_progress && context->on_progress(context->progress_data, &progress) != 0;
    if (refused)
        sparsum_context_cancel(context);
    return context_check(context, error);
}

sparsum_status context_check(sparsum_context *context, sparsum_error *error)
{
    return __atomic_exchange_n(&context->cancelled, 0, __ATOMIC_RELAXED)
               ? fail(error, SPARSUM_CANCELLED, "cancelled")
               : SPARSUM_OK;
}
