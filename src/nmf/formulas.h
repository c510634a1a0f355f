/* What both devices compute for a single number. */
#pragma once

#include "nmf/problem.h"

/* Under multiplicative updates nothing falls below this, as it could not come back from 0. */
#define LEAST_SHARE 1e-12F

SHARED_INLINE float penalized_gram(const least_squares *job, int64_t line, int64_t place)
{
    return (float)job->gram[line * job->stride + place] + (line == place ? job->l2 : 0);
}

/* A component's step size. For gradient steps it is from a diagonal that bounds the Gram matrix (Gershgorin,
 * after scaling it to a unit diagonal). A component that the other side has lost stays as it is, and so can
 * come back. */
SHARED_INLINE float step_rate(const least_squares *job, int64_t line)
{
    double own = penalized_gram(job, line, line);
    double bound = job->gradient ? 0 : own;
    for (int64_t at = 0; at < job->rank && job->gradient; at++)
        if (penalized_gram(job, at, at) > 0)
            bound += penalized_gram(job, line, at) * sqrt(own / penalized_gram(job, at, at));
    return bound > 1e-20 ? (float)(1 / bound) : 0;
}

/* Nesterov's, but none after the last step. */
SHARED_INLINE float step_momentum(const least_squares *job, int32_t step)
{
    return step + 1 < job->steps ? (float)step / (float)(step + 3) : 0;
}

/* The multiplicative update, where `ratios` is the sum of v / y times the other side's component. With l2 it
 * is the root of a quadratic. */
SHARED_INLINE float updated_share(const divergence *job, float own, float ratios, float total)
{
    float below = total + job->l1;
    if (job->l2 > 0)
        below = (float)((below + sqrt((double)below * below + 4.0 * job->l2 * own * ratios)) / 2);
    float share = own * ratios / (below > LEAST_SHARE ? below : LEAST_SHARE);
    return ratios <= 0 ? 0 : share > LEAST_SHARE ? share : LEAST_SHARE;
}

SHARED_INLINE void add_entry(entry_sums *sums, const entry_summing *job, double value, double predicted)
{
    sums->values += value;
    sums->products += value * predicted;
    sums->logarithms += job->logarithms ? value * log(predicted > DBL_MIN ? predicted : DBL_MIN) : 0;
}
