#include "kernels/biases.h"

enum { SWEEPS = 10, THREAD_ENTRIES = 1 << 17 };

/* Each thread owns a range of columns and visits every row, so no sum depends on the thread count. */
static void refit_columns(const csr *ratings, int32_t first, int32_t end, const int32_t *degrees,
                          double penalty, double *sums, factors *fitted)
{
    for (int32_t row = 0; row < ratings->rows; row++) {
        const int32_t *columns = ratings->indices + ratings->offsets[row];
        const float *values = ratings->values + ratings->offsets[row];
        int32_t length = csr_row_length(ratings, row);
        double known = (double)fitted->mean + fitted->sides[SPARSUM_ROWS].biases[row];
        for (int32_t at = first ? lower_bound(columns, 0, length, first) : 0;
             at < length && columns[at] < end; at++)
            sums[columns[at]] += values[at] - known;
    }
    for (int32_t column = first; column < end; column++) {
        fitted->sides[SPARSUM_COLUMNS].biases[column] =
            nearest_float(sums[column] / (degrees[column] + penalty));
        sums[column] = 0;
    }
}

static void refit_rows(const csr *ratings, double penalty, int threads, factors *fitted)
{
    const float *column_biases = fitted->sides[SPARSUM_COLUMNS].biases;
#pragma omp parallel for schedule(dynamic, 256) num_threads(threads)
    for (int32_t row = 0; row < ratings->rows; row++) {
        double sum = 0;
        for (int64_t at = ratings->offsets[row]; at < ratings->offsets[row + 1]; at++)
            sum += (double)ratings->values[at] - fitted->mean - column_biases[ratings->indices[at]];
        fitted->sides[SPARSUM_ROWS].biases[row] =
            nearest_float(sum / (csr_row_length(ratings, row) + penalty));
    }
}

sparsum_status biases_fit(sparsum_context *context, const csr *ratings, const int32_t *column_degrees,
                          const double penalties[2], factors *fitted, sparsum_error *error)
{
    int threads = context_threads(context, ratings->entries, THREAD_ENTRIES);
    arena scratch = arena_in(context, ON_HOST);
    double *sums = arena_take(&scratch, ratings->columns, sizeof *sums, error);
    int32_t *starts = arena_take(&scratch, threads + 1, sizeof *starts, error);
    sparsum_status status = scratch.status;
    for (int64_t part = 1, column = 0, before = 0; part <= threads && status == SPARSUM_OK; part++) {
        while (column < ratings->columns && before < ratings->entries * part / threads)
            before += column_degrees[column++];
        starts[part] = (int32_t)column;
    }
    value_statistics values = csr_statistics(context, ratings);
    fitted->mean = (float)values.mean;
    fitted->lowest = values.lowest;
    fitted->highest = values.highest;
    for (int sweep = 0; sweep < SWEEPS && status == SPARSUM_OK; sweep++) {
#pragma omp parallel for num_threads(threads)
        for (int part = 0; part < threads; part++)
            refit_columns(ratings, starts[part], starts[part + 1], column_degrees, penalties[SPARSUM_COLUMNS],
                          sums, fitted);
        refit_rows(ratings, penalties[SPARSUM_ROWS], threads, fitted);
        status = context_progress(context, "fitting biases", (sweep + 1.0) / SWEEPS, error);
    }
    arena_release(&scratch);
    return status;
}
