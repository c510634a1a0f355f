/* Sending entries to the rank that has their row. */
#pragma once

#include "dist/communicator.h"
#include "table/csr.h"

/* Rows of any kind of entries, in up to three arrays. Those and the offsets come from memory_new. */
typedef struct loose_rows {
    int32_t rows;
    int64_t *offsets;
    void *arrays[3];
    size_t sizes[3]; /* of an entry in each; 0 if there is no such array */
} loose_rows;

/* Each rank comes with any entries, and is left with all those of its own rows, in the order of the ranks
 * that had them. The other rows become empty. The arrays are replaced, and stay the caller's in any case. */
sparsum_status rows_redistribute(sparsum_context *context, loose_rows *held, rank_bounds *bounds);

/* The same for a matrix that has values, which becomes partial. A row's indices may no longer rise. `times`
 * is NULL, or the address of an array beside the entries, or of NULL. */
sparsum_status csr_redistribute(sparsum_context *context, csr *matrix, double **times, rank_bounds *bounds);

/* For a partial matrix with any of the entries: gives each rank whole, sorted rows. */
sparsum_status csr_settle(sparsum_context *context, csr *matrix);

/* For a partial matrix whose entries have changed: counts those of the other ranks. */
sparsum_status csr_count_others(sparsum_context *context, csr *matrix);
