/* For als_simd.c: the product of a row's Gram matrix with a vector, by a pass over the row's entries. It
 * takes two multiply-adds for each dimension of an entry, where forming the matrix takes half as many as
 * there are dimensions. */
#pragma once

#include "factor/als_step.h"
#include "runtime/simd.h"

enum { VECTORS = ALS_BLOCK / LANES, RUN = 32 };

enum { LEAST_WIDTH = 40, MOST_PASSED = 8192, NEAR_FLOATS = 1 << 16 };

/* Entries of no weight fill them up to a multiple of QUAD_LANES, and a run more can be fetched. */
typedef struct row_entries {
    int64_t count;
    const float *rows[MOST_PASSED + QUAD_LANES + RUN];
    float weights[MOST_PASSED + QUAD_LANES];
} row_entries;

/* A longer row comes from a slower cache in every pass, which only a wider matrix makes up for. */
static inline bool passes_pay(const als_step *step, int32_t entries)
{
    return step->width >= LEAST_WIDTH && (step->rounds + 1LL) * 6 <= step->width &&
           entries <= MOST_PASSED >> (step->rounds <= 2 ? 0 : (ALS_BLOCK - step->width) / OCTET);
}

static void list_entries(const als_step *step, const char *others, int64_t row_bytes, int64_t row,
                         row_entries *list)
{
    const block *cells = &step->own.cells;
    int64_t first = cells->offsets[row];
    int64_t count = cells->offsets[row + 1] - first;
    list->count = divide_up(count, QUAD_LANES) * QUAD_LANES;
    for (int64_t at = 0; at < count; at++)
        list->rows[at] = (const float *)(others + cells->indices[first + at] * row_bytes);
    for (int64_t at = count; at < list->count + RUN; at++)
        list->rows[at] = (const float *)(others + cells->indices[first] * row_bytes);
    for (int64_t at = 0; at < count; at++)
        list->weights[at] = step->gram ? cells->values[first + at] : 1;
    memset(list->weights + count, 0, QUAD_LANES * sizeof(float));
}

/* Lanes beyond the width may hold anything. */
ALWAYS_INLINE floats load_within(const float *row, int64_t at, int width)
{
    floats values = simd_load(row + at * LANES);
    for (int64_t lane = width - at * LANES; lane < LANES; lane++)
        values[lane] = 0;
    return values;
}

/* `count` is a multiple of QUAD_LANES. */
ALWAYS_INLINE void pass_run(const row_entries *entries, int64_t first, int64_t count, int width,
                            const floats *vector, floats *to)
{
    int vectors = (width + LANES - 1) / LANES;
    const float *const *rows = entries->rows + first;
    float shares[RUN];
    for (int64_t entry = 0; entry < count; entry += QUAD_LANES) {
        floats products[QUAD_LANES] = {0};
#pragma GCC unroll 16
        for (int at = 0; at < vectors; at++)
#pragma GCC unroll 4
            for (int next = 0; next < QUAD_LANES; next++)
                products[next] += load_within(rows[entry + next], at, width) * vector[at];
        float_quad weights;
        memcpy(&weights, entries->weights + first + entry, sizeof weights);
        weights *= simd_sum_each(products);
        memcpy(shares + entry, &weights, sizeof weights);
    }
    floats sums[VECTORS] = {0};
    bool distant = entries->count * width > NEAR_FLOATS;
    for (int64_t entry = 0; entry < count; entry++) {
#pragma GCC unroll 4
        for (int64_t at = 0; at < width; at += CACHE_LINE / sizeof(float))
            if (distant)
                __builtin_prefetch(rows[entry + RUN] + at);
#pragma GCC unroll 16
        for (int64_t at = 0; at < vectors; at++)
            sums[at] += simd_load(rows[entry] + at * LANES) * shares[entry];
    }
#pragma GCC unroll 16
    for (int at = 0; at < vectors; at++)
        to[at] += sums[at];
}

ALWAYS_INLINE void pass_of_width(const row_entries *entries, int width, const floats *vector, floats *to)
{
    for (int64_t first = 0; first < entries->count; first += RUN)
        pass_run(entries, first, smaller(RUN, entries->count - first), width, vector, to);
}

/* Adds the product to `to`, whose lanes beyond the width then mean nothing. */
static void pass_over(const row_entries *entries, int32_t width, const floats *vector, floats *to)
{
    switch (width) {
    case 40:
        pass_of_width(entries, 40, vector, to);
        break;
    case 48:
        pass_of_width(entries, 48, vector, to);
        break;
    case 56:
        pass_of_width(entries, 56, vector, to);
        break;
    default:
        pass_of_width(entries, ALS_BLOCK, vector, to);
    }
}
