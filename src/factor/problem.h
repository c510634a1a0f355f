/* What any solver is given, and how it reports an iteration. */
#pragma once

#include "factor/factor_model.h"
#include "kernels/baseline.h"
#include "table/weighting.h"

enum { BIAS_PENALTY = 3 };

/* With next to no penalty, a fit from random factors runs off along whichever valley it starts in. So it
 * first takes this many steps, with a penalty that starts high and halves. */
enum { WARM_UP_STEPS = 10 };

/* What a solver makes of the table's values. */
typedef struct value_map {
    float scale, mean; /* the mean is scaled already */
} value_map;

SHARED_INLINE float value_centered(value_map map, float value)
{
    return value * map.scale - map.mean;
}

/* The last two come from an even sample of the values, without zeros: up to 65,536 if the median matters. */
typedef struct value_summary {
    value_statistics all;
    float median; /* of their sizes; 0 if there is none */
    float small;  /* one in a hundred is smaller */
} value_summary;

/* The matrix must have entries. */
value_summary summarize_values(sparsum_context *context, const csr *matrix, bool median_matters);

typedef struct factor_problem {
    const char *name; /* of the table */
    const csr *matrix;
    const int32_t *degrees[2];      /* entries in each row and column */
    int32_t filled[2];              /* rows and columns that have any */
    sparsum_factor_options options; /* with every default filled in */
    bool iterations_given;
    int32_t rank; /* that the solver takes; the model's further dimensions are 0 */
    value_summary values;
    double deviation;    /* the root mean square of the values less the model's mean; 1 if implicit */
    double start_lambda; /* of the warm-up; 0 if there is none */
    int32_t start;       /* which of the seed's random starts */
    float scale;         /* of all but the matrix and the options, while a solver has them (scaling.h) */
    const weighting_statistics *weighting;
    factor_model arrays;    /* on the host: the solver fills its vectors and biases */
    baseline_fit *baseline; /* which the first report lets proceed */
    pair_batch *test;       /* in the model's numbers; NULL without a test table */
    int64_t test_batches, seen_pairs;
    const bool *left_out;  /* for each record of the test, or NULL */
    double compute_before; /* the context's compute time when the fit began */
} factor_problem;

/* Start 0 has the seed itself. */
SHARED_INLINE uint64_t start_seed(uint64_t seed, int32_t start)
{
    return seed + ((uint64_t)start << 48);
}

/* Scores the test table, if there is one, against `current`, which lies on the context's device, and calls
 * the caller back, in the user's units. Fails if the fit has overflowed. The time is not charged to the
 * method. */
void problem_report(sparsum_context *context, const factor_problem *problem, int32_t iteration,
                    double squared_error, double penalty, const factors *current);
