/* What one pass over a vector finds, on either device. The plan of a search is made from these. */
#pragma once

#include "base/random.h"
#include "neighbors/scoring.h"

typedef struct vector_facts {
    double squares;
    int64_t work;  /* its products with the entries of other vectors */
    uint64_t hash; /* of its stored entries, in any order */
    int32_t length;
    float largest;    /* magnitude */
    int32_t fineness; /* all values are multiples of 2^(FINENESS_ZERO - fineness); 0 if all are 0 */
    bool negative;
} vector_facts;

enum { FINENESS_ZERO = 1075 };

SHARED_INLINE void facts_merge(vector_facts *facts, const vector_facts *more)
{
    facts->squares += more->squares;
    facts->work += more->work;
    facts->hash += more->hash;
    facts->length += more->length;
    facts->largest = more->largest > facts->largest ? more->largest : facts->largest;
    facts->fineness = more->fineness > facts->fineness ? more->fineness : facts->fineness;
    facts->negative |= more->negative;
}

SHARED_INLINE int32_t fineness_of(double value)
{
    uint64_t bits = double_bits(value);
#ifdef __CUDA_ARCH__
    int zeros = __ffsll((long long)(bits | 1ULL << 52)) - 1;
#else
    int zeros = __builtin_ctzll(bits | 1ULL << 52);
#endif
    return value == 0 ? 0 : 2 * FINENESS_ZERO - (int32_t)(bits >> 52 & 0x7ff) - zeros;
}

/* `degree` is how many vectors have the dimension. */
SHARED_INLINE void facts_add(vector_facts *facts, int32_t dimension, int32_t degree, float stored,
                             double value)
{
    vector_facts entry = {value * value,
                          degree - 1,
                          random_mix(((uint64_t)dimension + 1) << 32 | float_bits(stored)),
                          1,
                          (float)fabs(value),
                          fineness_of(value),
                          value < 0};
    facts_merge(facts, &entry);
}

/* The extremes of some vectors' facts. It starts as zeros. */
typedef struct vector_survey {
    double most_squares;
    int64_t most_work;
    float largest;
    int32_t fineness;
    bool negative;
    bool tiny; /* some squares are too small to be screened in float32 */
} vector_survey;

SHARED_INLINE void survey_merge(vector_survey *all, const vector_survey *more)
{
    all->most_squares = more->most_squares > all->most_squares ? more->most_squares : all->most_squares;
    all->most_work = larger(all->most_work, more->most_work);
    all->largest = more->largest > all->largest ? more->largest : all->largest;
    all->fineness = more->fineness > all->fineness ? more->fineness : all->fineness;
    all->negative |= more->negative;
    all->tiny |= more->tiny;
}

SHARED_INLINE void survey_add(vector_survey *all, const vector_facts *one)
{
    vector_survey own = {one->squares,  one->work,     one->largest,
                         one->fineness, one->negative, one->squares > 0 && one->squares < 0x1p-80};
    survey_merge(all, &own);
}
