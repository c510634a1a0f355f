/* Passes over a matrix's values that give the same bits on either device. */
#pragma once

#include <math.h>

#include "base/portable.h"
#include "runtime/context.h"

/* Statistics are summed in so many parts of the entries, and in each part by so many streams in turn. What is
 * left after the last turn goes to the first stream. */
enum { MOMENT_PARTS = 256, STREAMS = 16 };

/* Sums of the values less `shift`. */
typedef struct moments {
    double sum[STREAMS], squares[STREAMS];
    float lowest[STREAMS], highest[STREAMS];
} moments;

SHARED_INLINE void start_stream(moments *totals, int stream, float shift)
{
    totals->sum[stream] = totals->squares[stream] = 0;
    totals->lowest[stream] = totals->highest[stream] = shift;
}

SHARED_INLINE void add_value(moments *totals, int stream, float value, double shift)
{
    totals->sum[stream] += value - shift;
    totals->squares[stream] += TIMES(value - shift, value - shift);
    totals->lowest[stream] = value < totals->lowest[stream] ? value : totals->lowest[stream];
    totals->highest[stream] = value > totals->highest[stream] ? value : totals->highest[stream];
}

typedef struct weighing {
    sparsum_weighting weighting;
    const double *idf;     /* of the columns, and */
    const double *lengths; /* of the rows, if it needs them */
    double mean_length;
} weighing;

#define BM25_K1 1.2
#define BM25_B 0.75

/* What a row's length does to its values. */
SHARED_INLINE double row_term(const weighing *how, int32_t row)
{
    double length = how->lengths ? how->lengths[row] : 0;
    if (how->weighting == SPARSUM_WEIGHTING_HELLINGER)
        return length > 0 ? 1 / length : 0;
    return TIMES(BM25_K1, 1 - BM25_B + (length > 0 ? BM25_B * length / how->mean_length : 0));
}

/* Only the logarithm differs between devices. */
SHARED_INLINE double weighted_value(const weighing *how, double term, int32_t column, double value)
{
    switch (how->weighting) {
    case SPARSUM_WEIGHTING_HELLINGER:
        return sqrtf((float)(value * term));
    case SPARSUM_WEIGHTING_TFIDF:
        return value * how->idf[column];
    case SPARSUM_WEIGHTING_BM25:
        return how->idf[column] * value * (BM25_K1 + 1) / (value + term);
    default:
        return how->weighting == SPARSUM_WEIGHTING_LOG ? log1p(value) : value != 0;
    }
}

/* The results of these come to the host. The second returns the shift, which is the first value. */
struct csr;
void count_columns_cuda(sparsum_context *context, const struct csr *matrix, int32_t *counts);
float sum_moments_cuda(sparsum_context *context, const struct csr *matrix, moments *parts);
void sum_columns_cuda(sparsum_context *context, const struct csr *matrix, double *sums);

/* For values that the context's cache has on the GPU. It changes them in both places, and returns whether
 * every result fits in float32. */
bool weigh_cuda(sparsum_context *context, const struct csr *matrix, weighing how);

/* Gives a borrowed matrix new values: each less its column's shift, times the factor. The shifts are on the
 * host, or NULL. */
void shift_values_cuda(struct csr *matrix, const double *shifts, double factor);
