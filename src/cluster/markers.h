/* The columns that mark each group. */
#pragma once

#include "cluster/labels.h"
#include "table/csr.h"

enum { GROUP_MARKERS = 10 };

typedef struct marker {
    int32_t group, rank, column;
    float inside, outside; /* the shares of rows that have it */
} marker;

/* A row has a column where its value is above 0, or with `by_mean` above the column's mean. Returns up to
 * GROUP_MARKERS for each group, by falling difference of the shares, for the caller to free. */
marker *find_markers(sparsum_context *context, const csr *cells, bool by_mean, labelling groups,
                     int64_t *count);

/* Whether the groups' counts are spread over the columns more unevenly than chance would have it. Rows of
 * pure noise can still fall into groups by their totals. */
bool counts_differ(sparsum_context *context, const csr *counts, labelling groups);
