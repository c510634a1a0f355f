/* A sweep is one pass over the entries: a row's bias is refitted, and its residuals go to their columns.
 * Those sums are in fixed point, so they depend neither on the threads nor on the ranks. */
#include "kernels/biases.h"

#include <math.h>

#include "dist/communicator.h"

enum { SWEEPS = 10, THREAD_ENTRIES = 1 << 17, ENTRIES_A_SUM = 8, LIMIT_SHARE = 16 };

/* A table with so many entries stops once a sweep moves the columns' biases by less than this share of the
 * values' deviation, in the mean of squares. What is left then changes no RMSE in its fifth digit. */
static const int64_t LARGE_ENTRIES = 1 << 22;
static const double SETTLED = 2e-3;

/* In ranges of the values. Each half sweep can add at most one to a residual. */
static const double LARGEST_RESIDUAL = 2 * SWEEPS + 2;

typedef struct sweeper {
    const csr *ratings;
    const int32_t *column_degrees;
    const double *penalties;
    factors *fitted;
    int parts;
    int64_t *sums; /* parts x columns */
    double units;  /* of those sums, in a value of 1 */
} sweeper;

static void refit_row(const sweeper *job, int32_t row)
{
    const csr *ratings = job->ratings;
    const float *column_biases = job->fitted->sides[SPARSUM_COLUMNS].biases;
    double mean = job->fitted->mean;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t at = ratings->offsets[row]; at < ratings->offsets[row + 1]; at++)
        sum += ratings->values[at] - mean - column_biases[ratings->indices[at]];
    job->fitted->sides[SPARSUM_ROWS].biases[row] =
        nearest_float(sum / (csr_row_length(ratings, row) + job->penalties[SPARSUM_ROWS]));
}

static void add_residuals(const sweeper *job, int32_t row, int64_t *sums)
{
    const csr *ratings = job->ratings;
    double known = (double)job->fitted->mean + job->fitted->sides[SPARSUM_ROWS].biases[row];
    for (int64_t at = ratings->offsets[row], end = ratings->offsets[row + 1]; at < end; at++)
        sums[ratings->indices[at]] += (int64_t)((ratings->values[at] - known) * job->units);
}

/* Sweep 0 leaves the rows' biases at 0, and the last leaves the columns alone. */
static void pass_over_rows(const sweeper *job, int sweep, int last)
{
    PARALLEL_FOR(job->parts, schedule(dynamic, 256))
    for (int32_t row = 0; row < job->ratings->rows; row++) {
        if (sweep > 0)
            refit_row(job, row);
        if (sweep < last)
            add_residuals(job, row, job->sums + (int64_t)omp_get_thread_num() * job->ratings->columns);
    }
}

/* Returns how far the biases moved, as a sum of squares over the entries. */
static double refit_columns(sparsum_context *context, const sweeper *job)
{
    int64_t columns = job->ratings->columns;
    int64_t *sums = job->sums;
    PARALLEL_FOR(job->parts)
    for (int64_t column = 0; column < columns; column++)
        for (int part = 1; part < job->parts; part++) {
            sums[column] += sums[part * columns + column];
            sums[part * columns + column] = 0;
        }
    if (job->ratings->others.exist)
        comm_allreduce(context, ON_HOST, sums, columns, SUM_INT64);
    double moved = 0;
    for (int64_t column = 0; column < columns; column++) {
        double weight = job->column_degrees[column] + job->penalties[SPARSUM_COLUMNS];
        float *bias = &job->fitted->sides[SPARSUM_COLUMNS].biases[column];
        double before = *bias;
        *bias = nearest_float((double)sums[column] / job->units / weight);
        moved += job->column_degrees[column] * (*bias - before) * (*bias - before);
        sums[column] = 0;
    }
    return moved;
}

/* Each thread has a sum for every column, and all of those stay small beside the entries and the limit. */
static int count_parts(const sparsum_context *context, const csr *ratings)
{
    int64_t sums = ratings->entries / ENTRIES_A_SUM;
    if (context->memory_limit)
        sums = smaller(sums, (int64_t)(context->memory_limit / LIMIT_SHARE / sizeof(int64_t)));
    int threads = context_threads(context, ratings->entries, THREAD_ENTRIES);
    return (int)larger(smaller(threads, sums / ratings->columns), 1);
}

sparsum_status biases_fit(sparsum_context *context, const csr *ratings, const int32_t *column_degrees,
                          const double penalties[2], factors *fitted)
{
    value_statistics values;
    if (csr_all_statistics(context, ratings, &values) != SPARSUM_OK)
        return context_status(context);
    fitted->mean = (float)values.mean;
    fitted->lowest = values.lowest;
    fitted->highest = values.highest;
    int exponent;
    frexp(LARGEST_RESIDUAL * ((double)values.highest - values.lowest) * ratings->rows, &exponent);
    arena scratch = arena_in(context, ON_HOST);
    int parts = count_parts(context, ratings);
    int64_t *sums = arena_take(&scratch, (int64_t)parts * ratings->columns, sizeof *sums);
    sweeper job = {ratings, column_degrees, penalties, fitted, parts, sums, ldexp(1, 62 - exponent)};
    int64_t entries = csr_all_entries(ratings);
    for (int sweep = 0, last = SWEEPS; sweep <= last && context_ok(context); sweep++) {
        pass_over_rows(&job, sweep, last);
        double moved = sweep < last ? refit_columns(context, &job) : 0;
        if (sweep > 0 && sweep < last && entries >= LARGE_ENTRIES &&
            moved < SETTLED * SETTLED * values.variance * (double)entries)
            last = sweep + 1;
        context_progress(context, "fitting biases", (double)sweep / SWEEPS);
    }
    arena_release(&scratch);
    if (ratings->others.exist)
        comm_allreduce(context, ON_HOST, fitted->sides[SPARSUM_ROWS].biases, ratings->rows, SUM_FLOAT);
    return context_status(context);
}
