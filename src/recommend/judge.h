/* What judging a model on a test table is asked, finds, and works with. */
#pragma once

#include "model/model.h"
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

/* What the pairs that count as seen leave of a test. */
typedef struct scored_pairs {
    const bool *seen;       /* for each record */
    int64_t seen_count;     /* of those that the test keeps */
    const int64_t *of_rows; /* how many records are scored */
} scored_pairs;

typedef struct judging {
    sparsum_table *test;
    int32_t count;
    sparsum_rank_by rank_by;
    bool keep_seen;     /* which adds the row OWN_ITEMS */
    bool among_ratings; /* the test holds ratings, even if this model predicts none */
    const csr *
        fitted; /* the pairs that count as seen, so that several models are judged alike; NULL: the model's */
    int last;   /* of the rows that are wanted */
    const int32_t *recent; /* for RECENT_POPULARITY: the late entries of each of the model's items */

    /* judge_model fills these. */
    scored_pairs pairs; /* these may come from the judging that gave `fitted` */
    int32_t users;      /* of the test, who have a pair that is scored */
    int64_t *records;   /* how many each has */
    judged_row rows[JUDGED];
} judging;

typedef struct judge {
    sparsum_context *context;
    const sparsum_model *model;
    judging *asked;
    arena *kept; /* the caller's */
    arena memory;

    const csr *view;       /* of the test */
    int32_t *numbers[2];   /* in the model, for each of the test's rows and columns */
    int32_t *users;        /* for each of the test's rows that has a pair to score: its place among those, */
    int32_t *test_rows;    /* and for each of those: its row, and */
    int32_t *model_rows;   /* its number in the model */
    int32_t *test_columns; /* for each of the model's items: its column of the test, from 1; or 0 */
    bool *listed[JUDGED];
    uint64_t *by_popularity; /* all the model's items, as a sorted list; and */
    int32_t *places;         /* each one's place in it */
} judge;

static inline const csr *fitted_pairs(const judge *job)
{
    return job->asked->fitted ? job->asked->fitted : &job->model->history;
}
