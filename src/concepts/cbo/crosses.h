/* A table as a formal context: every stored entry that is not 0 is a cross.
 *
 * Like the runtime's steps, those of this folder do nothing once the call has failed. */
#pragma once

#include "base/sets.h"
#include "runtime/arena.h"
#include "table/table.h"

typedef struct crosses {
    const sparsum_table *table;
    csr rows;          /* without values */
    int32_t *supports; /* of each column */
    int32_t longest_row;

    /* After crosses_index: each column's rising rows, and for the fuller columns the same as bits. */
    const int32_t *column_offsets, *column_rows;
    const uint64_t **column_bits;
    arena memory;
} crosses;

/* Release them whether or not this succeeds. */
crosses crosses_make(sparsum_context *context, sparsum_table *table);
void crosses_index(crosses *all);
void crosses_release(crosses *all);

/* Counts the rows that have all the columns, and lists them in rising order unless `extent` is NULL. */
int32_t crosses_extent(const crosses *all, const int32_t *columns, int32_t count, int32_t *extent);

/* By rising count, and then by number. */
void sort_by_support(int32_t *columns, int32_t count, const int32_t *counts);

/* For an option table. */
#define MIN_SUPPORT_OPTION                                                                                   \
    {                                                                                                        \
        OPTION(min_support), OPTION_SUPPORT, 0, INT32_MAX, -1,                                               \
            .help = "the fewest rows: a count such as 7, or a share such as 14%; 0 lists all"                \
    }
