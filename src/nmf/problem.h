/* A table made ready for V = W H with W, H >= 0, and what a device does to its factors.
 *
 * Both factors are kept as a row of `stride` floats for each row or column of V, with zeros beyond the rank.
 * Arrays are on the device unless a comment says otherwise. */
#ifndef SPARSUM_NMF_PROBLEM_H
#define SPARSUM_NMF_PROBLEM_H

#include "table/block.h"

enum { SPARE_VECTORS = 8, MOST_STRIDE = SPARSUM_MAX_RANK + 16 };

typedef struct nmf_problem {
    sparsum_context *context;
    sparsum_error *error;
    arena memory; /* a step that fails leaves its status here, and later ones do nothing */
    const struct nmf_steps *steps;
    void *state;    /* the steps' own */
    block sides[2]; /* V and its transpose, by sparsum_axis */
    double sum, squares;
    double entropy; /* the sum of v log v - v, for KL */
} nmf_problem;

typedef struct factor_rows {
    float *values;
    int32_t count, stride;
} factor_rows;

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

/* Component c of `to` becomes component sources[c] of `from` times scales[c], or `otherwise` if that is not
 * above 0. Those from `count` on stay as they are. */
typedef struct rescaling {
    factor_rows from; /* no values: all ones */
    factor_rows to;
    int32_t count;
    const int32_t *sources; /* on the host, as are the scales. NULL: each its own */
    const double *scales;   /* NULL: 1 */
    float otherwise;
} rescaling;

/* The first `count` components become random numbers from `lowest` to `lowest + range`, and the others 0. */
typedef struct randomizing {
    factor_rows to;
    int32_t count;
    uint64_t seed;
    float lowest, range;
} randomizing;

enum { TOTALS, POSITIVE_SQUARES, NEGATIVE_SQUARES, COMPONENT_SUMS };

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
    int32_t lanes; /* a stride is a multiple of this */
    /* Makes the transpose if `sides` is 2, and the state for strides up to `widest`. */
    void (*prepare)(nmf_problem *problem, int sides, int32_t stride, int32_t widest);
    void (*multiply)(nmf_problem *problem, sparsum_axis axis, const float *other, int32_t stride, float *to);
    /* Short runs of rows are added up in float32, unless it is to be `exact`. */
    void (*gram)(nmf_problem *problem, factor_rows rows, bool exact, double *gram);
    /* Each row becomes its product with a square matrix, which is on the host. */
    void (*rotate)(nmf_problem *problem, factor_rows rows, const float *matrix);
    void (*solve)(nmf_problem *problem, const least_squares *job);
    void (*update)(nmf_problem *problem, const divergence *job);
    void (*rescale)(nmf_problem *problem, const rescaling *job);
    void (*randomize)(nmf_problem *problem, const randomizing *job);
    /* Gives COMPONENT_SUMS lines of a stride each. */
    void (*sum_components)(nmf_problem *problem, factor_rows rows, double *sums);
    entry_sums (*sum_entries)(nmf_problem *problem, const entry_summing *job);
} nmf_steps;

SIMD_DECLARE(nmf_steps, nmf_steps);
extern const nmf_steps NMF_ON_GPU;

/* The GPU's state, beyond the two sides. */
double nmf_gpu_bytes(double rows, double entries, double widest);

/* Puts the cells on the context's device. Without `both_sides`, only W can be fitted. Release the problem in
 * any case. */
sparsum_status problem_open(nmf_problem *problem, const csr *cells, int32_t rank, bool both_sides);
void problem_release(nmf_problem *problem);

/* What problem_open takes on a device. */
double problem_bytes(const csr *cells, int32_t rank, bool both_sides, memory_space space);

void problem_fetch(nmf_problem *problem, void *on_host, const void *from, size_t bytes);
void problem_put(nmf_problem *problem, void *to, const void *on_host, size_t bytes);

/* Reports progress, and returns whether all is well. */
bool problem_goes_on(nmf_problem *problem, const char *stage, double fraction);

static inline bool problem_is_well(const nmf_problem *problem)
{
    return problem->memory.status == SPARSUM_OK;
}

static inline int32_t nmf_stride(const nmf_problem *problem, int32_t rank)
{
    return (int32_t)divide_up(rank, problem->steps->lanes) * problem->steps->lanes;
}

/* In svd_start.c: NNDSVD (Boutsidis and Gallopoulos, 2008), with `otherwise` in place of its zeros.
 * Components beyond V's rank are left as they are. */
void svd_start(nmf_problem *problem, int32_t rank, const factor_rows factors[2], float otherwise);
double svd_start_bytes(const csr *cells, int32_t rank);

#endif
