#include "kernels/dense.h"

#include <string.h>

enum { THREAD_WORK = 1 << 18, PART_ROWS = 4096 };

#define ON_A_GPU(work, call) (IS_GPU((work)->memory.space) && ((call), true))

static int threads_for(const workspace *work, factor_rows rows)
{
    return context_threads(work->context, (int64_t)rows.count * rows.stride, THREAD_WORK);
}

int32_t dense_stride(const sparsum_context *context, memory_space space, int32_t count)
{
    int32_t lanes = space == ON_GPU ? GPU_LANES : SIMD_PICK(context->isa, dense_kernel)->lanes;
    return (int32_t)divide_up(count, lanes) * lanes;
}

void dense_gram(workspace *work, factor_rows rows, bool exact, double *gram)
{
    if (context_ok(work->context) && !ON_A_GPU(work, dense_gram_cuda(work, rows, exact, gram)))
        SIMD_PICK(work->context->isa, dense_kernel)->gram(work->context, rows, exact, gram);
}

void dense_rotate(workspace *work, factor_rows rows, const float *matrix)
{
    if (context_ok(work->context) && !ON_A_GPU(work, dense_rotate_cuda(work, rows, matrix)))
        SIMD_PICK(work->context->isa, dense_kernel)->rotate(work->context, rows, matrix);
}

void dense_sum_components(workspace *work, factor_rows rows, double *sums)
{
    if (!context_ok(work->context) || ON_A_GPU(work, dense_sum_components_cuda(work, rows, sums)))
        return;
    int64_t stride = rows.stride;
    size_t bytes = (size_t)stride * COMPONENT_SUMS * sizeof *sums;
    memset(sums, 0, bytes);
    PARALLEL_FOR(threads_for(work, rows), ordered schedule(static, 1))
    for (int64_t first = 0; first < rows.count; first += PART_ROWS) {
        double part[COMPONENT_SUMS * MOST_STRIDE];
        memset(part, 0, bytes);
        for (int64_t row = first; row < smaller(first + PART_ROWS, rows.count); row++) {
#pragma omp simd
            for (int64_t at = 0; at < stride; at++) {
                double value = rows.values[row * stride + at];
                double positive = (value + fabs(value)) / 2;
                part[TOTALS * stride + at] += value;
                part[POSITIVE_SQUARES * stride + at] += positive * positive;
                part[NEGATIVE_SQUARES * stride + at] += (value - positive) * (value - positive);
            }
        }
#pragma omp ordered
        for (int64_t at = 0; at < COMPONENT_SUMS * stride; at++)
            sums[at] += part[at];
    }
}

void dense_rescale(workspace *work, const rescaling *job)
{
    if (!context_ok(work->context) || ON_A_GPU(work, dense_rescale_cuda(work, job)))
        return;
    PARALLEL_FOR(threads_for(work, job->to))
    for (int64_t row = 0; row < job->to.count; row++)
        for (int32_t at = 0; at < job->count; at++)
            rescale_one(job, row, at);
}

void dense_fetch(workspace *work, factor_rows rows, int32_t count, float *scratch, float *on_host)
{
    factor_rows packed = {NULL, rows.count, count};
    packed.values = work->memory.space == ON_GPU ? scratch : on_host;
    dense_rescale(work, &(rescaling){.from = rows, .to = packed, .count = count});
    arena_fetch(&work->memory, on_host, packed.values, (size_t)rows.count * (size_t)count * sizeof(float));
}

void dense_randomize(workspace *work, const randomizing *job)
{
    if (!context_ok(work->context) || ON_A_GPU(work, dense_randomize_cuda(work, job)))
        return;
    PARALLEL_FOR(threads_for(work, job->to))
    for (int64_t row = 0; row < job->to.count; row++)
        for (int32_t at = 0; at < job->to.stride; at++)
            randomize_one(job, row, at);
}
