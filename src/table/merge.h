/* Sorting the rows of a matrix in place, and merging the cells that repeat. */
#pragma once

#include "table/csr.h"

typedef struct cell {
    int32_t row, column;
} cell;

/* `times`, which may be NULL, runs beside the entries. `refused` becomes the first cell that the rule
 * cannot merge (any repeat for SPARSUM_REPEATS_ERROR, or a sum that overflows); else its row is -1. */
sparsum_status merge_rows(sparsum_context *context, csr *matrix, const double *times, sparsum_repeats rule,
                          cell *refused);
