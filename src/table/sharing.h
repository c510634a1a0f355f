/* Sharing out rows among the ranks: a run of them each, with about as many entries. */
#pragma once

#include "dist/communicator.h"
#include "table/csr.h"

/* The ranks' runs, by the sum of all their `offsets`. */
sparsum_status cut_by_all_entries(sparsum_context *context, const int64_t *offsets, int32_t rows,
                                  rank_bounds *bounds);

/* How share_rows cuts a matrix that is whole or settled. */
sparsum_status csr_bounds(sparsum_context *context, const csr *matrix, int32_t ranks, rank_bounds *bounds);

typedef struct row_share {
    rank_bounds bounds;
    int32_t first, all_rows;
    csr own; /* its rows count from `first`; it borrows the entries */
} row_share;

/* This rank's rows of a matrix that is whole or settled. Each has at least one. Release it in any case. A
 * plan gives just the shape of all, and gets that of the largest share. */
sparsum_status share_rows(sparsum_context *context, const csr *matrix, row_share *share);
void share_release(row_share *share);
