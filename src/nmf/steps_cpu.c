#include "nmf/steps_cpu.h"

#include <string.h>

#include "nmf/formulas.h"

void prepare_on_cpu(nmf_problem *problem, int sides, int32_t stride, int32_t widest)
{
    (void)widest;
    problem->state = arena_take(&problem->memory, stride * (stride + 1LL), sizeof(float), problem->error);
    if (problem->state && sides == 2)
        problem->memory.status = block_transpose(&problem->memory, &problem->sides[SPARSUM_ROWS],
                                                 &problem->sides[SPARSUM_COLUMNS], problem->error);
}

static int threads_for(const nmf_problem *problem, factor_rows rows)
{
    return context_threads(problem->context, (int64_t)rows.count * rows.stride, THREAD_WORK);
}

/* Each thread has some lines of the result. */
void exact_gram_on_cpu(const nmf_problem *problem, factor_rows rows, double *gram)
{
    enum { RUN = 128 };
    int64_t stride = rows.stride;
    memset(gram, 0, (size_t)(stride * stride) * sizeof *gram);
#pragma omp parallel num_threads(threads_for(problem, rows))
    for (int64_t first = 0; first < rows.count; first += RUN) {
#pragma omp for schedule(static) nowait
        for (int64_t line = 0; line < stride; line++)
            for (int64_t row = first; row < smaller(first + RUN, rows.count); row++) {
                const float *own = rows.values + row * stride;
                for (int64_t at = 0, end = own[line] != 0 ? stride : 0; at < end; at++)
                    gram[line * stride + at] += (double)own[line] * own[at];
            }
    }
}

void rescale_on_cpu(nmf_problem *problem, const rescaling *job)
{
#pragma omp parallel for num_threads(threads_for(problem, job->to))
    for (int64_t row = 0; row < job->to.count; row++)
        for (int32_t at = 0; at < job->count; at++)
            rescale_one(job, row, at);
}

void randomize_on_cpu(nmf_problem *problem, const randomizing *job)
{
#pragma omp parallel for num_threads(threads_for(problem, job->to))
    for (int64_t row = 0; row < job->to.count; row++)
        for (int32_t at = 0; at < job->to.stride; at++)
            randomize_one(job, row, at);
}

void sum_components_on_cpu(nmf_problem *problem, factor_rows rows, double *sums)
{
    (void)problem;
    int64_t stride = rows.stride;
    memset(sums, 0, (size_t)stride * COMPONENT_SUMS * sizeof *sums);
    for (int64_t row = 0; row < rows.count; row++)
#pragma omp simd
        for (int64_t at = 0; at < stride; at++) {
            double value = rows.values[row * stride + at];
            double positive = (value + fabs(value)) / 2;
            sums[TOTALS * stride + at] += value;
            sums[POSITIVE_SQUARES * stride + at] += positive * positive;
            sums[NEGATIVE_SQUARES * stride + at] += (value - positive) * (value - positive);
        }
}

static double product(const float *a, const float *b, int32_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int32_t at = 0; at < count; at++)
        sum += (double)a[at] * b[at];
    return sum;
}

entry_sums sum_entries_on_cpu(nmf_problem *problem, const entry_summing *job)
{
    const block *table = problem->sides;
    int64_t stride = job->stride;
    entry_sums parts[PARTS];
#pragma omp parallel for schedule(dynamic)                                                                   \
    num_threads(context_threads(problem->context, table->entries *(stride + 1), THREAD_WORK))
    for (int64_t part = 0; part < PARTS; part++) {
        entry_sums sums = {0};
        for (int64_t row = table->rows * part / PARTS; row < table->rows * (part + 1) / PARTS; row++)
            for (int32_t at = table->offsets[row]; at < table->offsets[row + 1]; at++)
                add_entry(&sums, job, table->values[at],
                          job->factors[0]
                              ? job->scale * product(job->factors[0] + row * stride,
                                                     job->factors[1] + table->indices[at] * stride,
                                                     job->stride)
                              : table->values[at]);
        parts[part] = sums;
    }
    entry_sums total = {0};
    for (int part = 0; part < PARTS; part++)
        total = (entry_sums){total.values + parts[part].values, total.products + parts[part].products,
                             total.logarithms + parts[part].logarithms};
    return total;
}
