/* A table made ready for V = W H with W, H >= 0, and what a device does to its factors.
 *
 * Both factors are kept as a row of `stride` floats for each row or column of V, with zeros beyond the rank.
 */
#ifndef SPARSUM_NMF_PROBLEM_H
#define SPARSUM_NMF_PROBLEM_H

#include "table/block.h"

typedef struct nmf_problem {
    sparsum_context *context;
    block sides[2]; /* V and its transpose, by sparsum_axis */
    double sum, squares;
    double entropy; /* the sum of v log v - v, for KL */
    const struct nmf_steps *steps;
} nmf_problem;

/* One side's subproblem, for each row x:  minimise  x G x / 2 - b . x + l1 sum(x) + l2 |x|^2 / 2. */
typedef struct least_squares {
    int32_t rows, rank, stride;
    const double *gram;
    const float *products;
    float l1, l2;
    bool gradient; /* projected gradient steps, in place of coordinate sweeps */
    int32_t steps;
    float settled; /* if not 0, rows stop once they change by less than this share */
    float *plain;  /* gets the result */
    float *ahead;  /* the start; gets the result, pushed on by `push` times its change from `plain` */
    float push;
} least_squares;

typedef struct step_sums {
    double fit;      /* of b . x; or for KL of v log y, before the step */
    double gradient; /* the projected gradient's squared norm, before the step */
} step_sums;

/* Multiplicative updates of one side's rows (Lee and Seung, 2001). */
typedef struct divergence {
    const block *side;
    int32_t stride;
    const float *other;
    const float *totals; /* of the other side's components */
    float l1, l2;
    int32_t steps;
    bool measured;
    float *own;
} divergence;

/* No result depends on the number of threads. The scratch has stride x (stride + 1) floats. */
typedef struct nmf_steps {
    int32_t lanes; /* a stride is a multiple of this */
    void (*multiply)(const sparsum_context *context, const block *side, const float *other, int32_t stride,
                     float *to);
    void (*gram)(const sparsum_context *context, const float *rows, int32_t count, int32_t stride,
                 double *gram);
    /* Each row becomes its product with a square matrix. */
    void (*rotate)(const sparsum_context *context, float *rows, int32_t count, int32_t stride,
                   const float *matrix);
    step_sums (*solve)(const sparsum_context *context, const least_squares *job, float *scratch);
    step_sums (*update)(const sparsum_context *context, const divergence *job);
} nmf_steps;

SIMD_DECLARE(nmf_steps, nmf_steps);

enum { MOST_STRIDE = SPARSUM_MAX_RANK + 16 };

static inline int32_t nmf_stride(const nmf_problem *problem, int32_t rank)
{
    return (int32_t)divide_up(rank, problem->steps->lanes) * problem->steps->lanes;
}

/* In svd_start.c: NNDSVD (Boutsidis and Gallopoulos, 2008). Components beyond V's rank are left as they are.
 */
sparsum_status svd_start(const nmf_problem *problem, int32_t rank, float *const factors[2],
                         sparsum_error *error);

#endif
