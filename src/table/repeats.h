/* Merging the records of one cell, for C and CUDA alike. */
#pragma once

#include <math.h>

#include "base/portable.h"
#include "sparsum.h"

/* Their positions among the values and times, in the order of the input. Each is a uint32_t. */
typedef struct cell_records {
    const void *positions;
    int64_t stride; /* in bytes */
    int64_t count;
} cell_records;

SHARED_INLINE uint32_t position_of(cell_records own, int64_t at)
{
    uint32_t position;
    memcpy(&position, (const char *)own.positions + at * own.stride, sizeof position);
    return position;
}

/* The same in any order. Adding and subtracting a large number rounds a value to a grid on which the sum is
 * exact; what that leaves over is added up on a finer one. */
SHARED_INLINE double sum_cell(cell_records own, const float *values)
{
    float largest = 0;
    for (int64_t at = 0; at < own.count; at++) {
        float size = fabsf(values[position_of(own, at)]);
        largest = size > largest ? size : largest;
    }
    double coarse = 4 * (double)own.count * largest;
    double fine = 4 * (double)own.count * coarse * DBL_EPSILON;
    double sum = 0;
    double rest = 0;
    for (int64_t at = 0; at < own.count; at++) {
        double value = values[position_of(own, at)];
        double rounded = (value + coarse) - coarse;
        sum += rounded;
        rest += (value - rounded + fine) - fine;
    }
    return sum + rest;
}

/* The value of one cell; beyond float32 when the rule refuses its records. */
SHARED_INLINE double merge_cell(cell_records own, const float *values, const double *times,
                                sparsum_repeats rule)
{
    double highest = -INFINITY;
    uint32_t latest = position_of(own, 0);
    for (int64_t at = 0; at < own.count; at++) {
        uint32_t position = position_of(own, at);
        highest = fmax(highest, (double)values[position]);
        if (!times || times[position] >= times[latest])
            latest = position;
    }
    switch (rule) {
    case SPARSUM_REPEATS_SUM:
        return sum_cell(own, values);
    case SPARSUM_REPEATS_MEAN:
        return sum_cell(own, values) / (double)own.count;
    case SPARSUM_REPEATS_MAX:
        return highest;
    case SPARSUM_REPEATS_ERROR:
        return INFINITY;
    default:
        return values[latest];
    }
}
