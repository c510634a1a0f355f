#include "linear/interactions.h"

#include <math.h>

#include "base/memory.h"

enum { THREAD_ENTRIES = 1 << 16 };

/* Integers add up alike in any order. */
static const double FIXED_ONE = 0x1p31;

float *column_sums(const sparsum_context *context, const csr *cells, bool squares)
{
    int64_t columns = cells->columns;
    int threads = context_threads(context, cells->entries, THREAD_ENTRIES + 2 * columns);
    int64_t *parts = memory_new(threads * columns, sizeof *parts, context->error);
    float *sums = memory_new(columns, sizeof *sums, context->error);
    PARALLEL_FOR(threads)
    for (int part = 0; part < (sums ? threads : 0); part++)
        for (int64_t at = cells->entries * part / threads, end = cells->entries * (part + 1) / threads;
             at < end; at++)
            parts[part * columns + cells->indices[at]] +=
                (int64_t)(FIXED_ONE * cells->values[at] * (squares ? cells->values[at] : 1));
    for (int64_t column = 0; sums && column < columns; column++) {
        for (int part = 1; part < threads; part++)
            parts[column] += parts[part * columns + column];
        sums[column] = (float)((double)parts[column] / FIXED_ONE);
    }
    memory_free(parts);
    return sums;
}

interactions interactions_make(sparsum_context *context, csr cells)
{
    if (context_ok(context))
        csr_keep_positive(&cells, context->error);
    return (interactions){cells, column_sums(context, &cells, true)};
}

void interactions_release(interactions *data)
{
    csr_release(&data->cells);
    memory_free(data->degrees);
    data->degrees = NULL;
}

float *degree_powers(const sparsum_context *context, const interactions *data, double power)
{
    float *powers = memory_new(data->cells.columns, sizeof *powers, context->error);
    for (int32_t item = 0; powers && item < data->cells.columns; item++)
        powers[item] = data->degrees[item] > 0 ? powf(data->degrees[item], (float)power) : 0;
    return powers;
}

csr interactions_damped(sparsum_context *context, const interactions *data, double user_power,
                        double item_power)
{
    const csr *cells = &data->cells;
    csr damped = csr_share(cells);
    memory_free(damped.values);
    float *scales = degree_powers(context, data, -item_power);
    damped.values = memory_new(cells->entries, sizeof *damped.values, context->error);
    PARALLEL_FOR(context_threads(context, cells->entries, THREAD_ENTRIES), schedule(dynamic, 1024))
    for (int32_t user = 0; user < (damped.values ? cells->rows : 0); user++) {
        double degree = 0;
        for (int64_t at = cells->offsets[user]; at < cells->offsets[user + 1]; at++)
            degree += (double)cells->values[at] * cells->values[at];
        float scale = (float)pow(fmax(degree, 1), -user_power);
        for (int64_t at = cells->offsets[user]; at < cells->offsets[user + 1]; at++)
            damped.values[at] = cells->values[at] * scale * scales[cells->indices[at]];
    }
    memory_free(scales);
    return damped;
}
