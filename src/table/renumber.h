/* New ids for the records of a table, numbered by their first appearance in its input. */
#pragma once

#include "table/table.h"

typedef struct renumbering {
    const sparsum_table *table; /* its ids may include some that no record has */
    sparsum_axis first;
    int axes; /* from that one on. With 2, a row and a column that have the same id become one */
    int32_t *
        numbers[2]; /* for each of those: where the records' new numbers go, which may be where the old are */
} renumbering;

/* The ranks call it together for a partial table. Free the ids in any case. */
void renumber(sparsum_context *context, const renumbering *asked, sparsum_ids **ids);
