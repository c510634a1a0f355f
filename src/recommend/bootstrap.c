#include "recommend/bootstrap.h"

#include <math.h>
#include <stdlib.h>

#include "dist/placement.h"

enum { TAIL = RESAMPLES / 40, STEP = 50, DRAWS_AHEAD = 16, THREAD_DRAWS = 1 << 16 };

/* Draws from fewer users cannot show how much they vary: five all favour one side by chance once in 16. */
enum { FEWEST_DIFFERING = 6 };

static user_scores resample(const user_scores *scores, int32_t users, uint64_t seed, int32_t number)
{
    user_scores total = {0};
    uint64_t stream = resample_stream(seed, number);
    for (int32_t draw = 0; draw < users; draw++) {
        const user_scores *drawn = &scores[drawn_user(stream, draw, users)];
        const char *later = (const char *)&scores[drawn_user(stream, (int64_t)draw + DRAWS_AHEAD, users)];
        for (size_t at = 0; at < sizeof *drawn; at += CACHE_LINE)
            __builtin_prefetch(later + at);
        __builtin_prefetch(later + sizeof *drawn - 1);
        total.ratings += drawn->ratings;
        for (int row = 0; row < MOST_COMPARED; row++)
            for (int metric = 0; metric < RESAMPLED_METRICS; metric++)
                total.sums[row][metric] += drawn->sums[row][metric];
    }
    return total;
}

static void resample_on_host(sparsum_context *context, const user_scores *scores, int32_t users,
                             user_scores *totals)
{
    for (int first = 0; first < RESAMPLES && context_ok(context); first += STEP) {
        PARALLEL_FOR(context_threads(context, (int64_t)STEP * users, THREAD_DRAWS))
        for (int at = first; at < first + STEP; at++)
            if (!context_cancelled(context))
                totals[at] = resample(scores, users, context->seed, at);
        context_progress(context, "resampling", (double)(first + STEP) / RESAMPLES);
    }
}

static int compare_doubles(const void *first, const void *second)
{
    return (*(const double *)first > *(const double *)second) -
           (*(const double *)first < *(const double *)second);
}

/* Of a row's metric, less that of another unless it is -1. */
static interval middle_of(const bootstrap *done, int64_t row, int64_t other, resampled_metric metric)
{
    double values[RESAMPLES];
    for (int at = 0; at < RESAMPLES; at++)
        values[at] = done->resampled[at][row][metric] - (other < 0 ? 0 : done->resampled[at][other][metric]);
    qsort(values, RESAMPLES, sizeof *values, compare_doubles);
    return (interval){values[TAIL - 1], values[RESAMPLES - TAIL]};
}

static void gather(const judged_row *rows, int count, const judging *test, user_scores *scores)
{
    for (int32_t user = 0; user < test->users; user++) {
        scores[user].ratings = (double)test->records[user];
        for (int row = 0; row < count; row++)
            for (int metric = 0; metric < RESAMPLED_METRICS; metric++)
                if (rows[row].of_users[metric])
                    scores[user].sums[row][metric] = rows[row].of_users[metric][user];
    }
}

sparsum_status bootstrap_run(arena *memory, judged_row *rows, int count, const judging *test, bootstrap *done)
{
    sparsum_context *context = memory->context;
    *done = (bootstrap){rows, test->users, arena_take(memory, RESAMPLES, sizeof *done->resampled)};
    user_scores *scores = arena_take(memory, test->users, sizeof *scores);
    user_scores *totals = arena_take(memory, RESAMPLES, sizeof *totals);
    if (!totals)
        return context_status(context);
    gather(rows, count, test, scores);
    if (GPU_IS_AT_HAND(context, (int64_t)RESAMPLES * test->users, (double)test->users * sizeof *scores))
        resample_cuda(context, scores, test->users, totals);
    else
        resample_on_host(context, scores, test->users, totals);
    for (int at = 0; at < RESAMPLES; at++)
        for (int row = 0; row < MOST_COMPARED; row++) {
            done->resampled[at][row][NDCG] = totals[at].sums[row][NDCG] / test->users;
            done->resampled[at][row][RMSE] = sqrt(totals[at].sums[row][RMSE] / fmax(totals[at].ratings, 1));
        }
    for (int row = 0; row < count; row++)
        for (resampled_metric metric = NDCG; metric < RESAMPLED_METRICS; metric++)
            rows[row].intervals[metric] =
                rows[row].of_users[metric] ? middle_of(done, row, -1, metric) : (interval){-1, -1};
    return context_status(context);
}

bool bootstrap_tells_apart(const bootstrap *done, const judged_row *first, const judged_row *second,
                           resampled_metric metric)
{
    int32_t differing = 0;
    for (int32_t user = 0; user < done->users; user++)
        differing += first->of_users[metric][user] != second->of_users[metric][user];
    interval difference = middle_of(done, first - done->rows, second - done->rows, metric);
    return differing >= FEWEST_DIFFERING && (difference.low > 0 || difference.high < 0);
}
