/* The n best of a stream of (score, index), for C and CUDA. A pair is one 64-bit key that is greater
 * for a higher score, then for an earlier index; so the result doesn't depend on the order of arrival.
 * A list is a heap with its worst key first. It starts as zeros, which are below every key. */
#pragma once

#include <math.h>

#include "base/portable.h"

SHARED_INLINE uint64_t top_key(float score, int32_t index)
{
    uint32_t bits = float_bits(score);
    bits = bits > 0x80000000U ? ~bits : bits | 0x80000000U; /* -0 ties with 0 */
    return (uint64_t)bits << 32 | (uint32_t) ~(uint32_t)index;
}

SHARED_INLINE int32_t top_index(uint64_t key)
{
    return (int32_t) ~(uint32_t)key;
}

SHARED_INLINE float top_filled_score(uint64_t key)
{
    uint32_t bits = (uint32_t)(key >> 32);
    return float_from_bits(bits & 0x80000000U ? bits & 0x7fffffffU : ~bits);
}

/* Minus infinity for an empty place. */
SHARED_INLINE float top_score(uint64_t key)
{
    float score = top_filled_score(key);
    return key ? score : -INFINITY;
}

/* Drops the worst key for this one. */
SHARED_INLINE void top_replace_worst(uint64_t *list, int32_t count, uint64_t key)
{
    int32_t at = 0;
    while (at < count / 2) {
        int32_t child = 2 * at + 1;
        if (child + 1 < count && list[child + 1] < list[child])
            child++;
        if (list[child] >= key)
            break;
        list[at] = list[child];
        at = child;
    }
    list[at] = key;
}

SHARED_INLINE void top_offer(uint64_t *list, int32_t count, uint64_t key)
{
    if (key > list[0])
        top_replace_worst(list, count, key);
}

/* Turns the heap into a list with the best first, and the empty places last. */
SHARED_INLINE void top_sort(uint64_t *list, int32_t count)
{
    for (int32_t last = count - 1; last > 0; last--) {
        uint64_t worst = list[0];
        top_replace_worst(list, last, list[last]);
        list[last] = worst;
    }
}
