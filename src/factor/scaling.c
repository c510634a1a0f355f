#include "factor/scaling.h"

#include <math.h>

enum { STEP_BITS = 8, MOST_BITS = 120, THREAD_NUMBERS = 1 << 18 };

/* In deviations. No factor survives it, and its product with any count of entries is finite. */
static const double MOST_LAMBDA = 1e15;

void scaling_apply(factor_problem *problem)
{
    int bits = problem->options.implicit || problem->deviation == 0 ? 0 : ilogb(problem->deviation);
    bits = (int)larger(smaller(bits, MOST_BITS), -MOST_BITS) / STEP_BITS * STEP_BITS;
    double scale = problem->scale = ldexpf(1, -bits);
    factors *model = &problem->arrays.factors;
    value_summary *values = &problem->values;
    float *scaled[] = {&model->mean,         &model->lowest,  &model->highest, &values->all.lowest,
                       &values->all.highest, &values->median, &values->small};
    for (int at = 0; at < COUNT_OF(scaled); at++)
        *scaled[at] = nearest_float(*scaled[at] * scale);
    values->all.mean *= scale;
    values->all.variance *= scale * scale;
    problem->deviation *= scale;
    problem->start_lambda *= scale;
    float *lambda = &problem->arrays.objective.numbers[OBJECTIVE_PER_ENTRY];
    *lambda = (float)fmin(*lambda * scale, MOST_LAMBDA * fmax(problem->deviation, 1));
}

static void multiply(const sparsum_context *context, float *numbers, int64_t count, double factor)
{
    if (factor == 1)
        return;
    PARALLEL_FOR(context_threads(context, count, THREAD_NUMBERS))
    for (int64_t at = 0; at < count; at++)
        numbers[at] = nearest_float(numbers[at] * factor);
}

static void undo_rows(const sparsum_context *context, const factor_problem *problem, float *rows,
                      int64_t count, double factor)
{
    int64_t packed = problem->rank;
    int64_t rank = problem->options.rank;
    multiply(context, rows, count * packed, factor);
    for (int64_t row = count - 1; row >= 0 && packed < rank; row--) {
        memmove(rows + row * rank, rows + row * packed, (size_t)packed * sizeof *rows);
        memset(rows + row * rank + packed, 0, (size_t)(rank - packed) * sizeof *rows);
    }
}

void scaling_undo(const sparsum_context *context, const factor_problem *problem)
{
    const factor_objective *objective = &problem->arrays.objective;
    const factor_side *sides = problem->arrays.factors.sides;
    double back = 1.0 / problem->scale;
    for (int axis = 0; axis < 2; axis++) {
        undo_rows(context, problem, sides[axis].vectors, sides[axis].count, sqrt(back));
        multiply(context, sides[axis].biases, sides[axis].count, back);
    }
    if (objective->variances)
        undo_rows(context, problem, objective->variances, sides[SPARSUM_COLUMNS].count, back);
    multiply(context, objective->penalties, problem->options.rank, back);
    multiply(context, &objective->numbers[OBJECTIVE_PER_ENTRY], 1, back);
}
