/* A search among dense vectors, as the driver (nearest.c) gives it to a device. Its formulas are for C and
 * CUDA alike. */
#pragma once

#include "base/top_list.h"
#include "kernels/top_scores.h"
#include "neighbors/request.h"

/* Answers that stay on the GPU: k for each vector. */
typedef struct nearest_arrays {
    int32_t k;
    int32_t *neighbors;
    float *scores;
} nearest_arrays;

/* All that it points to is on the device. */
typedef struct nearest_work {
    nearest_request asked;

    /* What the shortlist multiplies. For distances the vectors are less their mean and times `scale`, with
     * minus half their square as the bias; for cosines they have the length 1. One that cannot be a neighbour
     * has the bias minus infinity. */
    factor_side prepared;
    double *means, *spreads; /* of each dimension; 0 for cosines */
    double scale;
    double *norms; /* for cosines */
    float noise;   /* a cosine up to this counts as 0 */
} nearest_work;

typedef struct vector_extent {
    double farthest; /* of a number from its mean; not finite if the number is not */
    int32_t negative;
} vector_extent;

/* A run of the queries, and their answers on the device. */
typedef struct nearest_batch {
    int64_t first;
    int32_t count;
    uint64_t *keys;
    bool *certain;
    int32_t *doubts; /* how many are not */
} nearest_batch;

typedef struct nearest_steps {
    /* Fills the means and spreads. */
    vector_extent (*survey)(sparsum_context *context, const nearest_work *work);
    void (*prepare)(top_search *shortlister, const nearest_work *work);
    void (*answer)(const top_search *shortlister, const nearest_work *work, const nearest_batch *batch);
} nearest_steps;

extern const nearest_steps nearest_steps_cpu, nearest_steps_cuda;

/* As settle_doubts (doubts.h). */
void settle_doubts_cuda(sparsum_context *context, const nearest_work *work, const nearest_batch *batch);

/* Copies a batch's keys into the caller's arrays on the GPU. */
void nearest_hand_out_cuda(sparsum_context *context, const nearest_request *asked, const nearest_batch *batch,
                           const nearest_arrays *to);

SHARED_INLINE const float *vector_of(const nearest_request *asked, int64_t number)
{
    return asked->vectors + number * asked->width;
}

SHARED_INLINE int32_t query_at(const nearest_request *asked, int64_t place)
{
    return asked->queries ? asked->queries[place] : (int32_t)place;
}

/* The product's error follows the norms, which are least around the mean; that of a sample will do. */
SHARED_INLINE void measure_dimension(const nearest_work *work, int32_t at)
{
    const int64_t most = 1 << 12;
    const nearest_request *asked = &work->asked;
    int64_t count = asked->by_cosine ? 0 : smaller(asked->count, most);
    double mean = 0;
    double spread = 0;
    for (int64_t sample = 0; sample < count; sample++)
        mean += vector_of(asked, sample * asked->count / count)[at] / (double)count;
    for (int64_t sample = 0; sample < count; sample++)
        spread += fabs(vector_of(asked, sample * asked->count / count)[at] - mean);
    work->means[at] = mean;
    work->spreads[at] = spread;
}

static inline int32_t widest_of(const double *spreads, int32_t width)
{
    int32_t widest = 0;
    for (int32_t at = 0; at < width; at++)
        widest = spreads[at] > spreads[widest] ? at : widest;
    return widest;
}

SHARED_INLINE vector_extent extent_of(const nearest_work *work, int64_t number)
{
    const float *vector = vector_of(&work->asked, number);
    vector_extent found = {0, 0};
    for (int32_t at = 0; at < work->asked.width; at++) {
        double apart = fabs(vector[at] - work->means[at]);
        found.farthest = apart <= found.farthest ? found.farthest : apart <= DBL_MAX ? apart : INFINITY;
        found.negative |= vector[at] < 0;
    }
    return found;
}

/* The product of two vectors, or their squared distance. */
SHARED_INLINE double sum_terms(const float *first, const float *second, int32_t width, bool product)
{
    enum { SUMS = 4 };
    double sums[SUMS] = {0};
    int32_t at = 0;
    for (; at + SUMS <= width; at += SUMS)
        for (int own = 0; own < SUMS; own++) {
            double apart = (double)first[at + own] - second[at + own];
            sums[own] += product ? (double)first[at + own] * second[at + own] : TIMES(apart, apart);
        }
    for (; at < width; at++) {
        double apart = (double)first[at] - second[at];
        sums[0] += product ? (double)first[at] * second[at] : TIMES(apart, apart);
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

SHARED_INLINE void prepare_vector(const nearest_work *work, int64_t number)
{
    const nearest_request *asked = &work->asked;
    const float *vector = vector_of(asked, number);
    float *to = work->prepared.vectors + number * asked->width;
    double norm = asked->by_cosine ? sqrt(sum_terms(vector, vector, asked->width, true)) : 1;
    double scale = !asked->by_cosine ? work->scale : norm > 0 ? 1 / norm : 0;
    for (int32_t at = 0; at < asked->width; at++)
        to[at] = (float)((vector[at] - work->means[at]) * scale);
    if (asked->by_cosine)
        work->norms[number] = norm > 0 ? norm : 1;
    work->prepared.biases[number] = norm == 0 || (asked->allowed && !asked->allowed[number]) ? -INFINITY
                                    : asked->by_cosine                                       ? 0
                                                       : (float)(-sum_terms(to, to, asked->width, true) / 2);
}

/* 0 for a vector that is no neighbour. */
SHARED_INLINE uint64_t measure_pair(const nearest_work *work, int32_t query, int32_t other)
{
    const nearest_request *asked = &work->asked;
    const float *pair[2] = {vector_of(asked, query), vector_of(asked, other)};
    if (other == query || (asked->allowed && !asked->allowed[other]))
        return 0;
    if (!asked->by_cosine)
        return top_key(-nearest_float(sqrt(sum_terms(pair[0], pair[1], asked->width, false))), other);
    const double *norms = work->norms;
    float cosine = (float)(sum_terms(pair[0], pair[1], asked->width, true) / (norms[query] * norms[other]));
    return cosine > work->noise ? top_key(cosine, other) : 0;
}

/* A vector beyond it cannot tie with the worst of a list, once its distance is rounded. */
SHARED_INLINE double reach_of(uint64_t worst)
{
    return -(double)top_score(worst) * (1 + 2 * FLT_EPSILON) + (top_score(worst) < 0 ? FLT_TRUE_MIN : 0);
}

/* No squared distance in float32 of a vector within that reach is larger. */
SHARED_INLINE float screening_limit(double reach, int32_t width)
{
    double limit = reach * reach * (1 + (width + 4.0) * FLT_EPSILON) + (double)width * FLT_MIN;
    return limit < FLT_MAX ? (float)limit : INFINITY;
}

/* Whether no vector outside a shortlist can belong in the list. Each is given by its worst key. */
SHARED_INLINE bool is_certain(const nearest_work *work, int32_t query, int32_t places, uint64_t of_shortlist,
                              uint64_t of_list)
{
    const nearest_request *asked = &work->asked;
    if (asked->by_cosine || places == asked->count || !of_shortlist)
        return true;
    const float *moved = work->prepared.vectors + (int64_t)query * asked->width;
    double squares = sum_terms(moved, moved, asked->width, true);
    double reach = reach_of(of_list) * work->scale;
    double farthest = sqrt(squares) + reach; /* from the origin, of a vector within reach */
    double error = (asked->width + 8) * (FLT_EPSILON * farthest * farthest + FLT_MIN);
    return top_score(of_shortlist) + error < (squares - reach * reach) / 2;
}
