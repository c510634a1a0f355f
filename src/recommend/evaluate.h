/* A model's metrics on a test table, and those of the baselines. */
#ifndef SPARSUM_RECOMMEND_EVALUATE_H
#define SPARSUM_RECOMMEND_EVALUATE_H

#include "table/table.h"

enum { MODEL, BIASES, POPULARITY, RECENT_POPULARITY, JUDGED };

typedef struct judged_row {
    const char *name;
    sparsum_metrics metrics;
} judged_row;

typedef struct judging {
    sparsum_table *test;
    int32_t count;
    int last;              /* of the rows that are wanted */
    const int32_t *recent; /* for RECENT_POPULARITY: the late entries of each of the model's items */
    int32_t users;         /* gets those of the test */
    judged_row rows[JUDGED];
} judging;

sparsum_status judge_model(sparsum_context *context, const sparsum_model *model, judging *asked,
                           sparsum_error *error);
sparsum_status list_metrics(sparsum_context *context, const judged_row *rows, int count,
                            sparsum_result **result, sparsum_error *error);

#endif
