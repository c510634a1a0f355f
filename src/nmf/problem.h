/* A table made ready for V = W H with W, H >= 0, and what a device does to its factors.
 *
 * Both factors are kept as a row of `stride` floats for each row or column of V, with zeros beyond the rank.
 * Arrays are on the device unless a comment says otherwise. */
#ifndef SPARSUM_NMF_PROBLEM_H
#define SPARSUM_NMF_PROBLEM_H

#include "kernels/dense.h"

enum { SPARE_VECTORS = 8 };

typedef struct nmf_problem {
    workspace work;
    const struct nmf_steps *steps;
    void *state;    /* the steps' own, on the host */
    block sides[2]; /* V and its transpose, by sparsum_axis */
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
    float settled; /* if not 0, rows stop once they change by less than this share */
    float *plain;  /* gets the result */
    float *ahead;  /* the start; gets the result, pushed on by `push` times its change from `plain` */
    float push;
    int32_t gram_count; /* 1 for the Gram matrix of the new `ahead`; 2 for that of `plain` after it */
    double *grams;
    step_sums *sums;
} least_squares;

/* Multiplicative updates of one side's rows (Lee and Seung, 2001). */
typedef struct divergence {
    sparsum_axis axis;
    int32_t stride;
    const float *other;
    const double *totals; /* of the other side's components */
    float l1, l2;
    int32_t steps;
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

/* No result depends on the number of threads. */
typedef struct nmf_steps {
    /* Makes the state for strides up to `widest`; NULL if there is none. */
    void (*prepare)(nmf_problem *problem, int sides, int32_t stride, int32_t widest);
    void (*multiply)(nmf_problem *problem, sparsum_axis axis, const float *other, int32_t stride, float *to);
    void (*solve)(nmf_problem *problem, const least_squares *job);
    void (*update)(nmf_problem *problem, const divergence *job);
    entry_sums (*sum_entries)(nmf_problem *problem, const entry_summing *job);
} nmf_steps;

SIMD_DECLARE(nmf_steps, nmf_steps);
extern const nmf_steps NMF_ON_GPU;

/* The GPU's state, beyond the two sides. */
double nmf_gpu_bytes(double rows, double entries, double widest);

/* Puts the cells on the context's device. Without `both_sides`, only W can be fitted. Release the problem in
 * any case. */
sparsum_status problem_open(sparsum_context *context, const csr *cells, int32_t rank, bool both_sides,
                            nmf_problem *problem, sparsum_error *error);
void problem_release(nmf_problem *problem);

/* What problem_open takes on a device. */
double problem_bytes(const csr *cells, int32_t rank, bool both_sides, memory_space space);

static inline int32_t nmf_stride(const nmf_problem *problem, int32_t rank)
{
    return dense_stride(problem->work.context, problem->work.context->space, rank);
}

/* In svd_start.c: NNDSVD (Boutsidis and Gallopoulos, 2008), with `otherwise` in place of its zeros.
 * Components beyond V's rank are left as they are. */
void svd_start(nmf_problem *problem, int32_t rank, const factor_rows factors[2], float otherwise);
double svd_start_bytes(const csr *cells, int32_t rank);

#endif
