/* The parts of the CPU's sweep that run in vectors. */
#pragma once

#include "communities/graph.h"
#include "runtime/isa.h"

enum { SHORT_ROW = 64, SHORT_ROW_SLACK = 16 };

typedef struct row_sums {
    int32_t at_home;
    int32_t most;            /* of the sums */
    uint64_t heaviest;       /* the edges that have it, unless it is 0 */
    int32_t sums[SHORT_ROW]; /* of each edge's group; 0 for the home and for a group below 0 */
} row_sums;

typedef struct sweep_kernel {
    /* Lists the batch's active vertices from `begin` up to `end`, and returns their number. */
    int32_t (*list_batch)(const graph_work *work, int32_t batch, int32_t begin, int32_t end, int32_t *listed);

    /* Adds up a short row's edges by group with no table: each is compared with all others.
     * `groups` can be read SHORT_ROW_SLACK beyond its end. `edges` are NARROW, or NULL for weights of 1. */
    void (*add_up)(const int32_t *groups, const int32_t *edges, int32_t count, int32_t home, row_sums *found);
} sweep_kernel;

SIMD_DECLARE(sweep_kernel, sweep_kernel);
