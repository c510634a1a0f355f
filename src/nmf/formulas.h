/* What both devices compute for a single number. */
#ifndef SPARSUM_NMF_FORMULAS_H
#define SPARSUM_NMF_FORMULAS_H

#include <math.h>

#include "base/random.h"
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

SHARED_INLINE void rescale_one(const rescaling *job, int64_t row, int32_t at)
{
    double value = job->from.values
                       ? job->from.values[row * job->from.stride + (job->sources ? job->sources[at] : at)]
                       : 1;
    value *= job->scales ? job->scales[at] : 1;
    job->to.values[row * job->to.stride + at] = value <= 0        ? job->otherwise
                                                : value > FLT_MAX ? INFINITY
                                                                  : (float)value;
}

SHARED_INLINE void randomize_one(const randomizing *job, int64_t row, int32_t at)
{
    float share = 1 - random_uniform(job->seed, (uint64_t)(row * job->count + at));
    job->to.values[row * job->to.stride + at] = at < job->count ? job->lowest + job->range * share : 0;
}

SHARED_INLINE void add_entry(entry_sums *sums, const entry_summing *job, double value, double predicted)
{
    sums->values += value;
    sums->products += value * predicted;
    sums->logarithms += job->logarithms ? value * log(predicted > DBL_MIN ? predicted : DBL_MIN) : 0;
}

#endif
