/* What the counts of a rule say about it. */
#pragma once

#include <math.h>

#include "runtime/context.h"

/* Of the rows that have both sides, the premise, the conclusion; and of all. */
typedef struct rule_counts {
    double both, premise, conclusion, rows;
} rule_counts;

/* One division of whole numbers, so that equal measures are equal doubles. For given `both`, each is highest
 * where the premise has no other rows, and that rises with `both`. */
static inline double rule_measure(sparsum_rule_order order, rule_counts of)
{
    switch (order) {
    case SPARSUM_RULES_BY_SUPPORT:
        return of.both;
    case SPARSUM_RULES_BY_LIFT:
        return of.both * of.rows / (of.premise * of.conclusion);
    case SPARSUM_RULES_BY_LEVERAGE:
        return (of.both * of.rows - of.premise * of.conclusion) / (of.rows * of.rows);
    case SPARSUM_RULES_BY_CONVICTION:
        return of.both == of.premise
                   ? INFINITY
                   : of.premise * (of.rows - of.conclusion) / (of.rows * (of.premise - of.both));
    default:
        return of.both / of.premise;
    }
}

/* ln n! up to the rows, for the caller to free. */
double *log_factorials(sparsum_context *context, int32_t rows);

/* Fisher's exact test: the logarithm of the chance that independent sides share at least as many rows. */
double log_p_value(const double *factorials, rule_counts of);
