/* From records to a view. Methods get theirs from table_view, which caches it. */
#ifndef SPARSUM_TABLE_VIEW_H
#define SPARSUM_TABLE_VIEW_H

#include "table/table.h"

typedef struct view_plan {
    sparsum_repeats rule;
    bool positive;          /* once repeats are merged, drop the cells of 0 or less */
    int64_t merged_entries; /* is set: of all ranks, before any is dropped */
} view_plan;

/* `learnt` says how to weight it, and gets the statistics. Leaves `view` empty on failure. Takes the records
 * of a single-use table. The view of a partial table is not yet settled (dealing.h). */
sparsum_status view_build(sparsum_context *context, sparsum_table *table, view_plan *plan,
                          weighting_statistics *learnt, csr *view, sparsum_error *error);

#endif
