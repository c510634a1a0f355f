/* Making a context: its options, its threads and devices, and the ranks that it is linked to. */
#include <stdio.h>

#include "base/memory.h"
#include "base/portable.h"
#include "base/system.h"
#include "base/text.h"
#include "dist/communicator.h"
#include "dist/processors.h"
#include "runtime/device_cache.h"
#include "runtime/gpu.h"
#include "runtime/limits.h"
#include "runtime/options.h"
#include "runtime/threads/pool.h"

#define OPTIONS_TYPE sparsum_context_options
DEFINE_OPTIONS(
    context,
    {OPTION(device), OPTION_TEXT, .words = &(const option_word){"auto", 0}, .value = "auto|cpu|cuda[:N,...]",
     .help = "auto takes a GPU when the job gains from it; several share the work (default auto)"},
    {OPTION(threads), OPTION_INTEGER, 1, MOST_THREADS, .help = "(default: all that the process may use)"},
    {OPTION(seed), OPTION_SEED, .help = "(default 0)"},
    {OPTION(memory_limit), OPTION_SIZE,
     .help = "the most that the method takes on its device, such as 512M or 8G"},
    {OPTION(exact_ids), OPTION_FLAG,
     .help =
         "take ids as they are: 63 where a model knows 0063, NA among numbers, or axes that look swapped"})

const char *sparsum_version(void)
{
    return SPARSUM_VERSION;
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

/* They start as copies of a context that holds nothing yet. */
static sparsum_status add_helpers(sparsum_context *context, const gpu_list *gpus)
{
    const sparsum_context blank = *context;
    sparsum_status status =
        memory_reserve(&context->helpers, gpus->count, sizeof(sparsum_context *), context->error);
    size_t used = 0;
    for (int32_t at = 0; at < gpus->count && used < sizeof context->gpus_label; at++)
        used += (size_t)snprintf(context->gpus_label + used, sizeof context->gpus_label - used, "%s%d",
                                 at ? "," : "cuda:", gpus->numbers[at]);
    for (int32_t at = 1; at < gpus->count && status == SPARSUM_OK; at++) {
        sparsum_context *helper = memory_new(1, sizeof *helper, context->error);
        if (!helper)
            return SPARSUM_NO_MEMORY;
        context->helpers[context->helper_count++] = helper;
        *helper = blank;
        context_renew(helper);
        helper->is_helper = true;
        helper->on_progress = NULL;
        helper->gpu_number = gpus->numbers[at];
        phase before = context_enter(context, PHASE_START);
        if (helper->request == REQUEST_CUDA && gpu_start(helper) != SPARSUM_OK)
            status = error_pass_on(context->error, helper->error, NULL, 0);
        context_enter(context, before);
    }
    return status;
}

static sparsum_status open_devices(sparsum_context *context, const char *device)
{
    gpu_list gpus = {0};
    sparsum_status status = parse_device(device, &context->request, &gpus, context->error);
    int32_t local_rank = context->comm ? context->comm->links.local_rank : 0;
    context->any_gpu = gpus.count == 0;
    context->gpu_number = gpus.count ? gpus.numbers[local_rank % gpus.count] : local_rank;
    if (context->request == REQUEST_CPU)
        gpus.count = (int32_t)smaller(runtime_limits().cpu_ranks, MOST_GPUS);
    return UNTIL_FAILURE(status, gpus.count > 1 && !context->comm ? add_helpers(context, &gpus) : SPARSUM_OK,
                         context->request == REQUEST_CUDA ? gpu_start(context) : SPARSUM_OK);
}

/* The ranks exchange rows whose padding follows the instruction set. */
static void choose_common_isa(sparsum_context *context)
{
    isa_choose(&context->isa, context->error);
    int64_t narrowest = context->isa;
    comm_allreduce(context, ON_HOST, &narrowest, 1, MIN_INT64);
    context->isa = (instruction_set)narrowest;
}

static sparsum_status configure(sparsum_context *context, const sparsum_context_options *given)
{
    sparsum_context_options options;
    if (options_take(&context_options, given, &options, context->error) ||
        (options.collectives && comm_new(options.collectives, &context->comm, context->error)))
        return context_status(context);
    context->ranks = context->usage.ranks = 1;
    context->threads = 1;
    context->seed = options.seed;
    context->memory_limit = options.memory_limit;
    context->exact_ids = options.exact_ids;
    context->on_progress = options.on_progress;
    context->progress_data = options.progress_data;
    context->block_entries = runtime_limits().block_entries;
    context->shared_bytes = runtime_limits().shared_bytes;

    comm_begin(context);
    int share = 1;
    if (!options.threads || context->comm)
        processors_share(context, &share);
    context->threads = options.threads ? options.threads : share;
    choose_common_isa(context);
    if (comm_require_same(context, context->seed) == SPARSUM_OK)
        open_devices(context, options.device);
    return comm_end(context);
}

sparsum_status sparsum_context_new(const sparsum_context_options *options, sparsum_context **context,
                                   sparsum_error *error)
{
    if (!context)
        return fail_null(error);
    *context = memory_new(1, sizeof **context, error_clear(error));
    if (!*context)
        return SPARSUM_NO_MEMORY;
    sparsum_status status = configure(context_renew(*context), options);
    if (status != SPARSUM_OK) {
        error_pass_on(error, (*context)->error, NULL, 0);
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
    const communicator *comm = context->comm;
    usage->peak_host_bytes = (uint64_t)larger((int64_t)system_peak_memory(), comm ? comm->peaks[ON_HOST] : 0);
    usage->peak_device_bytes =
        (uint64_t)larger((int64_t)context->peak[ON_GPU], comm ? comm->peaks[ON_GPU] : 0);
    usage->received_bytes = comm ? comm->received_bytes : usage->received_bytes;
    return usage;
}
