/* The paired bootstrap over users (Efron, 1979): the test's users are drawn again with replacement, and every
 * recommender is scored on the same draws. */
#pragma once

#include "recommend/resample.h"

typedef struct bootstrap {
    const judged_row *rows;
    int32_t users;
    double (*resampled)[MOST_COMPARED][RESAMPLED_METRICS]; /* for each resample, each row's metrics */
} bootstrap;

/* The rows have each user's scores on one test, and get their 95% intervals. Costs O(RESAMPLES x users). */
sparsum_status bootstrap_run(arena *memory, judged_row *rows, int count, const judging *test,
                             bootstrap *done);

/* Whether the 95% interval of the difference between two of the rows leaves out 0. */
bool bootstrap_tells_apart(const bootstrap *done, const judged_row *first, const judged_row *second,
                           resampled_metric metric);
