/* Half steps of ALS over a whole table, which a fit and new rows both take. Above ALS_BLOCK dimensions a side
 * is refitted in blocks of them (Rendle, Krichene, Zhang and Koren, 2021). */
#pragma once

#include "factor/als_step.h"
#include "factor/problem.h"

/* Of the values' variance. A table without noise would otherwise have no penalty left. */
static const double LEAST_NOISE = 1e-6;

/* What the last half step found out about a side. */
typedef struct side_sums {
    double figures[ROW_FIGURES];
    double squares[MOST_STRIDE], variances[MOST_STRIDE]; /* of each dimension */
    double all_squares;
} side_sums;

typedef struct als_solver {
    sparsum_context *context;
    als_device device;
    const als_steps *steps;
    als_step step; /* what all steps have in common */
    row_share share;
    als_side sides[2]; /* every rank has all the factors, and refits its own rows and columns */
    int32_t rank, stride, block_width;
    value_summary values;
    float median; /* of implicit values; otherwise 0 */
    bool implicit;
    bool exhaustive; /* rows are solved in full, and in no less than float32 */
    side_sums found[2];
    float *penalties, *fetched; /* these are on the device */
    double *sums, *grams[2];
} als_solver;

static inline int32_t block_width(int32_t rank)
{
    return (int32_t)divide_up(divide_up(rank, divide_up(rank, ALS_BLOCK)), OCTET) * OCTET;
}

static inline int32_t end_of_blocks(const als_solver *solver)
{
    return (int32_t)divide_up(solver->rank, OCTET) * OCTET;
}

/* A rough time of one core for an iteration. */
static inline double als_sweep_seconds(const csr *shape, int32_t rank)
{
    return ((double)shape->entries + 30.0 * shape->rows + 30.0 * shape->columns) * rank *
           (block_width(rank) + 16) * 2e-11;
}

/* All but the cells come times `scale`. */
als_solver als_for(const factor_model *model, value_summary values, float scale);

/* Takes all the memory. Close the solver whether or not this succeeds. */
void als_open(sparsum_context *context, memory_space space, const csr *cells, bool both_sides, bool uncertain,
              als_solver *solver);
void als_close(als_solver *solver);

/* `penalties` has a number for each dimension, and is on the host. */
void als_half_step(als_solver *solver, sparsum_axis axis, const float *penalties, double fraction);

/* These fill `found` and `grams` for a side, from all ranks. */
void als_add_up(als_solver *solver, sparsum_axis axis);
void als_find_gram(als_solver *solver, sparsum_axis axis, bool exact);
