/* Each vertex's community, and its groups at other levels. */
#pragma once

#include "communities/clustering.h"
#include "table/table.h"

typedef struct membership {
    sparsum_ids *ids; /* NULL if the vertices are the table's rows and then its columns */
    int32_t *places;  /* each vertex's number in the search; NULL if that is its own */
    int32_t vertices;
    arena memory;
    int32_t count;
    int32_t *columns[MOST_LEVELS];
} membership;

/* Adds a column, which comes in the search's order with its groups numbered by their first vertices. It puts
 * that in the table's order, and numbers the groups by falling size; of equal sizes, the earlier is first.
 * Spoils `sizes`. `partition`, unless NULL, gets the count and the largest sizes. */
void membership_add(membership *found, int32_t *numbers, int32_t *sizes, int32_t groups,
                    sparsum_partition *partition);

void membership_release(membership *found);

/* Renumbers groups by falling size, and of equal sizes the earlier first. `sizes` come by the old numbers,
 * and become the new numbers. */
void rank_by_size(const sparsum_context *context, int32_t *sizes, int32_t groups);
