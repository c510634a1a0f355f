/* From a dot product to a similarity, for C and CUDA alike, so that both devices give the same bits.
 *
 * The search multiplies scaled values. Where all values are small multiples of one power of two, that is
 * the `unit`, and the sums are exact integers. Otherwise each vector is divided by the power of two below
 * its norm, which rounds nothing and keeps every sum below 4. */
#pragma once

#include <stdbool.h>

#include "base/top_list.h"
#include "sparsum.h"

typedef struct scoring {
    sparsum_metric metric;
    bool center;
    int32_t min_overlap;
    double shrink;
    double unit;         /* or 0 */
    double noise;        /* a cosine up to this is a zero that rounding has hidden */
    bool screened;       /* the norms are moderate enough for a screen in float32 */
    const bool *allowed; /* as neighbours, for each vector, on the device that scores; or NULL */
} scoring;

/* What an entry counts as, before scaling. The mean is 0 unless the vectors are centred. */
SHARED_INLINE double scoring_value(const scoring *rule, float stored, double mean)
{
    return rule->metric == SPARSUM_JACCARD ? stored != 0 : stored - mean;
}

SHARED_INLINE double keep_bits(double number, uint64_t mask)
{
    uint64_t bits = double_bits(number) & mask;
    memcpy(&number, &bits, sizeof bits);
    return number;
}

/* A vector's `norm` is its length, or for Jaccard its number of non-zero entries. */
SHARED_INLINE double scoring_scale(const scoring *rule, double norm)
{
    return rule->unit > 0 ? rule->unit : norm > 0 ? keep_bits(norm, ~0ULL << 52) : 1;
}

/* The norm as the screen sees it: rounded down, so that it keeps its power of two. */
SHARED_INLINE float scoring_size(const scoring *rule, double norm)
{
    return rule->screened ? (float)keep_bits(norm, ~0ULL << 29) : 1;
}

/* A key for a top list, or 0 if the vector is no neighbour. `sum` is of scaled values. */
SHARED_INLINE uint64_t scoring_key(const scoring *rule, double sum, double query_norm, double norm,
                                   int32_t vector)
{
    double dot = sum * scoring_scale(rule, query_norm) * scoring_scale(rule, norm);
    if (dot <= rule->noise * query_norm * norm || (rule->allowed && !rule->allowed[vector]))
        return 0;
    if (rule->metric == SPARSUM_COSINE)
        dot /= fma(query_norm, norm, rule->shrink);
    else if (rule->metric == SPARSUM_JACCARD)
        dot /= query_norm + norm - dot + rule->shrink;
    return (float)dot > 0 ? top_key((float)dot, vector) : 0;
}

/* A cheap test that lets through every sum whose key could beat a given one. */
typedef struct screen {
    float slope, offset;
} screen;

SHARED_INLINE screen screen_for(const scoring *rule, double query_norm, uint64_t worst)
{
    screen line = {0, 0};
    double least = top_score(worst) * (1 - 0x1p-18);
    if (!rule->screened || least < 0x1p-40)
        return line;
    double scaled = least / (rule->unit > 0 ? rule->unit * rule->unit : scoring_scale(rule, query_norm));
    if (rule->metric == SPARSUM_COSINE) {
        line.slope = (float)(scaled * query_norm);
        line.offset = (float)(scaled * rule->shrink);
    } else if (rule->metric == SPARSUM_JACCARD) {
        line.slope = (float)(scaled / (1 + least));
        line.offset = (float)(scaled / (1 + least) * (query_norm + rule->shrink));
    } else {
        line.offset = (float)scaled;
    }
    return line;
}

enum { FLOAT_EXPONENT_BITS = 0x7f800000 };

SHARED_INLINE bool screen_passes(screen line, bool exact, float sum, float size)
{
    float scale = float_from_bits(float_bits(size) & FLOAT_EXPONENT_BITS);
    return sum > 0 && (exact ? sum : sum * scale) >= line.slope * size + line.offset;
}

/* With a unit, a vector's position and its value share one word, and words sort as positions do. */
enum { PACKED_POSITIONS = 1 << 24 };

SHARED_INLINE int64_t packed_floor(int32_t position)
{
    return ((int64_t)position - PACKED_POSITIONS / 2) * 256;
}

SHARED_INLINE int32_t packed_word(int32_t position, float value)
{
    return (int32_t)packed_floor(position) + ((int32_t)value & 255);
}

SHARED_INLINE int32_t packed_position(int32_t word)
{
    return (word >> 8) + PACKED_POSITIONS / 2;
}

SHARED_INLINE int32_t packed_value(int32_t word)
{
    return (int8_t)word;
}
