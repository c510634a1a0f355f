/* A table's entries as the edges between the members of its communities: each pair once, and no loops. */
#pragma once

#include "explore/explorer.h"

typedef struct edge_counts {
    int32_t *degrees;
    int32_t *forest;                             /* each vertex's parent, within its component */
    int64_t between[SHOWN_GROUPS][SHOWN_GROUPS]; /* from the lower to the higher */
} edge_counts;

/* In the explorer's arena; NULL after a failure. */
edge_counts *count_edges(explorer *job);
