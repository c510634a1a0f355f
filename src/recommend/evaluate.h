/* A model's metrics on a test table, and those of the baselines. */
#pragma once

#include "runtime/arena.h"
#include "table/table.h"

enum { MODEL, BIASES, POPULARITY, RECENT_POPULARITY, OWN_ITEMS, JUDGED };

typedef enum resampled_metric { NDCG, RMSE, RESAMPLED_METRICS } resampled_metric;

typedef struct interval {
    double low, high; /* negative if the metric doesn't apply */
} interval;

typedef struct judged_row {
    const char *name;
    sparsum_metrics metrics;
    double *of_users[RESAMPLED_METRICS];   /* each one's nDCG, and sum of squared errors; or NULL */
    interval intervals[RESAMPLED_METRICS]; /* from bootstrap.h */
} judged_row;

typedef struct judging {
    sparsum_table *test;
    int32_t count;
    bool keep_seen;     /* which adds the row OWN_ITEMS */
    bool among_ratings; /* the test holds ratings, even if this model predicts none */
    const csr *
        fitted; /* the pairs that count as seen, so that several models are judged alike; NULL: the model's */
    int last;   /* of the rows that are wanted */
    const int32_t *recent; /* for RECENT_POPULARITY: the late entries of each of the model's items */

    /* judge_model fills these. */
    const bool *seen; /* for each of the test's records; it may come from the judging that gave `fitted` */
    int32_t users;    /* of the test, who have a pair that is scored */
    int64_t *records; /* how many each has */
    judged_row rows[JUDGED];
} judging;

/* What it says of each user stays in the arena. */
sparsum_status judge_model(arena *memory, const sparsum_model *model, judging *asked);
sparsum_status list_metrics(sparsum_context *context, const judged_row *rows, int count, bool intervals,
                            sparsum_result **result);

/* For the option tables of evaluate and compare. */
#define EVALUATION_OPTIONS                                                                                   \
    {OPTION(count), INTEGER_FROM(1), 10,                                                                     \
     .letter = 'n', .keyword = "n",  .help = "the length of the lists that are judged (default 10)"},        \
    {                                                                                                        \
        OPTION(keep_seen), OPTION_FLAG,                                                                      \
            .help = "score pairs that were in the fit too, and let lists hold seen items"                    \
    }
