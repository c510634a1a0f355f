/* Sorting the rows of a matrix in place, and merging the cells that repeat. */
#pragma once

#include "table/csr.h"

typedef struct cell {
    int32_t row, column;
} cell;

/* Arrays that run beside the entries; each may be NULL. With `counts`, both are merged in place too: into a
 * cell's latest time, and its sum. Otherwise the times are only read. */
typedef struct merged_beside {
    double *times;
    float *counts;
} merged_beside;

/* `refused` becomes the first cell that the rule
 * cannot merge (any repeat for SPARSUM_REPEATS_ERROR, or a sum that overflows); else its row is -1. */
sparsum_status merge_rows(sparsum_context *context, csr *matrix, merged_beside beside, sparsum_repeats rule,
                          cell *refused);
