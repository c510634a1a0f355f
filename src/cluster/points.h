/* A table's rows as points, whose distances say how alike they are. */
#pragma once

#include "runtime/arena.h"
#include "table/table.h"

/* In which a vector's length says as much as its direction. */
enum { FEW_DIMENSIONS = 10 };

typedef struct points {
    csr cells;         /* as they came; release them in any case */
    bool are_counts;   /* or else measurements, such as embeddings */
    bool by_direction; /* each vector has a length of 1 */
    int32_t count, width;
    float *vectors;
    int32_t *of_rows; /* each row's point, which equal rows share; -1 for an empty row */
    int32_t *rows;    /* each point's first */
    bool *repeated;   /* it has more */
    int32_t *pieces;  /* the same for points that a chain of shared columns joins; NULL for measurements */
    char recipe[96];
} points;

/* `rank` is 0 for the default. */
points find_points(arena *host, sparsum_table *table, sparsum_axis of, int32_t rank);
