#include "kernels/dense.h"
#include "runtime/simd.h"

enum { THREAD_WORK = 1 << 18, GROUP = 4, GRAM_ROWS = 128, TILE_ROWS = 3, ROTATED_ROWS = 4 * TILE_ROWS };

/* A tile of the Gram matrix is GROUP lines of LANES places. */
static void add_to_tile(factor_rows run, int64_t line, int64_t place, double *to)
{
    int64_t stride = run.stride;
    floats sums[GROUP] = {0};
    for (const float *row = run.values; row < run.values + run.count * stride; row += stride)
        for (int own = 0; own < GROUP; own++)
            sums[own] += simd_load(row + place) * row[line + own];
    for (int own = 0; own < GROUP; own++)
        for (int lane = 0; lane < LANES; lane++)
            to[(line + own) * stride + place + lane] += sums[own][lane];
}

static void add_to_tile_exactly(factor_rows run, int64_t line, int64_t place, double *to)
{
    int64_t stride = run.stride;
    doubles sums[GROUP][2];
    for (int own = 0; own < GROUP; own++)
        memcpy(sums[own], to + (line + own) * stride + place, sizeof *sums);
    for (const float *row = run.values; row < run.values + run.count * stride; row += stride)
#pragma GCC unroll 8
        for (int at = 0; at < 2 * GROUP; at++)
            sums[at / 2][at % 2] +=
                simd_load_as_doubles(row + place + at % 2 * DOUBLE_LANES) * (double)row[line + at / 2];
    for (int own = 0; own < GROUP; own++)
        memcpy(to + (line + own) * stride + place, sums[own], sizeof *sums);
}

/* Each thread has some lines of the upper triangle. */
static void gram(const sparsum_context *context, factor_rows factor, bool exact, double *to)
{
    int64_t count = factor.count;
    int64_t stride = factor.stride;
    memset(to, 0, (size_t)stride * (size_t)stride * sizeof *to);
    int threads = context_threads(context, count * stride * stride / LANES, THREAD_WORK);
    PARALLEL_FOR(threads)
    for (int64_t part = 0; part < threads; part++) {
        unsigned mode = exact ? 0 : simd_flush_denormals();
        for (int64_t first = 0; first < count; first += GRAM_ROWS) {
            factor_rows run = rows_from(factor, first, smaller(GRAM_ROWS, count - first));
            for (int64_t line = part * GROUP; line < stride; line += (int64_t)threads * GROUP)
                for (int64_t place = line & -LANES; place < stride; place += LANES)
                    (exact ? add_to_tile_exactly : add_to_tile)(run, line, place, to);
        }
        if (!exact)
            simd_restore_mode(mode);
    }
    for (int64_t line = 0; line < stride; line++)
        for (int64_t place = 0; place < line; place++)
            to[line * stride + place] = to[place * stride + line];
}

/* A few rows at a time, as a wide matrix doesn't stay in the cache from one to the next. */
ALWAYS_INLINE void rotate_rows(float *rows, int count, int64_t stride, const float *matrix)
{
    float old[ROTATED_ROWS * MOST_STRIDE];
    memcpy(old, rows, (size_t)(count * stride) * sizeof *old);
    for (int64_t place = 0; place < stride; place += LANES)
        for (int64_t first = 0; first < count; first += TILE_ROWS) {
            floats sums[TILE_ROWS][GROUP] = {0};
            for (int64_t line = 0; line < stride; line += GROUP)
#pragma GCC unroll 4
                for (int own = 0; own < GROUP; own++)
#pragma GCC unroll 4
                    for (int row = 0; row < smaller(count, TILE_ROWS); row++)
                        sums[row][own] += simd_load(matrix + (line + own) * stride + place) *
                                          old[(first + row) * stride + line + own];
            for (int row = 0; row < smaller(count, TILE_ROWS); row++)
                simd_store(rows + (first + row) * stride + place,
                           (sums[row][0] + sums[row][1]) + (sums[row][2] + sums[row][3]));
        }
}

static void rotate(const sparsum_context *context, factor_rows factor, const float *matrix)
{
    int64_t count = factor.count;
    int64_t stride = factor.stride;
    PARALLEL_FOR(context_threads(context, count * stride * stride / LANES, THREAD_WORK))
    for (int64_t first = 0; first < count; first += ROTATED_ROWS)
        if (first + ROTATED_ROWS <= count)
            rotate_rows(factor.values + first * stride, ROTATED_ROWS, stride, matrix);
        else
            for (int64_t row = first; row < count; row++)
                rotate_rows(factor.values + row * stride, 1, stride, matrix);
}

const dense_kernel SIMD_NAME(dense_kernel) = {LANES, gram, rotate};
