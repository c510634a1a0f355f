/* Cutting a table in two for tuning: a tenth of the records is set aside. Of a large table, only some users
 * are taken. */
#pragma once

#include "fit/history.h"

typedef enum holdout_kind {
    LATEST,
    RANDOM,
    /* A run of 30% of the records of every third user, in the table's order. Records that stand together
     * are often of one visit, and those that stay would give away one that is picked alone. That overrates
     * the methods that only complete a visit. */
    RUNS
} holdout_kind;

typedef struct holdout_request {
    const sparsum_table *table;
    merging how;
    sparsum_split_by by;
    bool keep_seen; /* so a pair can be on both sides of a random cut */
    int64_t most_records;
} holdout_request;

/* Both parts have the same rows. */
typedef struct holdout {
    holdout_kind kind;
    history train, aside; /* the second is empty if it would leave nothing to train on */
    int64_t records;      /* that are set aside */
    bool sampled;         /* some users are left out */
} holdout;

/* Release both parts in any case. */
holdout holdout_make(sparsum_context *context, const holdout_request *request);
