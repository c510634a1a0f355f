/* The communicator: what ranks do together, built on the one exchange of sparsum_collectives.
 *
 * Every rank takes the same steps in the same order, between comm_begin and comm_end. Outside of those, and
 * in a context without a communicator, a rank is alone, and the steps do nothing.
 *
 * A rank that fails just goes on to comm_end. Each step starts by exchanging statuses, so the others learn of
 * it at their next one, and fail with its error. */
#pragma once

#include "runtime/context.h"

typedef struct communicator {
    sparsum_collectives links;
    int depth;             /* of nested calls */
    sparsum_error failure; /* that all have agreed on; no exchange follows it */
    char *staging, *inbox;
    uint64_t received_bytes;
    int64_t peaks[SPACES]; /* of any rank */
} communicator;

/* Rank r has the elements from at[r] up to at[r + 1]. */
typedef struct rank_bounds {
    int64_t at[SPARSUM_MAX_PROCESSES + 1];
} rank_bounds;

typedef enum reduction {
    OR_BYTES, /* or */
    SUM_INT32,
    SUM_INT64,
    MIN_INT64,
    SUM_FLOAT,
    SUM_DOUBLE
} reduction;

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
