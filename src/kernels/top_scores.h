/* Each user's best unseen items under a factor model, scored and selected in one pass.
 *
 *   score = (mean + user's bias) + item's bias, then + w_k h_k for k = 0, 1, ... in float32
 *
 * Every device adds in that order, so all that fuse multiply and add give the same bits. */
#pragma once

#include "kernels/factors.h"
#include "table/block.h"

/* The items in float16, for tensor cores. */
typedef struct top_halves {
    const void *groups; /* or NULL */
    float scale;
    int32_t step;       /* of their order */
    double spare_bytes; /* for a batch of users */
} top_halves;

typedef struct top_search {
    arena memory; /* on the device that searches */
    int32_t rank;
    float mean;
    int32_t items;
    int32_t count; /* the length of each list: from 1 to `items` */

    /* In panels of a fixed number of items. A panel has a line of biases, which are minus infinity
     * for the places after the last item, then a line for each factor. */
    const float *packed_items;

    factor_side on_gpu; /* the items as they came */
    top_halves halves;
} top_search;

typedef struct top_steps {
    /* Fills `packed_items` from items on the host. */
    sparsum_status (*pack_items)(top_search *search, const factor_side *items);

    /* How many users keep the device busy for a fraction of a second, once the items are packed. */
    int64_t (*batch_users)(const top_search *search);

    /* `seen` has a row for each user to serve, and its first_row is their place in `users`. Writes a sorted
     * list (top_list.h) for each. Everything is on the host. */
    sparsum_status (*select)(const top_search *search, const factor_side *users, const block *seen,
                             uint64_t *lists);
} top_steps;

extern const top_steps top_steps_cpu, top_steps_cuda;

static inline const top_steps *top_steps_for(memory_space space)
{
    return IS_GPU(space) ? &top_steps_cuda : &top_steps_cpu;
}

/* Sorts lists that are still heaps, with all threads. */
void top_sort_lists(const sparsum_context *context, uint64_t *lists, int32_t users, int32_t count);

typedef struct top_kernel {
    int32_t panel_items;
    int32_t most_users; /* for one call */

    /* Offers every item to the lists of users `begin` to `end` of the block. */
    void (*offer_items)(const top_search *search, const factor_side *users, const block *seen, int32_t begin,
                        int32_t end, uint64_t *lists);
} top_kernel;

SIMD_DECLARE(top_kernel, top_kernel);
