/* Random numbers from a seed and a counter, so that neither order nor device can change them. */
#pragma once

#include "base/portable.h"

/* The output function of SplitMix64 (Steele, Lea and Flood, 2014). */
SHARED_INLINE uint64_t random_mix(uint64_t bits)
{
    bits += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* A multiple of 2^-24 in [0, 1). */
SHARED_INLINE float random_uniform(uint64_t seed, uint64_t counter)
{
    return (float)(random_mix(random_mix(seed) + counter) >> 40) * (1.0F / 16777216.0F);
}

/* A draw's place among `count` things, in a sample of at most `size`. So few are each taken once, in order.
 */
static inline int64_t sampled_place(int64_t count, int64_t size, int64_t draw)
{
    return count <= size ? draw : (int64_t)(random_mix((uint64_t)draw) % (uint64_t)count);
}
