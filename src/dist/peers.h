/* Ranks of one process that copy from GPU to GPU. Between peers_meet and peers_part they use each other's
 * arrays, so a rank that has met the others must come to the second even if it fails. */
#pragma once

#include "dist/communicator.h"

#define ARE_PEERS(context, space)                                                                            \
    (IS_GPU(space) && (context)->ranks > 1 && (context)->comm && (context)->comm->in_one_process)

/* Gives each rank's array, once the work on all of them is done. False if any rank has failed. */
bool peers_meet(sparsum_context *context, void *array, uint64_t bytes, char **peers);

/* Starts copying some of the rank's bytes to the same place of all others, beside its later work. */
void peers_send(sparsum_context *context, char *const *peers, size_t begin, size_t bytes);

/* Merges the others' bytes at that place into its own, in the order of the ranks. */
void peers_merge(sparsum_context *context, char *const *peers, size_t begin, size_t bytes, reduction rule);

/* Returns once the copies of all ranks are done. */
sparsum_status peers_part(sparsum_context *context);

/* As comm_ring_shift. */
sparsum_status peers_shift(sparsum_context *context, void *array, size_t bytes, int32_t distance);
