/* The search of many small tables of masks on the GPU. */
#pragma once

#include "concepts/cbo/mask_table.h"
#include "runtime/arena.h"

typedef struct table_batch {
    mask_table *tables;
    uint64_t *masks;
    int32_t *weights;
    int32_t count, quads, rows; /* of all together */
    int32_t most_rows, most_quads, most_addable;
    int64_t most_stack_words;
} table_batch;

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
                                bool listing);

/* One launch. The arrays of `found` are on the host, and grow as needed. */
sparsum_status gpu_search_run(gpu_search *search, gpu_concepts *found);
