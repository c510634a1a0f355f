#include "runtime/launch.cuh"

extern "C" {
#include "dist/peers.h"
}

/* The inbox has two. Like the driver's own memory, it counts against no limit. */
enum { PIECE_BYTES = 1 << 20 };

static char *open_inbox(sparsum_context *context)
{
    communicator *comm = context->comm;
    comm->gpu_number = context->gpu_number;
    if (!comm->gpu_inbox && context_ok(context))
        comm->gpu_inbox = (char *)gpu_allocate(context, 2 * PIECE_BYTES);
    return comm->gpu_inbox;
}

bool peers_meet(sparsum_context *context, void *array, uint64_t bytes, char **peers)
{
    gpu_wait(context);
    if (comm_require_same(context, bytes) != SPARSUM_OK)
        return false;
    peers[context->rank] = (char *)array;
    rank_bounds one_each = even_bounds(context->ranks, context->ranks);
    comm_gather_now(context->comm, peers, &one_each, sizeof *peers);
    return true;
}

/* Each starts with its next rank, so that not all write to one GPU at once. */
void peers_send(sparsum_context *context, char *const *peers, size_t begin, size_t bytes)
{
    for (int32_t step = 1; bytes > 0 && step < context->ranks; step++)
        gpu_copy_beside(context, peers[(context->rank + step) % context->ranks] + begin,
                        peers[context->rank] + begin, bytes);
}

static __global__ void merge_piece(reduction rule, char *to, const char *from, size_t count)
{
    size_t at = thread_number();
    if (at < count)
        merge_elements(rule, to, from, at, at + 1);
}

void peers_merge(sparsum_context *context, char *const *peers, size_t begin, size_t bytes, reduction rule)
{
    char *earlier = open_inbox(context); /* the ranks before this one, merged */
    for (size_t done = 0; done < bytes && context_ok(context); done += PIECE_BYTES) {
        size_t some = (size_t)smaller(PIECE_BYTES, (int64_t)(bytes - done));
        size_t count = some / rule_bytes(rule);
        char *own = peers[context->rank] + begin + done;
        for (int32_t rank = 0; rank < context->ranks; rank++) {
            char *next = rank == 0 && context->rank > 0 ? earlier : earlier + PIECE_BYTES;
            if (rank != context->rank)
                gpu_copy(context, next, peers[rank] + begin + done, some);
            if (rank > 0)
                launch(context, thread_each((int64_t)count), merge_piece, rule,
                       rank < context->rank ? earlier : own, rank == context->rank ? earlier : next, count);
        }
    }
    context->comm->received_bytes += bytes * (context->ranks - 1);
}

sparsum_status peers_part(sparsum_context *context)
{
    gpu_drain(context);
    return comm_meet(context);
}

sparsum_status peers_shift(sparsum_context *context, void *array, size_t bytes, int32_t distance)
{
    char *peers[MOST_GPUS];
    char *inbox = open_inbox(context);
    if (!peers_meet(context, array, bytes, peers))
        return context_status(context);
    const char *from = peers[(context->rank + context->ranks - distance) % context->ranks];
    for (size_t done = 0; done < bytes; done += 2 * PIECE_BYTES) {
        size_t some = (size_t)smaller(2 * PIECE_BYTES, (int64_t)(bytes - done));
        gpu_copy(context, inbox, from + done, some);
        if (peers_part(context) != SPARSUM_OK)
            break;
        gpu_copy(context, (char *)array + done, inbox, some);
    }
    context->comm->received_bytes += bytes;
    return context_status(context);
}
