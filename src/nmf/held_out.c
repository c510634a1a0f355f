#include "nmf/held_out.h"

#include <math.h>

#include "base/memory.h"
#include "base/random.h"

enum { MOST_ROWS = 20000, HELD_ONE_IN = 4, SWEEPS = 50, THREAD_ROWS = 16 };

/* KL gives a column that the fit never saw this share of the row's mean. */
static const double LEAST_PREDICTION = 0.01;

/* 0 to fit it, 1 to hold it out, and else it is passed over. */
static int role_of(const sparsum_context *context, const csr *cells, int32_t row)
{
    double draw = random_uniform(~context->seed, (uint64_t)row) * fmax((double)cells->rows / MOST_ROWS, 1);
    return draw >= 1 ? 2 : draw * HELD_ONE_IN < 1;
}

held_out hold_out(arena *host, const csr *cells)
{
    sparsum_context *context = host->context;
    held_out made = {{.rows = cells->rows, .columns = cells->columns},
                     cells,
                     arena_take(host, cells->rows, sizeof(int32_t)),
                     0};
    csr *fitted = &made.fitted;
    for (int32_t row = 0; row < cells->rows; row++)
        fitted->entries += role_of(context, cells, row) == 0 ? csr_row_length(cells, row) : 0;
    fitted->offsets = memory_new(cells->rows + 1LL, sizeof *fitted->offsets, context->error);
    fitted->indices = memory_new(fitted->entries, sizeof *fitted->indices, context->error);
    fitted->values = memory_new(fitted->entries, sizeof *fitted->values, context->error);
    if (!fitted->values)
        return made;
    for (int32_t row = 0; row < cells->rows; row++) {
        int role = role_of(context, cells, row);
        size_t length = role == 0 ? (size_t)csr_row_length(cells, row) : 0;
        memcpy(fitted->indices + fitted->offsets[row], cells->indices + cells->offsets[row],
               length * sizeof(int32_t));
        memcpy(fitted->values + fitted->offsets[row], cells->values + cells->offsets[row],
               length * sizeof(float));
        fitted->offsets[row + 1] = fitted->offsets[row] + (int64_t)length;
        made.rows[made.count] = row;
        made.count += role == 1 && csr_row_length(cells, row) > 0;
    }
    return made;
}

typedef struct predictor {
    const csr *cells;
    const float *columns;
    int64_t rank;
    double *grams, *totals; /* of each half of H */
} predictor;

static int half_of(int64_t column)
{
    return (int)(random_mix((uint64_t)column) >> 63);
}

static double dot(const double *weights, const float *column, int64_t rank)
{
    double sum = 0;
    for (int64_t at = 0; at < rank; at++)
        sum += weights[at] * column[at];
    return sum;
}

/* The sum over the half's entries of H's column times the value, or times its ratio to the prediction. */
static void add_up(const predictor *job, int32_t row, int half, const double *weights, double *sums)
{
    memset(sums, 0, (size_t)job->rank * sizeof *sums);
    for (int64_t at = job->cells->offsets[row]; at < job->cells->offsets[row + 1]; at++) {
        if (half_of(job->cells->indices[at]) != half)
            continue;
        const float *column = job->columns + job->cells->indices[at] * job->rank;
        double share =
            job->cells->values[at] / (weights ? fmax(dot(weights, column, job->rank), FLT_MIN) : 1);
        for (int64_t part = 0; part < job->rank; part++)
            sums[part] += share * column[part];
    }
}

static double squared_error(const predictor *job, int32_t row, int seen)
{
    int64_t rank = job->rank;
    double weights[MOST_AUTO_RANK] = {0};
    double sums[MOST_AUTO_RANK];
    add_up(job, row, seen, NULL, sums);
    for (int64_t step = 0; step < SWEEPS * rank; step++) {
        int64_t part = step % rank;
        const double *gram = job->grams + (seen * rank + part) * rank;
        double change = gram[part] > 0 ? fmax(sums[part] / gram[part], -weights[part]) : 0;
        weights[part] += change;
        for (int64_t other = 0; other < rank; other++)
            sums[other] -= change * gram[other];
    }
    add_up(job, row, !seen, NULL, sums);
    double error = 0;
    for (int64_t at = job->cells->offsets[row]; at < job->cells->offsets[row + 1]; at++)
        error += half_of(job->cells->indices[at]) == seen ? 0 : pow(job->cells->values[at], 2);
    for (int64_t part = 0; part < rank; part++) {
        error -= 2 * weights[part] * sums[part];
        for (int64_t other = 0; other < rank; other++)
            error += weights[part] * job->grams[(!seen * rank + part) * rank + other] * weights[other];
    }
    return fmax(error, 0);
}

static double kl_divergence(const predictor *job, int32_t row, int seen)
{
    int64_t rank = job->rank;
    double weights[MOST_AUTO_RANK];
    double sums[MOST_AUTO_RANK];
    for (int64_t part = 0; part < rank; part++)
        weights[part] = 1;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        add_up(job, row, seen, weights, sums);
        for (int64_t part = 0; part < rank; part++)
            weights[part] *= sums[part] / fmax(job->totals[seen * rank + part], FLT_MIN);
    }
    double lost = 0;
    for (int64_t part = 0; part < rank; part++)
        lost += weights[part] * job->totals[!seen * rank + part];
    double least = 0;
    for (int64_t at = job->cells->offsets[row]; at < job->cells->offsets[row + 1]; at++)
        least += LEAST_PREDICTION * job->cells->values[at] / job->cells->columns;
    for (int64_t at = job->cells->offsets[row]; at < job->cells->offsets[row + 1]; at++) {
        double value = job->cells->values[at];
        int64_t column = job->cells->indices[at];
        if (half_of(column) != seen && value > 0)
            lost +=
                value * log(value / fmax(dot(weights, job->columns + column * rank, rank), least)) - value;
    }
    return fmax(lost, 0);
}

double held_out_loss(sparsum_context *context, const held_out *split, const float *columns, int32_t rank,
                     sparsum_nmf_loss loss)
{
    arena host = arena_in(context, ON_HOST);
    predictor job = {split->cells, columns, rank, arena_take(&host, 2LL * rank * rank, sizeof(double)),
                     arena_take(&host, 2LL * rank, sizeof(double))};
    double *losses = arena_take(&host, 2LL * split->count, sizeof *losses);
    for (int64_t at = 0; losses && at < (int64_t)split->cells->columns * rank; at++) {
        int64_t line = (int64_t)half_of(at / rank) * rank + at % rank;
        job.totals[line] += columns[at];
        for (int64_t other = 0; other < rank; other++)
            job.grams[line * rank + other] += (double)columns[at] * columns[at - at % rank + other];
    }
    int32_t count = losses ? 2 * split->count : 0;
    PARALLEL_FOR(context_threads(context, count, THREAD_ROWS), schedule(dynamic, THREAD_ROWS))
    for (int32_t at = 0; at < count; at++)
        losses[at] =
            (loss == SPARSUM_NMF_KL ? kl_divergence : squared_error)(&job, split->rows[at / 2], at % 2);
    double sum = 0;
    for (int32_t at = 0; at < count; at++)
        sum += losses[at];
    arena_release(&host);
    return sum;
}
