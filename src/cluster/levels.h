/* Nested groups from coarse to fine, at the resolutions where the partition changes least. */
#pragma once

#include "cluster/confidence.h"

enum { LEVELS_A_SIDE = 2, MOST_NESTED = 2 * LEVELS_A_SIDE + 1 };

typedef struct nested_levels {
    int32_t count;
    labelling levels[MOST_NESTED]; /* the judged groups are among them */
    double resolutions[MOST_NESTED];
} nested_levels;

/* Of an undirected graph. The labels are in the arena. */
nested_levels find_levels(arena *host, const judged_graph *judged);
