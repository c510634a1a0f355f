/* How much `fit` tries and keeps. It follows the table's size, the effort and the memory, and never the
 * clock. */
#pragma once

#include "runtime/context.h"

typedef struct table_shape {
    int32_t users, items;
    int64_t pairs;
} table_shape;

typedef struct fit_sizes {
    int32_t head, head_kept; /* of the linear model */
    int32_t neighbors;       /* of an item in each graph */
    int32_t rank, rounds;    /* of the filter's SVD */
    int32_t als_rank, als_iterations;
    int64_t tuning_records; /* beyond these, only some users are tuned on */
    int32_t judged_users;   /* the most known ones whose lists are scored */
    int32_t depth;          /* of the lists that are ranked anew in tuning */
} fit_sizes;

/* For lists of `count` items, on the context's device. */
fit_sizes sizes_for(const sparsum_context *context, sparsum_effort effort, table_shape shape, int32_t count);

/* Chooses the device for a fit to this many records, or refuses it. */
sparsum_status sizes_choose_device(sparsum_context *context, sparsum_effort effort, table_shape shape,
                                   int32_t count);
