/* An iteration refits H and then W. With HALS, each side then runs ahead along its change, by a share that
 * grows while the error falls and shrinks when it doesn't (Ang and Gillis, 2019). */
#include "nmf/fit.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

enum { JUDGED_ITERATIONS = 10, PROJECTING_SWEEPS = 1000, PROJECTING_UPDATES = 100 };

static int32_t rows_of(const nmf_fit *fit, int axis)
{
    return axis == SPARSUM_ROWS ? fit->problem->sides->rows : fit->problem->sides->columns;
}

static size_t bytes_of(const nmf_fit *fit, int axis)
{
    return (size_t)rows_of(fit, axis) * (size_t)fit->stride * sizeof(float);
}

double fit_bytes(double rows, double columns, double stride)
{
    return 4 * stride * (2 * (rows + columns) + fmax(rows, columns)) + 24 * stride * stride;
}

sparsum_status fit_prepare(nmf_fit *fit, arena *memory, sparsum_error *error)
{
    int64_t stride = fit->stride = nmf_stride(fit->problem, fit->options.rank);
    for (int axis = 0; axis < 2; axis++) {
        fit->plain[axis] = arena_take(memory, 1, bytes_of(fit, axis), error);
        fit->ahead[axis] = arena_take(memory, 1, bytes_of(fit, axis), error);
        fit->grams[axis] = arena_take(memory, stride * stride, sizeof(double), error);
    }
    fit->products =
        arena_take(memory, larger(rows_of(fit, 0), rows_of(fit, 1)) * stride, sizeof(float), error);
    fit->scratch = arena_take(memory, stride * (stride + 1), sizeof(float), error);
    return memory->status;
}

void fit_totals(const nmf_fit *fit, const float *factor, int32_t rows, double *totals)
{
    memset(totals, 0, (size_t)fit->stride * sizeof *totals);
    for (int64_t row = 0; row < rows; row++)
        for (int32_t at = 0; at < fit->stride; at++)
            totals[at] += factor[row * fit->stride + at];
}

static double penalty_of(const nmf_fit *fit, const float *factor, int axis)
{
    double penalty = 0;
    for (int64_t at = 0;
         (fit->options.l1 > 0 || fit->options.l2 > 0) && at < (int64_t)rows_of(fit, axis) * fit->stride; at++)
        penalty += factor[at] * (fit->options.l1 + fit->options.l2 / 2 * factor[at]);
    return penalty;
}

static step_sums refit(const nmf_fit *fit, int axis, least_squares job)
{
    const nmf_problem *problem = fit->problem;
    problem->steps->gram(problem->context, fit->ahead[!axis], rows_of(fit, !axis), fit->stride,
                         fit->grams[!axis]);
    problem->steps->multiply(problem->context, &problem->sides[axis], fit->ahead[!axis], fit->stride,
                             fit->products);
    job.rows = rows_of(fit, axis);
    job.rank = fit->options.rank;
    job.stride = fit->stride;
    job.gram = fit->grams[!axis];
    job.products = fit->products;
    job.l1 = nearest_float(fit->options.l1);
    job.l2 = nearest_float(fit->options.l2);
    job.plain = fit->plain[axis];
    job.ahead = fit->ahead[axis];
    return problem->steps->solve(problem->context, &job, fit->scratch);
}

/* |V - W H|^2 = |V|^2 - 2 <V H', W> + <W'W, H H'>, which needs no pass over V. Returns the gradient's norm.
 */
static double iterate_squares(const nmf_fit *fit, float push, sparsum_nmf_iteration *told)
{
    const nmf_problem *problem = fit->problem;
    least_squares job = {
        .gradient = fit->options.solver == SPARSUM_NMF_PGD, .steps = fit->options.inner, .push = push};
    step_sums columns = refit(fit, SPARSUM_COLUMNS, job);
    step_sums rows = refit(fit, SPARSUM_ROWS, job);
    problem->steps->gram(problem->context, fit->plain[SPARSUM_ROWS], rows_of(fit, SPARSUM_ROWS), fit->stride,
                         fit->grams[SPARSUM_ROWS]);
    double squares = problem->squares - 2 * rows.fit;
    for (int64_t at = 0; at < (int64_t)fit->stride * fit->stride; at++)
        squares += fit->grams[0][at] * fit->grams[1][at];
    told->relative_error = sqrt(fmax(squares, 0) / problem->squares);
    told->loss = fmax(squares, 0) / 2 + penalty_of(fit, fit->plain[SPARSUM_ROWS], SPARSUM_ROWS) +
                 penalty_of(fit, fit->ahead[SPARSUM_COLUMNS], SPARSUM_COLUMNS);
    return sqrt(columns.gradient + rows.gradient);
}

/* Returns the loss before the step, if it is measured. */
static double update_side(const nmf_fit *fit, int axis, int32_t steps, bool measured)
{
    const nmf_problem *problem = fit->problem;
    float *const factors[2] = {fit->plain[SPARSUM_ROWS], fit->ahead[SPARSUM_COLUMNS]};
    double loss = problem->entropy;
    for (int side = 0; side < 2; side++)
        if (measured || side != axis)
            fit_totals(fit, factors[side], rows_of(fit, side), fit->grams[side]);
    for (int32_t at = 0; at < fit->stride; at++) {
        fit->scratch[at] = (float)fit->grams[!axis][at];
        loss += fit->grams[0][at] * fit->grams[1][at];
    }
    loss += measured ? penalty_of(fit, factors[0], 0) + penalty_of(fit, factors[1], 1) : 0;
    divergence job = {&problem->sides[axis],
                      fit->stride,
                      factors[!axis],
                      fit->scratch,
                      nearest_float(fit->options.l1),
                      nearest_float(fit->options.l2),
                      steps,
                      measured,
                      factors[axis]};
    return fmax(loss - problem->steps->update(problem->context, &job).fit, 0);
}

static sparsum_status make_start(nmf_fit *fit, int32_t start, sparsum_error *error)
{
    const nmf_problem *problem = fit->problem;
    int32_t rank = fit->options.rank;
    float typical = (float)sqrt(problem->sum / rows_of(fit, 0) / rows_of(fit, 1) / rank);
    bool from_svd = start == 0 && fit->options.init == SPARSUM_NMF_SVD;
    for (int axis = 0; axis < 2; axis++) {
        uint64_t seed = random_mix(problem->context->seed) + 2 * (uint64_t)start + (uint64_t)axis;
        for (int64_t row = 0; row < rows_of(fit, axis); row++)
            for (int32_t at = 0; at < rank; at++)
                fit->plain[axis][row * fit->stride + at] =
                    typical * (from_svd ? 0.01F : 2) *
                    (1 - random_uniform(seed, (uint64_t)(row * rank + at)));
    }
    sparsum_status status = from_svd ? svd_start(problem, rank, fit->plain, error) : SPARSUM_OK;
    for (int axis = 0; axis < 2; axis++) {
        /* Multiplicative updates never leave 0. */
        for (int64_t row = 0; fit->options.loss == SPARSUM_NMF_KL && row < rows_of(fit, axis); row++)
            for (float *value = fit->plain[axis] + row * fit->stride, *end = value + rank; value < end;
                 value++)
                *value = *value > 0 ? *value : typical;
        memcpy(fit->ahead[axis], fit->plain[axis], bytes_of(fit, axis));
    }
    return status;
}

typedef struct pushing {
    float share, most;
} pushing;

static void steer(const nmf_fit *fit, pushing *push)
{
    if (fit->iterations < 2 || fit->log[fit->iterations - 1].loss <= fit->log[fit->iterations - 2].loss) {
        *push = (pushing){fminf(1.05F * push->share, push->most), fminf(1.01F * push->most, 1)};
        return;
    }
    *push = (pushing){push->share / 1.5F, push->share};
    for (int axis = 0; axis < 2; axis++)
        memcpy(fit->ahead[axis], fit->plain[axis], bytes_of(fit, axis));
}

static bool has_settled(const nmf_fit *fit)
{
    const sparsum_nmf_iteration *last = fit->log + fit->iterations - 1;
    return fit->iterations > JUDGED_ITERATIONS && last->loss <= last[-1].loss &&
           last[-JUDGED_ITERATIONS].loss - last->loss <= fit->options.tolerance * last->loss;
}

sparsum_status fit_run(nmf_fit *fit, int32_t start, double began, sparsum_error *error)
{
    sparsum_context *context = fit->problem->context;
    const sparsum_nmf_options *options = &fit->options;
    bool gradient = options->solver == SPARSUM_NMF_PGD;
    pushing push = {gradient ? 0 : 0.25F, 1};
    double first_norm = 0;
    sparsum_status status = make_start(fit, start, error);
    for (fit->iterations = 0; fit->iterations < options->iterations && status == SPARSUM_OK;) {
        sparsum_nmf_iteration told = {.number = fit->iterations + 1, .relative_error = -1};
        double norm = 0;
        if (options->loss == SPARSUM_NMF_KL) {
            update_side(fit, SPARSUM_COLUMNS, options->inner, false);
            told.loss = update_side(fit, SPARSUM_ROWS, options->inner, true);
        } else {
            steer(fit, &push);
            norm = iterate_squares(fit, push.share, &told);
        }
        first_norm = fit->iterations == 0 ? norm : first_norm;
        context_enter(context, PHASE_COMPUTE);
        told.seconds = context->seconds[PHASE_COMPUTE] - began;
        status = memory_reserve(&fit->log, told.number, sizeof told, error);
        if (status != SPARSUM_OK)
            break;
        fit->log[fit->iterations++] = told;
        fit->loss = told.loss;
        status =
            context_progress(context, "fitting",
                             (start + (double)told.number / options->iterations) / options->restarts, error);
        if (options->tolerance > 0 && (gradient ? norm <= options->tolerance * first_norm : has_settled(fit)))
            break;
    }
    return status;
}

sparsum_status fit_project(nmf_fit *fit, sparsum_error *error)
{
    float *rows = fit->plain[SPARSUM_ROWS];
    if (fit->options.loss == SPARSUM_NMF_KL) {
        /* From equal shares, so that a row gets the same answer in the fit and later. */
        double *totals = fit->grams[SPARSUM_COLUMNS];
        fit_totals(fit, fit->ahead[SPARSUM_COLUMNS], rows_of(fit, SPARSUM_COLUMNS), totals);
        for (int64_t at = 0; at < (int64_t)rows_of(fit, SPARSUM_ROWS) * fit->stride; at++)
            rows[at] = totals[at % fit->stride] > 0 ? (float)(1 / totals[at % fit->stride]) : 0;
        update_side(fit, SPARSUM_ROWS, PROJECTING_UPDATES, false);
    } else {
        memcpy(fit->ahead[SPARSUM_ROWS], rows, bytes_of(fit, SPARSUM_ROWS));
        refit(fit, SPARSUM_ROWS, (least_squares){.steps = PROJECTING_SWEEPS, .settled = 1e-6F});
    }
    return context_progress(fit->problem->context, "projecting", -1, error);
}
