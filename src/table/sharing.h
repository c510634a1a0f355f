/* Sharing out rows among the ranks of a team: a run of them each, with about as many entries. */
#ifndef SPARSUM_TABLE_SHARING_H
#define SPARSUM_TABLE_SHARING_H

#include "base/team.h"
#include "table/csr.h"

/* Rows of any kind of entries, in one or two arrays. All three come from memory_new. */
typedef struct loose_rows {
    int32_t rows;
    int64_t *offsets;
    void *arrays[2];
    size_t sizes[2]; /* of an entry in each; 0 if there is no such array */
} loose_rows;

/* Each rank comes with any entries, and is left with all those of its own rows, in the order of the ranks
 * that had them. The other rows become empty. The arrays are replaced, and stay the caller's in any case. */
sparsum_status rows_deal(sparsum_context *context, loose_rows *held, team_bounds *bounds,
                         sparsum_error *error);

/* The same for a matrix that has values, which becomes partial. A row's indices may no longer rise. */
sparsum_status csr_deal(sparsum_context *context, csr *matrix, team_bounds *bounds, sparsum_error *error);

/* For a partial matrix with any of the entries: gives each rank whole, sorted rows. */
sparsum_status csr_settle(sparsum_context *context, csr *matrix, sparsum_error *error);

/* For a partial matrix whose entries have changed: counts those of the other ranks. */
sparsum_status csr_count_others(sparsum_context *context, csr *matrix, sparsum_error *error);

/* How share_rows cuts a matrix that is whole or settled. */
sparsum_status csr_bounds(sparsum_context *context, const csr *matrix, int32_t ranks, team_bounds *bounds,
                          sparsum_error *error);

typedef struct row_share {
    team_bounds bounds;
    int32_t first, all_rows;
    csr own; /* its rows count from `first`; it borrows the entries */
} row_share;

/* This rank's rows of a matrix that is whole or settled. Each has at least one. Release it in any case. */
sparsum_status share_rows(sparsum_context *context, const csr *matrix, row_share *share,
                          sparsum_error *error);
void share_release(row_share *share);

#endif
