/* The communicator: what ranks do together, built on the one exchange of sparsum_collectives.
 *
 * Every rank takes the same steps in the same order, between comm_begin and comm_end. Outside of those, and
 * in a context without a communicator, a rank is alone, and the steps do nothing.
 *
 * A rank that fails just goes on to comm_end. Each step starts by exchanging statuses, so the others learn of
 * it at their next one, and fail with its error. */
#pragma once

#include "dist/reduction.h"
#include "runtime/gpu.h"

typedef struct communicator {
    sparsum_collectives links;
    int depth;             /* of nested calls */
    sparsum_error failure; /* that all have agreed on; no exchange follows it */
    char *staging, *inbox;
    bool in_one_process; /* so GPUs copy to each other (peers.h), through */
    char *gpu_inbox;     /* this, on */
    int gpu_number;
    uint64_t received_bytes;
    int64_t peaks[SPACES]; /* of any rank */
} communicator;

/* Rank r has the elements from at[r] up to at[r + 1]. */
typedef struct rank_bounds {
    int64_t at[SPARSUM_MAX_PROCESSES + 1];
} rank_bounds;

sparsum_status comm_new(const sparsum_collectives *links, communicator **comm, sparsum_error *error);
void comm_free(communicator *comm);

void comm_begin(sparsum_context *context);

/* Gives the context the failure of any rank, and returns its status. */
sparsum_status comm_end(sparsum_context *context);

/* Between these two, each rank works as if there were no others. The second takes what the first returned. */
int32_t comm_leave(sparsum_context *context);
void comm_rejoin(sparsum_context *context, int32_t ranks);

/* call_begin and call_end with those, for a public function that the ranks call together. */
call comm_call_begin(sparsum_context *context, phase next, sparsum_error *error);
sparsum_status comm_call_end(call own);

/* Fails unless all ranks give the same number. */
sparsum_status comm_require_same(sparsum_context *context, uint64_t number);

/* A parcel for each rank, and one from each, on the host. The caller's own two are left alone. */
sparsum_status comm_alltoall(sparsum_context *context, const sparsum_parcel *sent,
                             const sparsum_parcel *received);

/* The same for runs of one array, with the caller's own. The first gives the second its `received`. */
rank_bounds comm_bounds_to_receive(sparsum_context *context, const rank_bounds *sent);
sparsum_status comm_alltoallv(sparsum_context *context, void *from, const rank_bounds *sent, void *to,
                              const rank_bounds *received, size_t size);

/* Each rank has filled its own elements of the array, and gets the others. */
sparsum_status comm_allgatherv(sparsum_context *context, memory_space space, void *array,
                               const rank_bounds *bounds, size_t size);

/* The same in steps, so that GPUs of one process send while they compute. After the first, the rank must not
 * touch the others' elements, or take any other step together, before the last, which it takes in any case.
 * Several can be begun in a row. With an array of NULL, they do nothing. */
typedef struct gathering {
    sparsum_context *context;
    memory_space space;
    char *array;
    const rank_bounds *bounds;
    size_t size;
    bool direct;
    char *peers[MOST_GPUS]; /* the array of each rank, if it is */
} gathering;

gathering comm_gather_begin(sparsum_context *context, memory_space space, void *array,
                            const rank_bounds *bounds, size_t size);

/* For each run of the rank's own elements, once the work that fills it has been started. */
void comm_gather_send(const gathering *job, int64_t first, int64_t count);
sparsum_status comm_gather_end(const gathering *job);

/* The same for one element a rank, on the host. */
sparsum_status comm_allgather(sparsum_context *context, void *array, size_t size);

/* All get the bytes of the rank `root`. */
sparsum_status comm_broadcast(sparsum_context *context, int32_t root, memory_space space, void *array,
                              size_t bytes);

/* All get the ranks' arrays merged, element by element and in the order of the ranks. */
sparsum_status comm_allreduce(sparsum_context *context, memory_space space, void *array, int64_t count,
                              reduction rule);

/* Sends the array to the rank `distance` places on, round a ring, and replaces it with the one that comes. */
sparsum_status comm_ring_shift(sparsum_context *context, memory_space space, void *array, size_t bytes,
                               int32_t distance);

/* For the steps themselves. */

static inline bool comm_is_idle(const sparsum_context *context)
{
    return context->ranks == 1 || !context_ok(context);
}

static inline sparsum_parcel parcel_of(void *array, const rank_bounds *bounds, int32_t rank, size_t size)
{
    sparsum_parcel own = {(char *)array + (size_t)bounds->at[rank] * size,
                          (size_t)(bounds->at[rank + 1] - bounds->at[rank]) * size};
    return own;
}

static inline rank_bounds even_bounds(int32_t ranks, int64_t count)
{
    rank_bounds bounds = {{0}};
    for (int32_t rank = 1; rank <= ranks; rank++)
        bounds.at[rank] = count * rank / ranks;
    return bounds;
}

/* One element, which is this rank's. */
static inline rank_bounds bounds_of_one(int32_t ranks, int32_t owner)
{
    rank_bounds bounds = {{0}};
    for (int32_t rank = owner + 1; rank <= ranks; rank++)
        bounds.at[rank] = 1;
    return bounds;
}

/* These two are for ranks that have just agreed to go on. The third gives the context a failure of theirs. */
void comm_exchange_now(communicator *comm, const sparsum_parcel *sent, const sparsum_parcel *received);
void comm_gather_now(communicator *comm, void *array, const rank_bounds *bounds, size_t size);
sparsum_status comm_outcome(const sparsum_context *context);

/* Waits for the others, even after a failure, which they then share. */
sparsum_status comm_meet(sparsum_context *context);
