/* Ratings: log-normal activity and popularity; 1 to 5 stars from biases, a rank-16 signal and noise of 0.7.
 */
#include <math.h>
#include <stdlib.h>

#include "workload.h"

enum { RANK = 16 };

typedef struct catalogue {
    int64_t count;
    double *popularity;       /* running sums */
    float (*items)[RANK + 1]; /* factors, then a bias */
} catalogue;

static catalogue make_catalogue(int64_t count, uint64_t seed)
{
    catalogue made = {count, allocate(count + 1, sizeof(double)), allocate(count, sizeof *made.items)};
    for (int64_t item = 0; item < count; item++) {
        uint64_t stream = stream_for(seed, ITEMS, item);
        made.popularity[item + 1] = made.popularity[item] + exp(1.9 * fmin(next_normal(&stream), 2.9));
        for (int factor = 0; factor <= RANK; factor++)
            made.items[item][factor] = (float)next_normal(&stream);
    }
    return made;
}

/* Each user rates at least 2 items, and at most a third of them. */
static int64_t *make_offsets(int64_t rows, int64_t columns, int64_t entries, uint64_t seed)
{
    double *activity = allocate(rows, sizeof *activity);
    double total = 0;
    for (int64_t row = 0; row < rows; row++) {
        uint64_t stream = stream_for(seed, ACTIVITY, row);
        activity[row] = exp(1.2 * next_normal(&stream));
        total += activity[row];
    }
    int64_t *offsets = allocate(rows + 1, sizeof *offsets);
    int64_t most = columns / 3;
    for (int64_t row = 0; row < rows; row++)
        offsets[row + 1] =
            offsets[row] +
            (int64_t)fmin(fmax(round(activity[row] / total * (double)entries), 2), (double)most);
    free(activity);
    return offsets;
}

/* `seen` comes and goes all false. */
static void rate_items(const catalogue *shop, uint64_t stream, int64_t count, bool *seen, int32_t *columns,
                       float *values)
{
    double bias = 0.35 * next_normal(&stream);
    double taste[RANK];
    for (int factor = 0; factor < RANK; factor++)
        taste[factor] = 0.35 * next_normal(&stream) / sqrt(factor + 1);
    for (int64_t at = 0; at < count;) {
        int32_t item = next_weighted(&stream, shop->popularity, 0, shop->count);
        if (!seen[item])
            columns[at++] = item;
        seen[item] = true;
    }
    sort_ascending(columns, count);
    for (int64_t at = 0; at < count; at++) {
        const float *item = shop->items[columns[at]];
        double stars = 3.6 + bias + 0.4 * item[RANK] + 0.7 * next_normal(&stream);
        for (int factor = 0; factor < RANK; factor++)
            stars += taste[factor] * item[factor];
        values[at] = (float)fmin(fmax(round(stars), 1), 5);
        seen[columns[at]] = false;
    }
}

void make_ratings(int64_t rows, int64_t columns, int64_t entries, uint64_t seed, destination to)
{
    catalogue shop = make_catalogue(columns, seed);
    int64_t *offsets = make_offsets(rows, columns, entries, seed);
    int32_t *rated = allocate(offsets[rows], sizeof *rated);
    float *values = allocate(offsets[rows], sizeof *values);
#pragma omp parallel
    {
        bool *seen = allocate(columns, sizeof *seen);
#pragma omp for schedule(dynamic, 256)
        for (int64_t row = 0; row < rows; row++)
            rate_items(&shop, stream_for(seed, USERS, row), offsets[row + 1] - offsets[row], seen,
                       rated + offsets[row], values + offsets[row]);
        free(seen);
    }
    /* A user's first rating always stays in the training set. */
    triplets train = triplets_new(rows, columns, offsets[rows]);
    triplets test = triplets_new(rows, columns, offsets[rows]);
    uint64_t stream = stream_for(seed, SPLIT, 0);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t at = offsets[row]; at < offsets[row + 1]; at++)
            triplets_add(at > offsets[row] && next_uniform(&stream) < 0.02 ? &test : &train, row, rated[at],
                         values[at]);
    if (to.log) {
        triplets_save_log(&train, to, stream_for(seed, ORDER, 0));
        triplets_free(&test);
    } else {
        triplets_save(&train, to, ".train", false);
        triplets_save(&test, to, ".test", false);
    }
    free(shop.popularity);
    free(shop.items);
    free(offsets);
    free(rated);
    free(values);
}
