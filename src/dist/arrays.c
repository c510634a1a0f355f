/* The communicator's steps on arrays. Those of a GPU pass through the host, but between threads (peers.h). */
#include <string.h>

#include "base/memory.h"
#include "base/portable.h"
#include "dist/peers.h"

enum { THREAD_BYTES = 256 << 10 };

/* An array of a step, and its place on the host. */
typedef struct staged {
    sparsum_context *context;
    char *array, *on_host;
    size_t bytes;
} staged;

/* Starts a step. Of an array on a GPU, the bytes from `begin` to `end` come to the host. */
static sparsum_status stage(staged *job, memory_space space, size_t begin, size_t end)
{
    sparsum_context *context = job->context;
    if (space == ON_GPU && memory_reserve(&context->comm->staging, (int64_t)job->bytes, 1, context->error))
        return SPARSUM_NO_MEMORY;
    job->on_host = space == ON_GPU ? context->comm->staging : job->array;
    if (space == ON_GPU)
        gpu_download(context, job->on_host + begin, job->array + begin, end - begin);
    return comm_require_same(context, job->bytes);
}

static sparsum_status bring_back(const staged *job, size_t begin, size_t end)
{
    return comm_outcome(job->context) == SPARSUM_OK && job->on_host != job->array
               ? gpu_upload(job->context, job->array + begin, job->on_host + begin, end - begin)
               : context_status(job->context);
}

static sparsum_status gather_on_host(sparsum_context *context, memory_space space, void *array,
                                     const rank_bounds *bounds, size_t size)
{
    staged job = {context, array, NULL, (size_t)bounds->at[context->ranks] * size};
    size_t begin = (size_t)bounds->at[context->rank] * size;
    size_t end = (size_t)bounds->at[context->rank + 1] * size;
    if (stage(&job, space, begin, end))
        return context_status(context);
    comm_gather_now(context->comm, job.on_host, bounds, size);
    bring_back(&job, (size_t)bounds->at[0] * size, begin);
    return bring_back(&job, end, job.bytes);
}

gathering comm_gather_begin(sparsum_context *context, memory_space space, void *array,
                            const rank_bounds *bounds, size_t size)
{
    gathering job = {context, space, array, bounds, size, false, {NULL}};
    if (ARE_PEERS(context, space) && array)
        job.direct = peers_meet(context, array, (uint64_t)bounds->at[context->ranks] * size, job.peers);
    return job;
}

void comm_gather_send(const gathering *job, int64_t first, int64_t count)
{
    if (IS_GPU(job->space) && job->direct)
        peers_send(job->context, job->peers, (size_t)first * job->size, (size_t)count * job->size);
}

sparsum_status comm_gather_end(const gathering *job)
{
    if (IS_GPU(job->space) && job->direct) {
        const rank_bounds *bounds = job->bounds;
        int32_t rank = job->context->rank;
        int64_t others =
            bounds->at[job->context->ranks] - bounds->at[0] - (bounds->at[rank + 1] - bounds->at[rank]);
        job->context->comm->received_bytes += (uint64_t)others * job->size;
        return peers_part(job->context);
    }
    return comm_is_idle(job->context) || !job->array
               ? context_status(job->context)
               : gather_on_host(job->context, job->space, job->array, job->bounds, job->size);
}

sparsum_status comm_allgatherv(sparsum_context *context, memory_space space, void *array,
                               const rank_bounds *bounds, size_t size)
{
    if (comm_is_idle(context))
        return context_status(context);
    if (space == ON_HOST)
        return gather_on_host(context, space, array, bounds, size);
    gathering job = comm_gather_begin(context, space, array, bounds, size);
    comm_gather_send(&job, bounds->at[context->rank],
                     bounds->at[context->rank + 1] - bounds->at[context->rank]);
    return comm_gather_end(&job);
}

sparsum_status comm_allgather(sparsum_context *context, void *array, size_t size)
{
    rank_bounds bounds = even_bounds(context->ranks, context->ranks);
    return comm_allgatherv(context, ON_HOST, array, &bounds, size);
}

sparsum_status comm_broadcast(sparsum_context *context, int32_t root, memory_space space, void *array,
                              size_t bytes)
{
    rank_bounds bounds = bounds_of_one(context->ranks, root);
    return comm_allgatherv(context, space, array, &bounds, bytes);
}

static void merge(reduction rule, void *to, const void *from, size_t bytes)
{
    merge_elements(rule, to, from, 0, bytes / rule_bytes(rule));
}

/* Each rank merges a slice, and hands it round. */
sparsum_status comm_allreduce(sparsum_context *context, memory_space space, void *array, int64_t count,
                              reduction rule)
{
    if (comm_is_idle(context))
        return context_status(context);
    communicator *comm = context->comm;
    size_t size = rule_bytes(rule);
    rank_bounds bounds = even_bounds(context->ranks, count);
    if (ARE_PEERS(context, space)) {
        gathering all = comm_gather_begin(context, space, array, &bounds, size);
        int64_t first = bounds.at[context->rank];
        int64_t own = bounds.at[context->rank + 1] - first;
        if (all.direct)
            peers_merge(context, all.peers, (size_t)first * size, (size_t)own * size, rule);
        comm_gather_send(&all, first, own);
        return comm_gather_end(&all);
    }
    staged job = {context, array, NULL, (size_t)count * size};
    if (memory_reserve(&comm->inbox, count + context->ranks, size, context->error) ||
        stage(&job, space, 0, job.bytes))
        return context_status(context);
    sparsum_parcel own = parcel_of(job.on_host, &bounds, context->rank, size);
    sparsum_parcel sent[SPARSUM_MAX_PROCESSES];
    sparsum_parcel received[SPARSUM_MAX_PROCESSES];
    for (int32_t rank = 0; rank < context->ranks; rank++) {
        sent[rank] = parcel_of(job.on_host, &bounds, rank, size);
        received[rank] = (sparsum_parcel){comm->inbox + (size_t)rank * own.bytes, own.bytes};
    }
    comm_exchange_now(comm, sent, received);
    PARALLEL_FOR(context_threads(context, (int64_t)own.bytes, THREAD_BYTES))
    for (int64_t at = 0; at < (int64_t)own.bytes; at += THREAD_BYTES) {
        size_t bytes = (size_t)smaller(THREAD_BYTES, (int64_t)own.bytes - at);
        char *merged = (char *)own.data + at;
        if (context->rank > 0) {
            memcpy((char *)received[context->rank].data + at, merged, bytes);
            memcpy(merged, comm->inbox + at, bytes);
        }
        for (size_t rank = 1; rank < (size_t)context->ranks; rank++)
            merge(rule, merged, comm->inbox + rank * own.bytes + at, bytes);
    }
    comm_gather_now(comm, job.on_host, &bounds, size);
    return bring_back(&job, 0, job.bytes);
}

sparsum_status comm_ring_shift(sparsum_context *context, memory_space space, void *array, size_t bytes,
                               int32_t distance)
{
    if (ARE_PEERS(context, space))
        return peers_shift(context, array, bytes, distance);
    communicator *comm = context->comm;
    staged job = {context, array, NULL, bytes};
    if (!context_ok(context) || memory_reserve(&comm->inbox, (int64_t)bytes, 1, context->error) ||
        stage(&job, space, 0, bytes))
        return context_status(context);
    sparsum_parcel sent[SPARSUM_MAX_PROCESSES] = {0};
    sparsum_parcel received[SPARSUM_MAX_PROCESSES] = {0};
    sent[(context->rank + distance) % context->ranks] = (sparsum_parcel){job.on_host, bytes};
    received[(context->rank + context->ranks - distance) % context->ranks] =
        (sparsum_parcel){comm->inbox, bytes};
    comm_exchange_now(comm, sent, received);
    memcpy(job.on_host, comm->inbox, bytes);
    return bring_back(&job, 0, bytes);
}
