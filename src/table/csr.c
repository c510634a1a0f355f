#include "table/csr.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "dist/communicator.h"
#include "runtime/device_cache.h"
#include "table/grouping.h"
#include "table/passes.h"

enum { THREAD_ENTRIES = 1 << 16 };

void csr_has_cells(const csr *matrix, const int32_t *rows, const int32_t *columns, int count, bool *found)
{
    static const int32_t NO_ENTRY = -1;
    const int32_t *firsts[CELLS_AT_ONCE];
    int32_t lengths[CELLS_AT_ONCE];
    int32_t longest = 0;
    for (int at = 0; at < count; at++) {
        lengths[at] = rows[at] < 0 ? 0 : csr_row_length(matrix, rows[at]);
        firsts[at] = lengths[at] ? matrix->indices + matrix->offsets[rows[at]] : &NO_ENTRY;
        longest = (int32_t)larger(longest, lengths[at]);
    }
    for (; longest > 1; longest -= longest / 2)
        for (int at = 0; at < count; at++) {
            int32_t half = lengths[at] / 2;
            firsts[at] += half & -(firsts[at][half] <= columns[at]);
            lengths[at] -= half;
        }
    for (int at = 0; at < count; at++)
        found[at] = columns[at] >= 0 && *firsts[at] == columns[at];
}

csr csr_share(const csr *matrix)
{
    memory_share(matrix->offsets);
    if (!matrix->on_gpu) {
        memory_share(matrix->indices);
        memory_share(matrix->values);
    }
    return *matrix;
}

void csr_release(csr *matrix)
{
    memory_free(matrix->offsets);
    if (!matrix->on_gpu) {
        memory_free(matrix->indices);
        memory_free(matrix->values);
    }
    *matrix = (csr){0};
}

/* The streams are independent, so the compiler can put them in vectors. */
static moments sum_part(const float *values, int64_t count, float shift)
{
    moments totals;
    for (int stream = 0; stream < STREAMS; stream++)
        start_stream(&totals, stream, shift);
    int64_t at = 0;
    for (; at + STREAMS <= count; at += STREAMS)
#pragma omp simd
        for (int stream = 0; stream < STREAMS; stream++)
            add_value(&totals, stream, values[at + stream], shift);
    for (; at < count; at++)
        add_value(&totals, 0, values[at], shift);
    return totals;
}

/* Here `mean` and `variance` are still the sums of the shifted values and of their squares. */
static value_statistics join_sums(value_statistics all, value_statistics more)
{
    return (value_statistics){all.mean + more.mean, all.variance + more.variance,
                              fminf(all.lowest, more.lowest), fmaxf(all.highest, more.highest)};
}

static value_statistics join_streams(const moments *totals)
{
    value_statistics part = {0, 0, FLT_MAX, -FLT_MAX};
    for (int at = 0; at < STREAMS; at++)
        part = join_sums(part, (value_statistics){totals->sum[at], totals->squares[at], totals->lowest[at],
                                                  totals->highest[at]});
    return part;
}

static value_statistics join_parts(const csr *matrix, float shift, const value_statistics *parts)
{
    value_statistics all = {0, 0, shift, shift};
    for (int part = 0; part < MOMENT_PARTS; part++)
        all = join_sums(all, parts[part]);
    double shifted_mean = all.mean / (double)matrix->entries;
    all.variance = fmax(0, all.variance / (double)matrix->entries - shifted_mean * shifted_mean);
    all.mean = shift + shifted_mean;
    return all;
}

value_statistics csr_statistics(const sparsum_context *context, const csr *matrix)
{
    float shift = matrix->values[0]; /* keeps a small variance around a large mean from cancelling */
    value_statistics parts[MOMENT_PARTS];
    PARALLEL_FOR(context_threads(context, matrix->entries, THREAD_ENTRIES))
    for (int part = 0; part < MOMENT_PARTS; part++) {
        int64_t begin = matrix->entries * part / MOMENT_PARTS;
        moments totals =
            sum_part(matrix->values + begin, matrix->entries * (part + 1) / MOMENT_PARTS - begin, shift);
        parts[part] = join_streams(&totals);
    }
    return join_parts(matrix, shift, parts);
}

/* On the GPU if the values are there. */
static value_statistics own_statistics(sparsum_context *context, const csr *matrix)
{
    if (matrix->entries == 0)
        return (value_statistics){0, 0, FLT_MAX, -FLT_MAX};
    if (IS_BORROWED(matrix) || IS_CACHED(context, matrix->values, (size_t)matrix->entries * sizeof(float))) {
        value_statistics parts[MOMENT_PARTS] = {0};
        moments *totals = memory_new(MOMENT_PARTS, sizeof *totals, context->error);
        float shift = sum_moments_cuda(context, matrix, totals);
        for (int part = 0; totals && part < MOMENT_PARTS; part++)
            parts[part] = join_streams(totals + part);
        memory_free(totals);
        return join_parts(matrix, shift, parts);
    }
    return csr_statistics(context, matrix);
}

sparsum_status csr_all_statistics(sparsum_context *context, const csr *matrix, value_statistics *all)
{
    *all = own_statistics(context, matrix);
    if (!matrix->others.exist)
        return context_status(context);
    struct {
        double share;
        value_statistics values;
    } ranks[SPARSUM_MAX_PROCESSES] = {0};
    ranks[context->rank].share = (double)matrix->entries / (double)csr_all_entries(matrix);
    ranks[context->rank].values = *all;
    sparsum_status status = comm_allgather(context, ranks, sizeof *ranks);
    /* From one of the means, so that equal ones stay exact. */
    int32_t first = 0;
    while (first + 1 < context->ranks && ranks[first].share == 0)
        first++;
    all->mean = ranks[first].values.mean;
    all->variance = 0;
    for (int32_t rank = 0; rank < context->ranks; rank++) {
        all->mean += ranks[rank].share * (ranks[rank].values.mean - ranks[first].values.mean);
        all->lowest = fminf(all->lowest, ranks[rank].values.lowest);
        all->highest = fmaxf(all->highest, ranks[rank].values.highest);
    }
    for (int32_t rank = 0; rank < context->ranks; rank++)
        all->variance +=
            ranks[rank].share * (ranks[rank].values.variance + pow(ranks[rank].values.mean - all->mean, 2));
    return status;
}

sparsum_status csr_count(sparsum_context *context, const csr *matrix, sparsum_axis axis, int32_t *counts)
{
    if ((IS_BORROWED(matrix) && axis == SPARSUM_COLUMNS) ||
        IS_CACHED(context, matrix->indices,
                  axis == SPARSUM_COLUMNS ? (size_t)matrix->entries * sizeof(int32_t) : 0))
        count_columns_cuda(context, matrix, counts);
    else if (axis == SPARSUM_COLUMNS)
        count_numbers(context, matrix->indices, matrix->entries, matrix->columns, counts);
    int32_t size = context_ok(context) ? csr_size(matrix, axis) : 0;
    for (int32_t row = 0; axis == SPARSUM_ROWS && row < size; row++)
        counts[row] = csr_row_length(matrix, row);
    return matrix->others.exist ? comm_allreduce(context, ON_HOST, counts, size, SUM_INT32)
                                : context_status(context);
}

int64_t *csr_take_offsets(const sparsum_entries *given, sparsum_error *error)
{
    int64_t *offsets = memory_copy(given->row_offsets, (given->rows + 1ULL) * sizeof *offsets, error);
    if (!offsets)
        return NULL;
    bool rising = offsets[0] == 0 && offsets[given->rows] == given->count;
    for (int32_t row = 0; row < given->rows; row++)
        rising &= offsets[row] <= offsets[row + 1];
    if (rising)
        return offsets;
    memory_free(offsets);
    error_set(error, SPARSUM_BAD_DATA, NULL, 0,
              "the rows' offsets must rise from 0 to the number of entries");
    return NULL;
}

bool csr_is_valid(const sparsum_context *context, const csr *matrix)
{
    bool valid = matrix->offsets[0] == 0 && matrix->offsets[matrix->rows] == matrix->entries;
    for (int32_t row = 0; row < matrix->rows && valid; row++)
        valid = matrix->offsets[row] <= matrix->offsets[row + 1];
    if (!valid)
        return false;
    PARALLEL_FOR(context_threads(context, matrix->entries, THREAD_ENTRIES), reduction(&& : valid))
    for (int32_t row = 0; row < matrix->rows; row++) {
        int32_t previous = -1;
        for (int64_t at = matrix->offsets[row]; at < matrix->offsets[row + 1]; at++) {
            valid &= matrix->indices[at] > previous;
            previous = matrix->indices[at];
        }
        valid &= previous < matrix->columns;
    }
    return valid;
}

sparsum_status csr_keep_positive(csr *matrix, sparsum_error *error)
{
    int64_t entries = 0;
    for (int64_t at = 0; at < matrix->entries; at++)
        entries += matrix->values[at] > 0;
    if (entries == matrix->entries)
        return SPARSUM_OK;
    csr kept = {.rows = matrix->rows,
                .columns = matrix->columns,
                .offsets = memory_new((int64_t)matrix->rows + 1, sizeof *kept.offsets, error),
                .indices = memory_new(entries, sizeof *kept.indices, error),
                .values = memory_new(entries, sizeof *kept.values, error),
                .others = matrix->others};
    for (int32_t row = 0; kept.values && row < matrix->rows; row++) {
        for (int64_t at = matrix->offsets[row]; at < matrix->offsets[row + 1]; at++)
            if (matrix->values[at] > 0) {
                kept.indices[kept.entries] = matrix->indices[at];
                kept.values[kept.entries++] = matrix->values[at];
            }
        kept.offsets[row + 1] = kept.entries;
    }
    csr_release(matrix);
    *matrix = kept;
    return error->status;
}

int32_t csr_scale(const sparsum_context *context, csr *matrix, float largest)
{
    enum { PLAIN_EXPONENT = 16 };
    int32_t exponent = largest > 0 && abs(ilogbf(largest)) > PLAIN_EXPONENT ? ilogbf(largest) : 0;
    if (IS_BORROWED(matrix) && exponent) {
        shift_values_cuda(matrix, NULL, ldexp(1, -exponent));
        return exponent;
    }
    float *values = exponent ? memory_new(matrix->entries, sizeof *values, context->error) : NULL;
    if (values) {
        for (int64_t at = 0; at < matrix->entries; at++)
            values[at] = nearest_float(ldexp(matrix->values[at], -exponent));
        memory_free(matrix->values);
        matrix->values = values;
    }
    return exponent;
}
