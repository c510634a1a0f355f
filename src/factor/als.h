/* Alternating least squares, for ratings and for implicit data. */
#pragma once

#include "factor/problem.h"

/* Before a variational fit begins. */
enum { PLAIN_ITERATIONS = 2 };

/* No product has a higher rank than the table has rows or columns. Further dimensions could only share out
 * the same fit, which leaves the systems singular and each variance too large. */
static inline int32_t als_rank(int32_t asked, int32_t rows, int32_t columns)
{
    return (int32_t)smaller(asked, smaller(rows, columns));
}

/* For a problem that has just its options and the matrix's shape: the time on one core, and the job_plan. */
double als_seconds(const factor_problem *problem);
void als_plan(sparsum_context *context, const factor_problem *problem);

/* For each rank. Fills the model's factors; and for a variational fit, what its objective has learnt. */
sparsum_status als_fit(sparsum_context *context, const factor_problem *problem);

/* Fits new rows to a model's columns, on the device that suits this and so many seconds of a core after it.
 * `rows` comes with zeroed arrays. */
void als_fold_in(sparsum_context *context, const char *name, const factor_model *model, const csr *cells,
                 double later_seconds, const factor_side *rows);
