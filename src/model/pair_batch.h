/* Pairs of a row and a column to predict, on the host. */
#pragma once

#include <stdint.h>

enum { PAIR_BATCH = 1 << 20 }; /* at most */

typedef struct pair_batch {
    int32_t count;
    int32_t *numbers[2]; /* by sparsum_axis */
    float *predictions;
} pair_batch;
