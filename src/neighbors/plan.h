/* The order in which a search takes vectors and dimensions, and which of their products are dense.
 *
 * Vectors get positions by falling work, and dimensions get ranks by falling degree, so the entries crowd
 * into one corner. Positions are cut into classes. For a query of class i and a candidate of class j, the
 * dimensions ranked below depths[i][j] are multiplied as dense arrays, and the others entry by entry. */
#pragma once

#include "neighbors/facts.h"
#include "runtime/arena.h"

enum { MOST_CLASSES = 24, CLASS_STEP = 256, SIZE_BUCKETS = 1024, BUCKET_BITS = 4 };

/* Vectors with less work come last, in their own order, which keeps the passes over millions of them in step.
 */
enum { LITTLE_WORK = 128 };

typedef struct staircase {
    int32_t classes;
    int32_t starts[MOST_CLASSES + 1];           /* multiples of CLASS_STEP, but for the last */
    int32_t depths[MOST_CLASSES][MOST_CLASSES]; /* never rising along either index */
    int64_t first_cells[MOST_CLASSES + 1];      /* in the dense copy, where class j is depths[0][j] deep */
} staircase;

/* `positions` and `work` are on the host, and the other arrays on the device that searches. */
typedef struct search_plan {
    scoring rule;
    int32_t vectors, dimensions, entries;
    int32_t largest;    /* magnitude, in units, if there is a unit */
    int32_t *order;     /* the vector at each position */
    int32_t *positions; /* of each vector */
    int32_t *ranks;     /* of each dimension */
    int32_t *offsets;   /* by position, like the next three: where its entries start */
    int64_t *work;
    double *norms;
    float *sizes; /* scoring_size, with zeros up to a multiple of CLASS_STEP */
    int32_t dimensions_of_size[SIZE_BUCKETS];
    staircase stairs;
} search_plan;

/* What a device pays, in dense multiplications. */
typedef struct dense_costs {
    double product;      /* for one product of two entries */
    double pair;         /* for a pair of vectors that has any dense part */
    bool sparse_queries; /* its dense part skips the dimensions that the query lacks */
    int32_t depth_step;
    int32_t most_depth, most_width;
    double most_cells;
} dense_costs;

/* Sixteen buckets for each power of two, the largest numbers first. The order is a stable sort by these. */
SHARED_INLINE int32_t bucket_of(int64_t number)
{
    int shift = (int)larger(bits_for(number + 1) - 1 - BUCKET_BITS, 0);
    return SIZE_BUCKETS - 1 - (int32_t)((shift << BUCKET_BITS) + (number >> shift));
}

SHARED_INLINE int32_t bucket_of_vector(const vector_facts *facts)
{
    return bucket_of(larger(facts->work, LITTLE_WORK - 1));
}

/* Where a device fills the arrays by position. The offsets take the lengths, to be added up. */
typedef struct position_arrays {
    int32_t *lengths;
    int64_t *work;
    double *norms;
    float *sizes;
} position_arrays;

SHARED_INLINE void place_vector(const scoring *rule, const vector_facts *facts, int32_t position,
                                position_arrays to)
{
    to.lengths[position] = facts->length;
    to.work[position] = facts->work;
    to.norms[position] = rule->metric == SPARSUM_JACCARD ? facts->squares : sqrt(facts->squares);
    to.sizes[position] = scoring_size(rule, to.norms[position]);
}

/* `plan` comes with its sizes and the user's part of the rule. The device can sum values from `lowest` to
 * `highest` units exactly. */
sparsum_status plan_arithmetic(const sparsum_context *context, const vector_survey *survey, int lowest,
                               int highest, search_plan *plan);

/* After that, fills all but the staircase, on the host. */
sparsum_status plan_order(arena *memory, const vector_facts *facts, const int32_t *degrees,
                          search_plan *plan);

/* How many dimensions have about this degree or more. */
int32_t plan_dimensions_from(const search_plan *plan, int64_t degree);

void plan_staircase(const sparsum_context *context, search_plan *plan, dense_costs costs);

SHARED_INLINE int32_t staircase_class(const staircase *stairs, int32_t position)
{
    return lower_bound(stairs->starts, 1, stairs->classes, (int64_t)position + 1) - 1;
}

/* The first class for which a query with these depths takes the dimension entry by entry. */
SHARED_INLINE int32_t first_sparse_class(const int32_t *depths, int32_t classes, int32_t rank)
{
    int32_t first = 0;
    while (first < classes) {
        int32_t middle = (first + classes) / 2;
        if (depths[middle] > rank)
            first = middle + 1;
        else
            classes = middle;
    }
    return first;
}
