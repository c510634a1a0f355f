#include "runtime/context.h"

#include "base/portable.h"
#include "base/system.h"

call call_begin(sparsum_context *context, phase next, sparsum_error *error)
{
    error_clear(context->error);
    return (call){context, error, context_enter(context, next == PHASE_IDLE ? context->current_phase : next)};
}

sparsum_status call_end(call own)
{
    sparsum_status status = context_status(own.context);
    context_enter(own.context, own.outer);
    if (own.error == own.context->error)
        return status;
    if (own.error && status != SPARSUM_OK)
        *own.error = *own.context->error;
    error_clear(own.context->error);
    return status;
}

sparsum_context *context_beside(const sparsum_context *context, int threads, sparsum_context *own)
{
    *own = (sparsum_context){.request = context->request,
                             .gpu_number = context->gpu_number,
                             .any_gpu = context->any_gpu,
                             .has_open_card =
                                 context->gpu || __atomic_load_n(&context->has_open_card, __ATOMIC_RELAXED),
                             .isa = context->isa,
                             .threads = (int)larger(threads, 1),
                             .seed = context->seed,
                             .memory_limit = context->memory_limit,
                             .exact_ids = context->exact_ids,
                             .block_entries = context->block_entries,
                             .shared_bytes = context->shared_bytes,
                             .advice = context->advice,
                             .ranks = 1};
    return context_renew(own);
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
    PARALLEL_FOR(context_threads(context, bytes, THREAD_BYTES))
    for (int64_t at = 0; at < bytes; at += THREAD_BYTES)
        memcpy((char *)to + at, (const char *)from + at, (size_t)smaller(THREAD_BYTES, bytes - at));
}

sparsum_status context_progress(sparsum_context *context, const char *stage, double fraction)
{
    sparsum_progress progress = {stage, fraction};
    bool refused = context_ok(context) && context->on_progress &&
                   context->on_progress(context->progress_data, &progress) != 0;
    if (refused)
        sparsum_context_cancel(context);
    return context_check(context);
}

sparsum_status context_check(sparsum_context *context)
{
    if (context->on_check && context_ok(context))
        context->on_check(context->check_data);
    return context_ok(context) && __atomic_exchange_n(&context->cancelled, 0, __ATOMIC_RELAXED)
               ? fail(context->error, SPARSUM_CANCELLED, "cancelled")
               : context_status(context);
}
