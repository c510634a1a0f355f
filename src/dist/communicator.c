#include "dist/communicator.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/portable.h"
#include "base/system.h"
#include "runtime/gpu.h"
#include "runtime/options.h"

static const uint64_t ENDING = UINT64_MAX;
static const sparsum_collectives DEFAULTS = {.size = sizeof DEFAULTS, .ranks = 1, .local_ranks = 1};

void sparsum_collectives_init(sparsum_collectives *collectives, size_t size)
{
    sized_copy_out(collectives, size, &DEFAULTS, sizeof DEFAULTS);
}

sparsum_status comm_new(const sparsum_collectives *links, communicator **comm, sparsum_error *error)
{
    sparsum_collectives own = DEFAULTS;
    sparsum_status status = sized_copy_in(&own, sizeof own, links, error);
    if (status != SPARSUM_OK)
        return status;
    if (own.ranks > SPARSUM_MAX_PROCESSES)
        return fail(error, SPARSUM_BAD_ARGUMENT, "there can be at most %d ranks, not %d",
                    SPARSUM_MAX_PROCESSES, own.ranks);
    if (own.rank < 0 || own.rank >= own.ranks || own.local_rank < 0 || own.local_rank >= own.local_ranks ||
        !own.exchange)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "collectives need `exchange`, a rank below `ranks` and a local rank below `local_ranks`");
    *comm = memory_new(1, sizeof **comm, error);
    if (*comm)
        (*comm)->links = own;
    return *comm ? SPARSUM_OK : SPARSUM_NO_MEMORY;
}

static void free_buffers(communicator *comm)
{
    memory_free(comm->staging);
    memory_free(comm->inbox);
    if (comm->gpu_inbox)
        gpu_free_on(comm->gpu_number, comm->gpu_inbox);
    comm->staging = comm->inbox = comm->gpu_inbox = NULL;
}

void comm_free(communicator *comm)
{
    if (comm)
        free_buffers(comm);
    memory_free(comm);
}

sparsum_status comm_outcome(const sparsum_context *context)
{
    return error_pass_on(context->error, &context->comm->failure, NULL, 0);
}

void comm_exchange_now(communicator *comm, const sparsum_parcel *sent, const sparsum_parcel *received)
{
    if (comm->failure.status != SPARSUM_OK)
        return;
    if (comm->links.exchange(comm->links.data, sent, received) != 0)
        error_set(&comm->failure, SPARSUM_IO_FAILED, NULL, 0, "the link between the ranks has failed");
    for (int32_t rank = 0; rank < comm->links.ranks; rank++)
        comm->received_bytes += rank == comm->links.rank ? 0 : received[rank].bytes;
}

void comm_gather_now(communicator *comm, void *array, const rank_bounds *bounds, size_t size)
{
    sparsum_parcel sent[SPARSUM_MAX_PROCESSES];
    sparsum_parcel received[SPARSUM_MAX_PROCESSES];
    for (int32_t rank = 0; rank < comm->links.ranks; rank++) {
        sent[rank] = parcel_of(array, bounds, comm->links.rank, size);
        received[rank] = parcel_of(array, bounds, rank, size);
    }
    comm_exchange_now(comm, sent, received);
}

typedef struct rank_status {
    uint64_t step; /* the same on all ranks that are still in step */
    int64_t line;
    int64_t status;
} rank_status;

/* The failure that one process would have met: a cause before a cancellation, and then the first line. */
static bool comes_before(const rank_status *a, const rank_status *b)
{
    if ((a->status == SPARSUM_CANCELLED) != (b->status == SPARSUM_CANCELLED))
        return b->status == SPARSUM_CANCELLED;
    return (uint64_t)a->line - 1 < (uint64_t)b->line - 1;
}

/* `own` is this rank's failure, or NULL. */
static void agree(communicator *comm, uint64_t step, const sparsum_error *own)
{
    int32_t ranks = comm->links.ranks;
    rank_status all[SPARSUM_MAX_PROCESSES] = {0};
    all[comm->links.rank] = (rank_status){step, own ? own->line : 0, own ? own->status : SPARSUM_OK};
    rank_bounds bounds = even_bounds(ranks, ranks);
    comm_gather_now(comm, all, &bounds, sizeof *all);
    if (comm->failure.status != SPARSUM_OK)
        return;
    int32_t first_failed = -1;
    bool all_failed = true;
    bool in_step = true;
    for (int32_t rank = 0; rank < ranks; rank++) {
        if (all[rank].status != SPARSUM_OK &&
            (first_failed < 0 || comes_before(&all[rank], &all[first_failed])))
            first_failed = rank;
        all_failed &= all[rank].status != SPARSUM_OK;
        in_step &= all[rank].step == step;
    }
    if (first_failed < 0 && !in_step)
        error_set(&comm->failure, SPARSUM_BAD_DATA, NULL, 0,
                  "the ranks differ; give them all the same files, options and version of sparsum");
    if (first_failed < 0)
        return;
    sparsum_error told = own ? *own : (sparsum_error){0};
    size_t length = strlen(told.message);
    if (!all_failed && first_failed > 0 && told.line == 0)
        snprintf(told.message + length, MESSAGE_BYTES - length, " (on rank %d)", first_failed);
    bounds = bounds_of_one(ranks, first_failed);
    comm_gather_now(comm, &told, &bounds, sizeof told);
    if (comm->failure.status == SPARSUM_OK)
        comm->failure = told;
}

void comm_begin(sparsum_context *context)
{
    communicator *comm = context->comm;
    if (comm && comm->depth++ == 0) {
        context->rank = comm->links.rank;
        context->ranks = comm->links.ranks;
    }
}

static void find_peaks(const sparsum_context *context, communicator *comm)
{
    int64_t peaks[SPARSUM_MAX_PROCESSES][SPACES] = {0};
    peaks[context->rank][ON_HOST] = (int64_t)system_peak_memory();
    peaks[context->rank][ON_GPU] = (int64_t)context->peak[ON_GPU];
    rank_bounds bounds = even_bounds(context->ranks, context->ranks);
    comm_gather_now(comm, peaks, &bounds, sizeof *peaks);
    for (int32_t at = 0; at < context->ranks * SPACES; at++)
        comm->peaks[at % SPACES] = larger(comm->peaks[at % SPACES], peaks[at / SPACES][at % SPACES]);
}

sparsum_status comm_end(sparsum_context *context)
{
    communicator *comm = context->comm;
    if (!comm || --comm->depth > 0 || context->ranks == 1)
        return context_status(context);
    agree(comm, ENDING, context_ok(context) ? NULL : context->error);
    find_peaks(context, comm);
    free_buffers(comm);
    context->rank = 0;
    context->ranks = 1;
    error_clear(context->error);
    return comm_outcome(context);
}

int32_t comm_leave(sparsum_context *context)
{
    int32_t ranks = context->ranks;
    if (context->comm)
        context->comm->depth++; /* so that a public call does not join the ranks again */
    context->rank = 0;
    context->ranks = 1;
    return ranks;
}

void comm_rejoin(sparsum_context *context, int32_t ranks)
{
    if (context->comm) {
        context->comm->depth--;
        context->rank = ranks > 1 ? context->comm->links.rank : 0;
    }
    context->usage.ranks = (int32_t)larger(context->usage.ranks, ranks);
    context->ranks = ranks;
}

call comm_call_begin(sparsum_context *context, phase next, sparsum_error *error)
{
    comm_begin(context);
    return call_begin(context, next, error);
}

sparsum_status comm_call_end(call own)
{
    comm_end(own.context);
    return call_end(own);
}

sparsum_status sparsum_context_agree(sparsum_context *context, sparsum_status status, sparsum_error *error)
{
    if (!context)
        return fail_null(error);
    call own = comm_call_begin(context, PHASE_IDLE, error);
    if (status != SPARSUM_OK) {
        context->failure = error ? *error : (sparsum_error){.message = "a rank has failed"};
        context->failure.status = status;
    }
    return comm_call_end(own);
}

sparsum_status comm_require_same(sparsum_context *context, uint64_t number)
{
    if (comm_is_idle(context))
        return context_status(context);
    agree(context->comm, number, NULL);
    return comm_outcome(context);
}

sparsum_status comm_meet(sparsum_context *context)
{
    agree(context->comm, 0, context_ok(context) ? NULL : context->error);
    return comm_outcome(context);
}

sparsum_status comm_alltoall(sparsum_context *context, const sparsum_parcel *sent,
                             const sparsum_parcel *received)
{
    if (comm_require_same(context, 0) != SPARSUM_OK || context->ranks == 1)
        return context_status(context);
    comm_exchange_now(context->comm, sent, received);
    return comm_outcome(context);
}

sparsum_status comm_alltoallv(sparsum_context *context, void *from, const rank_bounds *sent, void *to,
                              const rank_bounds *received, size_t size)
{
    sparsum_parcel out[SPARSUM_MAX_PROCESSES];
    sparsum_parcel in[SPARSUM_MAX_PROCESSES];
    for (int32_t rank = 0; rank < context->ranks; rank++) {
        out[rank] = parcel_of(from, sent, rank, size);
        in[rank] = parcel_of(to, received, rank, size);
        if (rank == context->rank && context_ok(context))
            memcpy(in[rank].data, out[rank].data, in[rank].bytes);
    }
    return comm_alltoall(context, out, in);
}

rank_bounds comm_bounds_to_receive(sparsum_context *context, const rank_bounds *sent)
{
    int64_t counts[SPARSUM_MAX_PROCESSES];
    for (int32_t rank = 0; rank < context->ranks; rank++)
        counts[rank] = sent->at[rank + 1] - sent->at[rank];
    rank_bounds one_each = even_bounds(context->ranks, context->ranks);
    rank_bounds received = {0};
    if (comm_alltoallv(context, counts, &one_each, received.at + 1, &one_each, sizeof *counts) != SPARSUM_OK)
        return (rank_bounds){0};
    for (int32_t rank = 0; rank < context->ranks; rank++)
        received.at[rank + 1] += received.at[rank];
    return received;
}
