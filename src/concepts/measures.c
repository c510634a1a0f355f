#include "concepts/measures.h"

#include "base/memory.h"

enum { THREAD_NUMBERS = 1 << 14 };

double *log_factorials(sparsum_context *context, int32_t rows)
{
    double *made = memory_new(rows + 1LL, sizeof *made, context->error);
    PARALLEL_FOR(context_threads(context, rows, THREAD_NUMBERS))
    for (int64_t at = 0; at <= (made ? rows : -1); at++)
        made[at] = lgamma_r((double)at + 1, &(int){0});
    return made;
}

static double log_choices(const double *factorials, double of, double taken)
{
    return factorials[(int64_t)of] - factorials[(int64_t)taken] - factorials[(int64_t)(of - taken)];
}

/* From above the mean, so that the terms fall. */
static double log_tail(const double *factorials, rule_counts of)
{
    double neither = of.rows - of.premise - of.conclusion;
    double sum = 1;
    double term = 1;
    for (int64_t at = (int64_t)of.both; term > 1e-9 * sum; at++) {
        double both = (double)at;
        term *= (of.premise - both) * (of.conclusion - both) / ((both + 1) * (neither + both + 1));
        sum += term;
    }
    return log(sum) + log_choices(factorials, of.conclusion, of.both) +
           log_choices(factorials, of.rows - of.conclusion, of.premise - of.both) -
           log_choices(factorials, of.rows, of.premise);
}

double log_p_value(const double *factorials, rule_counts of)
{
    if (of.both <= of.premise + of.conclusion - of.rows)
        return 0;
    if (of.both * of.rows > of.premise * of.conclusion)
        return fmin(log_tail(factorials, of), 0);
    rule_counts opposite = {of.premise - of.both + 1, of.premise, of.rows - of.conclusion, of.rows};
    return log1p(-exp(log_tail(factorials, opposite)));
}
