/* Views: a table's cells in sorted rows, which the table caches. */
#pragma once

#include "table/table.h"

/* The cells with repeats merged by `rule`, unless the table has its own, and then weighted. It stays the
 * table's. */
sparsum_status table_view(sparsum_context *context, sparsum_table *table, sparsum_repeats rule,
                          const csr **view);

/* For a method that is about to mirror the records or a view, which may be NULL: lets them stay on the GPU,
 * if the table does. table_view calls it. */
sparsum_status table_visit(sparsum_context *context, const sparsum_table *table, const csr *view);

/* The same with repeats added up, but without the cells of 0 or less, as what was returned is no purchase. */
sparsum_status table_purchases(sparsum_context *context, sparsum_table *table, const csr **view);

typedef enum feedback {
    RATINGS,   /* the latest of a pair stays */
    PURCHASES, /* as in table_purchases */
    COUNTS     /* they add up */
} feedback;

/* A share of the view for a fit. Release it in any case. `learnt`, unless NULL, gets its weighting's
 * statistics, which stay the table's. */
sparsum_status table_feedback(sparsum_context *context, sparsum_table *table, feedback kind, csr *cells,
                              const weighting_statistics **learnt);

/* The table's rows or columns as the rows of a matrix, with repeats added up and no weighting. Release it in
 * any case. */
sparsum_status table_vectors(sparsum_context *context, sparsum_table *table, sparsum_axis of, csr *cells);

/* For a method that has merged the repeats without a view. */
void table_note_entries(sparsum_table *table, int64_t entries);

typedef struct view_plan {
    sparsum_repeats rule;
    bool positive;          /* once repeats are merged, drop the cells of 0 or less */
    int64_t merged_entries; /* is set: of all ranks, before any is dropped */
} view_plan;

/* Without the cache. `learnt` says how to weight it, and gets the statistics. Leaves `view` empty on failure.
 * Takes the records of a single-use table. The view of a partial table is not yet settled (redistribute.h).
 */
sparsum_status view_build(sparsum_context *context, sparsum_table *table, view_plan *plan,
                          weighting_statistics *learnt, csr *view);
