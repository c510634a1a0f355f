/* A table's rows as points, whose distances say how alike they are. */
#pragma once

#include "runtime/arena.h"
#include "table/table.h"

/* In which a vector's length says as much as its direction. */
enum { FEW_DIMENSIONS = 10 };

typedef struct points {
    csr cells;       /* as they came; release them in any case */
    bool are_counts; /* or else measurements, such as embeddings */
    int32_t count, width;
    float *vectors;
    int32_t *rows;   /* of the points, rising. An empty row has none */
    int32_t *pieces; /* the same for points that a chain of shared columns joins; NULL for measurements */
    char recipe[96];
} points;

/* `rank` is 0 for the default. */
points find_points(arena *host, sparsum_table *table, sparsum_axis of, int32_t rank);
