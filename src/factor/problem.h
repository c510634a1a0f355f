/* What any solver is given, and how it reports an iteration. */
#ifndef SPARSUM_FACTOR_PROBLEM_H
#define SPARSUM_FACTOR_PROBLEM_H

#include "kernels/factors.h"
#include "table/csr.h"

enum { BIAS_PENALTY = 3 };

typedef struct factor_problem {
    const char *name; /* of the table */
    const csr *matrix;
    const int32_t *degrees[2];      /* entries in each row and column */
    sparsum_factor_options options; /* with every default filled in */
    factors model;                  /* on the host: the solver fills its vectors and biases */
    pair_batch *test;               /* in the model's numbers; NULL without a test table */
    int64_t test_batches;
    double compute_before; /* the context's compute time when the fit began */
} factor_problem;

/* Scores the test table, if there is one, against `current`, which lies on the context's device, and calls
 * the caller back. Fails if the fit has overflowed. The time is not charged to the method. */
sparsum_status problem_report(sparsum_context *context, const factor_problem *problem, int32_t iteration,
                              double squared_error, double penalty, const factors *current,
                              sparsum_error *error);

#endif
