/* Partitions of rows, and how two of them agree. */
#pragma once

#include "runtime/arena.h"

/* Each label is below `groups`. */
typedef struct labelling {
    int32_t *labels;
    int32_t rows, groups;
} labelling;

/* These give arrays in the arena, or NULL after a failure. */
int32_t *group_sizes(arena *host, labelling of);

typedef struct group_members {
    int32_t *starts; /* groups + 1 */
    int32_t *rows;   /* rising within a group */
} group_members;

group_members members_of(arena *host, labelling of);

/* For each row, how many rows share both of its groups, itself included. */
int32_t *shared_rows(arena *host, labelling first, labelling second);

/* The adjusted Rand index, and mutual information over the mean of the two entropies. */
typedef struct agreement {
    double ari, nmi;
} agreement;

agreement agreement_of(sparsum_context *context, labelling first, labelling second);

/* By falling size; of equal sizes, the lower number stays first. No group may be empty. */
void number_by_size(sparsum_context *context, labelling of);
