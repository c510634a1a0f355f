#include "kernels/dense.h"
#include "runtime/simd.h"

enum { THREAD_WORK = 1 << 18, GROUP = 4, GRAM_ROWS = 128, TILE_ROWS = 3, ROTATED_ROWS = 4 * TILE_ROWS };

/* Each thread has some lines of the result. */
static void gram(const sparsum_context *context, factor_rows factor, double *to)
{
    const float *rows = factor.values;
    int64_t count = factor.count;
    int64_t stride = factor.stride;
    memset(to, 0, (size_t)stride * (size_t)stride * sizeof *to);
    int threads = context_threads(context, count * stride * stride / LANES, THREAD_WORK);
    int64_t groups = divide_up(stride, GROUP);
    PARALLEL_FOR(threads)
    for (int part = 0; part < threads; part++) {
        unsigned mode = simd_flush_denormals();
        for (int64_t first = 0; first < count; first += GRAM_ROWS) {
            for (int64_t line = groups * part / threads * GROUP; line < groups * (part + 1) / threads * GROUP;
                 line += GROUP)
                for (int64_t place = 0; place < stride; place += LANES) {
                    floats sums[GROUP] = {0};
                    for (int64_t row = first; row < smaller(first + GRAM_ROWS, count); row++)
                        for (int own = 0; own < GROUP; own++)
                            sums[own] +=
                                simd_load(rows + row * stride + place) * rows[row * stride + line + own];
                    for (int own = 0; own < GROUP; own++)
                        for (int lane = 0; lane < LANES; lane++)
                            to[(line + own) * stride + place + lane] += sums[own][lane];
                }
        }
        simd_restore_mode(mode);
    }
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
