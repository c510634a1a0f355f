/* What code that is compiled as both C and CUDA needs, and integer helpers for both. */
#pragma once

#include <float.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define SHARED_INLINE static inline __host__ __device__
#else
#define SHARED_INLINE static inline
#endif

/* For a function whose arguments are constants that should specialise its loop. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* A product of doubles that no compiler fuses with a sum. */
#ifdef __CUDA_ARCH__
#define TIMES(a, b) __dmul_rn(a, b)
#else
#define TIMES(a, b) ((a) * (b))
#endif

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum { CACHE_LINE = 64 };

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The tokenizer and the model file need a little-endian machine."
#endif

SHARED_INLINE int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

SHARED_INLINE int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

SHARED_INLINE int64_t divide_up(int64_t count, int64_t size)
{
    return (count + size - 1) / size;
}

SHARED_INLINE uint32_t float_bits(float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

SHARED_INLINE float float_from_bits(uint32_t bits)
{
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

SHARED_INLINE uint64_t double_bits(double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

/* Infinity becomes the largest float. */
SHARED_INLINE float nearest_float(double number)
{
    return number > FLT_MAX ? FLT_MAX : number < -FLT_MAX ? -FLT_MAX : (float)number;
}

/* The first position in [begin, end) whose value is at least `value`, or `end`. */
SHARED_INLINE int32_t lower_bound(const int32_t *sorted, int32_t begin, int32_t end, int64_t value)
{
    while (begin < end) {
        int32_t middle = begin + (end - begin) / 2;
        if (sorted[middle] < value)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

/* How many bits hold every number below `count`; at least 1. */
SHARED_INLINE int bits_for(int64_t count)
{
#ifdef __CUDA_ARCH__
    return count <= 2 ? 1 : 64 - __clzll(count - 1);
#else
    return count <= 2 ? 1 : 64 - __builtin_clzll((uint64_t)count - 1);
#endif
}
