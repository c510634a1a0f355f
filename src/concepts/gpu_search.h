/* The search of many small tables of masks on the GPU. Masks are made of quads of 128 bits. */
#ifndef SPARSUM_CONCEPTS_GPU_SEARCH_H
#define SPARSUM_CONCEPTS_GPU_SEARCH_H

#include "base/arena.h"
#include "base/portable.h"

typedef struct mask_table {
    int32_t first_quad; /* its intent, its intent with the addable columns, and then its rows */
    int32_t first_weight;
    int32_t rows, quads;
    int32_t used_words; /* of 32 bits */
    int32_t addable;
    int32_t support;
    int32_t min_size; /* in bits */
} mask_table;

typedef struct table_batch {
    mask_table *tables;
    uint64_t *masks;
    int32_t *weights;
    int32_t count, quads, rows; /* of all together */
    int32_t most_rows, most_quads, most_addable;
    int64_t most_stack_words;
} table_batch;

enum { FRAME_HEAD_WORDS = 4 };

/* The 32-bit words of a node on a warp's stack. */
SHARED_INLINE int32_t frame_words(const mask_table *table)
{
    return FRAME_HEAD_WORDS + 8 * table->quads + (table->addable + 7) / 8 * 4;
}

typedef struct gpu_concepts {
    int64_t count;
    int32_t listed;
    int32_t *supports, *tables;
    uint64_t *intents; /* the batch's `most_quads` for each */
} gpu_concepts;

/* Start with zeros and the arena. */
typedef struct gpu_search {
    arena memory;
    struct gpu_state *state;
    bool done;
} gpu_search;

/* The least that a search takes on the GPU. */
enum { GPU_SEARCH_BYTES = 16 << 20 };

sparsum_status gpu_search_start(gpu_search *search, const table_batch *batch, int32_t min_support,
                                bool listing, sparsum_error *error);

/* One launch. The arrays of `found` are on the host, and grow as needed. */
sparsum_status gpu_search_run(gpu_search *search, gpu_concepts *found, sparsum_error *error);

#endif
