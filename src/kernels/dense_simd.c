#include "kernels/dense.h"
#include "runtime/simd.h"

enum { THREAD_WORK = 1 << 18, GROUP = 4, GRAM_ROWS = 128 };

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

static void rotate(const sparsum_context *context, factor_rows factor, const float *matrix)
{
    float *rows = factor.values;
    int64_t count = factor.count;
    int64_t stride = factor.stride;
    PARALLEL_FOR(context_threads(context, count * stride * stride / LANES, THREAD_WORK))
    for (int64_t row = 0; row < count; row++) {
        float old[MOST_STRIDE];
        memcpy(old, rows + row * stride, (size_t)stride * sizeof *old);
        for (int64_t place = 0; place < stride; place += LANES) {
            floats sums[GROUP] = {0};
            for (int64_t line = 0; line < stride; line += GROUP)
                for (int own = 0; own < GROUP; own++)
                    sums[own] += simd_load(matrix + (line + own) * stride + place) * old[line + own];
            simd_store(rows + row * stride + place, (sums[0] + sums[1]) + (sums[2] + sums[3]));
        }
    }
}

const dense_kernel SIMD_NAME(dense_kernel) = {LANES, gram, rotate};
