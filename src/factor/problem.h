/* What any solver is given, and how it reports an iteration. */
#ifndef SPARSUM_FACTOR_PROBLEM_H
#define SPARSUM_FACTOR_PROBLEM_H

#include "factor/factor_model.h"
#include "table/weighting.h"

enum { BIAS_PENALTY = 3 };

/* The last two come from an even sample of the values, without zeros: up to 65,536 where the median matters.
 */
typedef struct value_summary {
    value_statistics all;
    float median; /* of their sizes; 0 if there is none */
    float small;  /* one in a hundred is smaller */
} value_summary;

/* The matrix must have entries. */
sparsum_status summarize_values(sparsum_context *context, const csr *matrix, bool median_matters,
                                value_summary *summary, sparsum_error *error);

typedef struct factor_problem {
    const char *name; /* of the table */
    const csr *matrix;
    const int32_t *degrees[2];      /* entries in each row and column */
    sparsum_factor_options options; /* with every default filled in */
    value_summary values;
    const weighting_statistics *weighting;
    factor_model arrays; /* on the host: the solver fills its vectors and biases */
    pair_batch *test;    /* in the model's numbers; NULL without a test table */
    int64_t test_batches;
    double compute_before; /* the context's compute time when the fit began */
} factor_problem;

/* Scores the test table, if there is one, against `current`, which lies on the context's device, and calls
 * the caller back. Fails if the fit has overflowed. The time is not charged to the method. */
sparsum_status problem_report(sparsum_context *context, const factor_problem *problem, int32_t iteration,
                              double squared_error, double penalty, const factors *current,
                              sparsum_error *error);

#endif
