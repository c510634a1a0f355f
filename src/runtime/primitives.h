/* Sort and scan on the GPU. CUB is slow to compile, so only primitives.cu includes it. */
#pragma once

#include "runtime/arena.h"

/* Pairs of a key, from 0 and below `key_limit`, and a value of any 4-byte type. */
typedef struct sort_pairs {
    int32_t count;
    int64_t key_limit;
    const int32_t *keys;
    const void *values;
    int32_t *sorted_keys;
    void *sorted_values;
} sort_pairs;

/* A stable sort. */
sparsum_status gpu_sort(sparsum_context *context, const sort_pairs *pairs);

/* Pairs in the first of two arrays, with keys of so many bits. */
typedef struct wide_pairs {
    int32_t count;
    int key_bits;
    uint64_t *keys[2];
    uint32_t *values[2];
} wide_pairs;

/* A stable sort, which uses both arrays, and swaps them so that the sorted ones come first. */
sparsum_status gpu_sort_wide(sparsum_context *context, wide_pairs *pairs);

/* Replaces each number by the sum of those before it. */
sparsum_status gpu_scan(sparsum_context *context, int32_t *numbers, int32_t count);

static inline int64_t scan_bytes(int64_t count)
{
    return (1 << 16) + count / 16;
}

/* The same without an allocation, in a scratch of that size. */
sparsum_status gpu_scan_in(sparsum_context *context, int32_t *numbers, int32_t count, void *scratch,
                           size_t scratch_bytes);
