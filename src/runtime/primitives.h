/* Sort and scan on the GPU. CUB is slow to compile, so only primitives.cu includes it. */
#ifndef SPARSUM_RUNTIME_PRIMITIVES_H
#define SPARSUM_RUNTIME_PRIMITIVES_H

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

/* A stable sort. Its scratch is a little over 8 bytes a pair. */
sparsum_status gpu_sort(sparsum_context *context, const sort_pairs *pairs, sparsum_error *error);

/* Replaces each number by the sum of those before it. */
sparsum_status gpu_scan(sparsum_context *context, int32_t *numbers, int32_t count, sparsum_error *error);

/* The same without an allocation. A scratch of 64 kB and a byte for 16 numbers is enough. */
sparsum_status gpu_scan_in(sparsum_context *context, int32_t *numbers, int32_t count, void *scratch,
                           size_t scratch_bytes, sparsum_error *error);

#endif
