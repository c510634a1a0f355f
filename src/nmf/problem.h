/* A table made ready for V = W H with W, H >= 0, and what a device does to its factors.
 *
 * Both factors are kept as a row of `stride` floats for each row or column of V, with zeros beyond the rank.
 * Arrays are on the device unless a comment says otherwise.
 *
 * Each rank has its own rows of V and W, and all of H. So only sums over rows pass between the ranks.
 */
#pragma once

#include "kernels/algebra/sparse.h"

enum { SPARE_VECTORS = 8 };

typedef struct nmf_problem {
    workspace work;
    arena host;
    const struct nmf_steps *steps;
    sparse_table table; /* V */
    float *fits;        /* on a GPU: of each piece of a row */
    double sum, squares;
    double entropy; /* the sum of v log v - v, for KL */
} nmf_problem;

typedef struct step_sums {
    double fit;      /* of b . x; or for KL of v log y, before the step */
    double gradient; /* the projected gradient's squared norm, before the step */
} step_sums;

/* One side's subproblem, for each row x:  minimise  x G x / 2 - b . x + l1 sum(x) + l2 |x|^2 / 2. */
typedef struct least_squares {
    int32_t rows, rank, stride;
    const double *gram;
    const float *products;
    float l1, l2;
    bool gradient; /* projected gradient steps, in place of coordinate sweeps */
    int32_t steps;
    float settled; /* if not 0, rows stop once they change by less than this share; only they are wanted */
    float *plain;  /* gets the result */
    float *ahead;  /* the start; gets the result, moved on by `extrapolation` times its change from `plain` */
    float extrapolation;
    int32_t gram_count; /* 1 for the Gram matrix of the new `ahead`; 2 for that of `plain` after it */
    double *grams;
    step_sums *sums;
} least_squares;

/* Multiplicative updates of one side's rows (Lee and Seung, 2001). */
typedef struct divergence {
    int32_t stride;
    const float *other;
    const double *totals; /* of the other side's components */
    float l1, l2;
    int32_t steps; /* for a device, 0 leaves the rows as they are, and their sums of ratios in `products` */
    float *own;
    float *products; /* scratch, the size of `own` */
    step_sums *sums; /* or NULL */
} divergence;

/* Over V's entries v with predictions y. */
typedef struct entry_sums {
    double values, products, logarithms; /* of v, v y and v log y */
} entry_sums;

typedef struct entry_summing {
    const float *factors[2]; /* NULL: y is v */
    int32_t stride;
    double scale; /* of y */
    bool logarithms;
} entry_summing;

/* The factors' rows that go with a part are its own. No result depends on the number of threads. */
typedef struct nmf_steps {
    void (*prepare)(nmf_problem *problem); /* or NULL */
    void (*solve)(nmf_problem *problem, const least_squares *job);
    void (*update)(nmf_problem *problem, const side_part *part, const divergence *job);
    /* Updates the rows by the sums of ratios in `products`. */
    void (*apply)(nmf_problem *problem, const divergence *job, int32_t rows);
    entry_sums (*sum_entries)(nmf_problem *problem, const side_part *part, const entry_summing *job);
} nmf_steps;

SIMD_DECLARE(nmf_steps, nmf_steps);
extern const nmf_steps NMF_ON_GPU;

/* Puts this rank's cells on the context's device. Without `both_sides`, only W can be fitted. The problem
 * starts as zeros; release it in any case. */
void problem_open(sparsum_context *context, const csr *cells, int32_t rank, bool both_sides,
                  nmf_problem *problem);
void problem_release(nmf_problem *problem);

/* The steps, over all parts and ranks. */
void problem_update(nmf_problem *problem, sparsum_axis axis, divergence job);
entry_sums problem_sum_entries(nmf_problem *problem, entry_summing job);

/* dense_gram and dense_sum_components, over all ranks. */
void problem_gram(nmf_problem *problem, sparsum_axis axis, factor_rows rows, bool exact, double *gram);
void problem_sum_components(nmf_problem *problem, sparsum_axis axis, factor_rows rows, double *sums);

static inline int32_t nmf_stride(const nmf_problem *problem, int32_t rank)
{
    return dense_stride(problem->work.context, problem->work.context->space, rank);
}

/* In svd_start.c: NNDSVD (Boutsidis and Gallopoulos, 2008), with `otherwise` in place of its zeros.
 * Components beyond V's rank are left as they are. */
void svd_start(nmf_problem *problem, int32_t rank, const factor_rows factors[2], float otherwise);
