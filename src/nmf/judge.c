#include "nmf/judge.h"

#include <math.h>

#include "base/memory.h"

enum { PARTS = 64, THREAD_WORK = 1 << 18 };

static double product(const float *a, const float *b, int32_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int32_t at = 0; at < count; at++)
        sum += (double)a[at] * b[at];
    return sum;
}

/* The sums of v y and of v log y over the entries, where y is the prediction. */
static void sum_entries(const nmf_problem *problem, const nmf_model *arrays, double scale, double sums[2])
{
    const block *table = problem->sides;
    bool divergent = arrays->settings[SETTING_LOSS] == SPARSUM_NMF_KL;
    double parts[PARTS][2];
#pragma omp parallel for schedule(dynamic)                                                                   \
    num_threads(context_threads(problem->context, (int64_t)table->entries * arrays->rank, THREAD_WORK))
    for (int64_t part = 0; part < PARTS; part++) {
        double linear = 0;
        double logarithmic = 0;
        for (int64_t row = table->rows * part / PARTS; row < table->rows * (part + 1) / PARTS; row++)
            for (int32_t at = table->offsets[row]; at < table->offsets[row + 1]; at++) {
                double predicted =
                    scale * product(arrays->factors[0] + row * arrays->rank,
                                    arrays->factors[1] + (int64_t)table->indices[at] * arrays->rank,
                                    arrays->rank);
                linear += table->values[at] * predicted;
                logarithmic += divergent ? table->values[at] * log(fmax(predicted, DBL_MIN)) : 0;
            }
        parts[part][0] = linear;
        parts[part][1] = logarithmic;
    }
    for (int part = 0; part < PARTS; part++)
        for (int kind = 0; kind < 2; kind++)
            sums[kind] += parts[part][kind];
}

/* The lower triangle of a factor's Gram matrix, with each line's total after it. */
static void sum_pairs(const float *factor, int32_t rows, int64_t rank, double *gram)
{
    for (const float *row = factor; row < factor + rows * rank; row += rank)
        for (int64_t line = 0; line < rank; line++) {
            gram[rank * rank + line] += row[line];
            for (int64_t at = 0; row[line] > 0 && at <= line; at++)
                gram[line * rank + at] += (double)row[line] * row[at];
        }
}

static sparsum_status add_figure(sparsum_model *model, const char *name, double value, sparsum_error *error)
{
    return model_add_number(model, name, nearest_float(value), error);
}

sparsum_status nmf_judge(const nmf_problem *problem, const nmf_model *arrays, sparsum_model *model,
                         sparsum_error *error)
{
    int64_t rank = arrays->rank;
    int64_t size = rank * (rank + 1);
    double *grams = memory_new(2 * size, sizeof *grams, error);
    if (!grams)
        return SPARSUM_NO_MEMORY;
    double scale = ldexp(1, -arrays->settings[SETTING_EXPONENT]);
    double sums[2] = {0, 0};
    sum_entries(problem, arrays, scale, sums);
    for (int axis = 0; axis < 2; axis++)
        sum_pairs(arrays->factors[axis], problem->sides[axis].rows, rank, grams + axis * size);
    double squares = problem->squares - 2 * sums[0];
    double lost = problem->entropy - sums[1];
    for (int64_t at = 0; at < rank * rank; at++)
        squares += (at % (rank + 1) ? 2 : 1) * scale * scale * grams[at] * grams[size + at];
    for (int64_t at = rank * rank; at < size; at++)
        lost += scale * grams[at] * grams[size + at];
    memory_free(grams);
    sparsum_status status =
        add_figure(model, "relative_error", sqrt(fmax(squares, 0) / problem->squares), error);
    return status == SPARSUM_OK && arrays->settings[SETTING_LOSS] == SPARSUM_NMF_KL
               ? add_figure(model, "kl", fmax(lost, 0) / scale, error)
               : status;
}
