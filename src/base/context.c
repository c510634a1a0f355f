#include "base/context.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/portable.h"
#include "base/system.h"
#include "base/text.h"
#include "device/gpu.h"
#include "device/residence.h"

enum { MOST_THREADS = 1024, BLOCK_ENTRIES = 1 << 27 };

static const sparsum_context_options DEFAULTS = {.size = sizeof DEFAULTS, .device = "auto"};

const char *sparsum_version(void)
{
    return SPARSUM_VERSION;
}

void sparsum_context_options_init(sparsum_context_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

static sparsum_status parse_device(sparsum_context *context, const char *device, sparsum_error *error)
{
    if (!device || strcmp(device, "auto") == 0) {
        context->request = REQUEST_AUTO;
    } else if (strcmp(device, "cpu") == 0) {
        context->request = REQUEST_CPU;
    } else {
        int64_t number = strcmp(device, "cuda") == 0 ? 0 : -1;
        if (strncmp(device, "cuda:", 5) == 0)
            number = text_to_count(text_of(device + 5));
        if (number < 0 || number > INT32_MAX)
            return fail(error, SPARSUM_BAD_ARGUMENT, "the device must be auto, cpu, cuda or cuda:N, not %s",
                        phrase_quoted(text_of(device)).text);
        context->request = REQUEST_CUDA;
        context->gpu_number = (int)number;
    }
    snprintf(context->gpu_label, sizeof context->gpu_label, "cuda:%d", context->gpu_number);
    return SPARSUM_OK;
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
    context->threads = options.threads ? options.threads : (int)smaller(system_threads(), MOST_THREADS);
    context->seed = options.seed;
    context->memory_limit = options.memory_limit;
    context->on_progress = options.on_progress;
    context->progress_data = options.progress_data;
    const char *forced = getenv("SPARSUM_BLOCK_ENTRIES");
    int64_t entries = forced ? text_to_count(text_of(forced)) : 0;
    context->block_entries = entries > 0 ? (int32_t)smaller(entries, BLOCK_ENTRIES) : BLOCK_ENTRIES;

    status = parse_device(context, options.device, error);
    if (status == SPARSUM_OK)
        status = isa_choose(&context->isa, error);
    if (status == SPARSUM_OK && context->request == REQUEST_CUDA)
        status = gpu_start(context, error);
    return status;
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
    residence_visit(context, NULL);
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
    usage->device = on_gpu ? context->gpu_label : "cpu";
    usage->device_name = on_gpu ? context->gpu->card.name : isa_name(context->isa);
    usage->device_reason = context->device_reason;
    usage->threads = context_threads(context, MOST_THREADS, 1);
    usage->read_seconds = context->seconds[PHASE_READ];
    usage->start_seconds = context->seconds[PHASE_START];
    usage->transfer_seconds = context->seconds[PHASE_TRANSFER];
    usage->compute_seconds = context->seconds[PHASE_COMPUTE];
    usage->write_seconds = context->seconds[PHASE_WRITE];
    usage->peak_host_bytes = system_peak_memory();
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
    /* libgomp waits for ever in a forked child for workers that only the parent has. */
    return system_forked() ? 1 : (int)larger(1, smaller(context->threads, work / grain));
}

sparsum_status context_progress(sparsum_context *context, const char *stage, double fraction,
                                sparsum_error *error)
{
    sparsum_progress progress = {stage, fraction};
    bool refused = context->on_progress && context->on_progress(context->progress_data, &progress) != 0;
    if (__atomic_exchange_n(&context->cancelled, 0, __ATOMIC_RELAXED) || refused)
        return fail(error, SPARSUM_CANCELLED, "cancelled");
    return SPARSUM_OK;
}
