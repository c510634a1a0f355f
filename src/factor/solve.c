#include "factor/solve.h"

#include <math.h>

#include "dist/thread_ranks.h"
#include "factor/als.h"
#include "factor/ccd.h"
#include "factor/scaling.h"

enum {
    SMALL_FIT = 1 << 12, /* entries x rank */
    STEP_ENTRIES = 64,   /* a step costs at least as much as these */
    STARTS = 12,
    TRIAL_ITERATIONS = 5
};

bool factor_can_be_thorough(const factor_problem *problem)
{
    return problem->start_lambda > 0 &&
           larger(csr_all_entries(problem->matrix), STEP_ENTRIES) * problem->rank <= SMALL_FIT;
}

static sparsum_status run_solver(sparsum_context *member, void *data)
{
    const factor_problem *problem = data;
    return (problem->options.solver == SPARSUM_FACTOR_CCD ? ccd_fit : als_fit)(member, problem);
}

static void keep_loss(void *loss, const sparsum_iteration *iteration)
{
    *(double *)loss = iteration->loss;
}

/* A few entries can leave two valleys, with opposite signs, that no warm-up tells apart. */
static void choose_start(sparsum_context *context, factor_problem *problem)
{
    double loss = 0;
    double least = INFINITY;
    factor_problem trial = *problem;
    trial.test = NULL;
    trial.options.iterations = TRIAL_ITERATIONS;
    trial.options.on_iteration = keep_loss;
    trial.options.iteration_data = &loss;
    for (; trial.start < STARTS && context_ok(context); trial.start++) {
        run_on_ranks(context, run_solver, &trial);
        /* Only a clear gain counts, so that rounding chooses nothing. */
        if (loss < 0.99 * least) {
            least = loss;
            problem->start = trial.start;
        }
    }
}

void factor_solve(sparsum_context *context, factor_problem *problem)
{
    problem->arrays.factors.rank = problem->rank;
    scaling_apply(problem);
    if (factor_can_be_thorough(problem))
        choose_start(context, problem);
    if (run_on_ranks(context, run_solver, problem) == SPARSUM_OK)
        scaling_undo(context, problem);
}
