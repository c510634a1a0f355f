/* An iteration refits H and then W. With HALS, each side then runs ahead along its change, by a share that
 * grows while the error falls and shrinks when it doesn't (Ang and Gillis, 2019). */
#include "nmf/fit.h"

#include <math.h>

#include "base/memory.h"

enum { JUDGED_ITERATIONS = 10, PROJECTING_SWEEPS = 1000, PROJECTING_UPDATES = 100 };

/* Multiply-adds for one row, which a GPU gives to one thread in one launch. */
enum { PROJECTING_WORK = 1 << 25 };

static int64_t count_figures(int64_t stride, bool grams)
{
    return 4 + stride * 2 * COMPONENT_SUMS + (grams ? 3 * stride * stride : 0);
}

static fit_figures place_figures(double *all, int64_t stride)
{
    double *grams = all + count_figures(stride, false);
    return (fit_figures){
        (step_sums *)all, {all + 4, all + 4 + stride * COMPONENT_SUMS}, {grams, grams + 2 * stride * stride}};
}

void fit_prepare(nmf_fit *fit)
{
    nmf_problem *problem = fit->problem;
    int64_t stride = fit->stride = nmf_stride(problem, fit->options.rank);
    const int64_t counts[2] = {problem->table.share.own.rows, problem->table.share.own.columns};
    int64_t figures = count_figures(stride, true);
    float *next =
        arena_take_zeros(&problem->work.memory, 2 * (counts[0] + counts[1]) + larger(counts[0], counts[1]),
                         (size_t)stride * sizeof(float));
    double *all = arena_take_zeros(&problem->work.memory, figures, sizeof(double));
    double *seen =
        problem->work.memory.space == ON_GPU ? arena_take(&problem->host, figures, sizeof *seen) : all;
    for (int axis = 0; axis < 2; axis++)
        fit->plain[axis] = fit->ahead[axis] = (factor_rows){NULL, (int32_t)counts[axis], fit->stride};
    if (!seen)
        return;
    fit->figures = place_figures(all, stride);
    fit->seen = place_figures(seen, stride);
    for (int axis = 0; axis < 2; next += 2 * counts[axis++] * stride) {
        fit->plain[axis].values = next;
        fit->ahead[axis].values = next + counts[axis] * stride;
    }
    fit->products = next;
    fit->result[SPARSUM_ROWS] = fit->plain[SPARSUM_ROWS];
    fit->result[SPARSUM_COLUMNS] = fit->ahead[SPARSUM_COLUMNS];
}

void fit_fetch_figures(nmf_fit *fit, bool grams)
{
    arena_fetch(&fit->problem->work.memory, fit->seen.steps, fit->figures.steps,
                (size_t)count_figures(fit->stride, grams) * sizeof(double));
}

const double *fit_totals(nmf_fit *fit, sparsum_axis axis, factor_rows rows)
{
    problem_sum_components(fit->problem, axis, rows, fit->figures.sums[axis]);
    fit_fetch_figures(fit, false);
    return fit->seen.sums[axis];
}

static void sum_result(const nmf_fit *fit, sparsum_axis axis)
{
    problem_sum_components(fit->problem, axis, fit->result[axis], fit->figures.sums[axis]);
}

static double seen_penalty(const nmf_fit *fit)
{
    double penalty = 0;
    for (int axis = 0; axis < 2; axis++)
        for (int32_t at = 0; at < fit->stride; at++)
            penalty += fit->options.l1 * fit->seen.sums[axis][at] +
                       fit->options.l2 / 2 * fit->seen.sums[axis][POSITIVE_SQUARES * fit->stride + at];
    return penalty;
}

/* Needs the other side's Gram matrix. */
static void refit(const nmf_fit *fit, sparsum_axis axis, least_squares job)
{
    nmf_problem *problem = fit->problem;
    sparse_multiply(&problem->table, axis, fit->ahead[!axis].values, fit->stride, fit->products);
    job.rows = fit->plain[axis].count;
    job.rank = fit->options.rank;
    job.stride = fit->stride;
    job.gram = fit->figures.grams[!axis];
    job.products = fit->products;
    job.l1 = nearest_float(fit->options.l1);
    job.l2 = nearest_float(fit->options.l2);
    job.plain = fit->plain[axis].values;
    job.ahead = fit->ahead[axis].values;
    job.grams = fit->figures.grams[axis];
    job.sums = fit->figures.steps + axis;
    problem->steps->solve(problem, &job);
    sparse_join(&problem->table, axis, (double *)job.sums, sizeof(step_sums) / sizeof(double));
    sparse_join(&problem->table, axis, job.grams, (int64_t)job.gram_count * job.stride * job.stride);
}

/* |V - W H|^2 = |V|^2 - 2 <V H', W> + <W'W, H H'>, which needs no pass over V. Returns the gradient's norm,
 * or 0 if that is mere rounding. */
static double iterate_squares(nmf_fit *fit, float extrapolation, sparsum_nmf_iteration *told)
{
    least_squares job = {.gradient = fit->options.solver == SPARSUM_NMF_PGD,
                         .steps = fit->options.inner,
                         .extrapolation = extrapolation,
                         .gram_count = 1};
    refit(fit, SPARSUM_COLUMNS, job);
    job.gram_count += extrapolation > 0;
    refit(fit, SPARSUM_ROWS, job);
    for (int axis = 0; axis < 2 && (fit->options.l1 > 0 || fit->options.l2 > 0); axis++)
        sum_result(fit, (sparsum_axis)axis);
    fit_fetch_figures(fit, true);
    const fit_figures *seen = &fit->seen;
    int64_t size = (int64_t)fit->stride * fit->stride;
    double squares = fit->problem->squares - 2 * seen->steps[SPARSUM_ROWS].fit;
    for (int64_t at = 0; at < size; at++)
        squares +=
            seen->grams[SPARSUM_ROWS][(job.gram_count - 1) * size + at] * seen->grams[SPARSUM_COLUMNS][at];
    told->relative_error = sqrt(fmax(squares, 0) / fit->problem->squares);
    told->loss = fmax(squares, 0) / 2 + seen_penalty(fit);
    double traces = 0;
    for (int64_t at = 0; at < size; at += fit->stride + 1)
        traces += seen->grams[0][at] + seen->grams[1][at];
    double norm = sqrt(seen->steps[0].gradient + seen->steps[1].gradient);
    return norm > 2 * FLT_EPSILON * sqrt(fit->problem->squares * traces) ? norm : 0;
}

static void update_side(const nmf_fit *fit, sparsum_axis axis, int32_t steps, step_sums *sums)
{
    sum_result(fit, (sparsum_axis)!axis);
    problem_update(fit->problem, axis,
                   (divergence){fit->stride, fit->result[!axis].values, fit->figures.sums[!axis],
                                nearest_float(fit->options.l1), nearest_float(fit->options.l2), steps,
                                fit->result[axis].values, fit->products, sums});
}

/* Returns the loss before the update of W. */
static double iterate_divergence(nmf_fit *fit)
{
    update_side(fit, SPARSUM_COLUMNS, fit->options.inner, NULL);
    update_side(fit, SPARSUM_ROWS, fit->options.inner, fit->figures.steps);
    fit_fetch_figures(fit, false);
    double loss = fit->problem->entropy + seen_penalty(fit) - fit->seen.steps->fit;
    for (int32_t at = 0; at < fit->stride; at++)
        loss += fit->seen.sums[0][at] * fit->seen.sums[1][at];
    return fmax(loss, 0);
}

static void copy_ahead(const nmf_fit *fit, sparsum_axis axis)
{
    dense_rescale(&fit->problem->work,
                  &(rescaling){.from = fit->plain[axis], .to = fit->ahead[axis], .count = fit->stride});
}

static void go_on_from_plain(const nmf_fit *fit)
{
    copy_ahead(fit, SPARSUM_ROWS);
    copy_ahead(fit, SPARSUM_COLUMNS);
    if (fit->options.loss != SPARSUM_NMF_KL)
        problem_gram(fit->problem, SPARSUM_ROWS, fit->ahead[SPARSUM_ROWS], false,
                     fit->figures.grams[SPARSUM_ROWS]);
}

static void make_start(nmf_fit *fit, int32_t start)
{
    nmf_problem *problem = fit->problem;
    int32_t rank = fit->options.rank;
    float typical =
        (float)sqrt(problem->sum / problem->table.share.all_rows / problem->table.share.own.columns / rank);
    bool from_svd = start == 0 && fit->options.init == SPARSUM_NMF_SVD;
    for (int axis = 0; axis < 2; axis++) {
        uint64_t seed = random_mix(problem->work.context->seed) + 2 * (uint64_t)start + (uint64_t)axis;
        dense_randomize(&problem->work,
                        &(randomizing){fit->plain[axis], rank, seed, 0, typical * (from_svd ? 0.01F : 2),
                                       axis == SPARSUM_ROWS ? problem->table.share.first : 0});
    }
    /* Multiplicative updates never leave 0. */
    if (from_svd)
        svd_start(problem, rank, fit->plain, fit->options.loss == SPARSUM_NMF_KL ? typical : 0);
    go_on_from_plain(fit);
}

typedef struct extrapolation_state {
    float share, most;
} extrapolation_state;

static void steer(const nmf_fit *fit, extrapolation_state *extrapolation)
{
    if (fit->iterations < 2 || fit->log[fit->iterations - 1].loss <= fit->log[fit->iterations - 2].loss) {
        *extrapolation = (extrapolation_state){fminf(1.05F * extrapolation->share, extrapolation->most),
                                               fminf(1.01F * extrapolation->most, 1)};
        return;
    }
    *extrapolation = (extrapolation_state){extrapolation->share / 1.5F, extrapolation->share};
    go_on_from_plain(fit);
}

static bool has_settled(const nmf_fit *fit)
{
    const sparsum_nmf_iteration *last = fit->log + fit->iterations - 1;
    return fit->iterations > JUDGED_ITERATIONS && last->loss <= last[-1].loss &&
           last[-JUDGED_ITERATIONS].loss - last->loss <= fit->options.tolerance * last->loss;
}

void fit_run(nmf_fit *fit, int32_t start, double began)
{
    sparsum_context *context = fit->problem->work.context;
    const sparsum_nmf_options *options = &fit->options;
    bool gradient = options->solver == SPARSUM_NMF_PGD;
    extrapolation_state extrapolation = {gradient ? 0 : 0.25F, 1};
    double first_norm = 0;
    make_start(fit, start);
    fit->iterations = 0;
    fit->settled = false;
    while (fit->iterations < options->iterations && !fit->settled && context_ok(context)) {
        sparsum_nmf_iteration told = {.number = fit->iterations + 1, .relative_error = -1};
        double norm = 0;
        if (options->loss == SPARSUM_NMF_KL) {
            told.loss = iterate_divergence(fit);
        } else {
            steer(fit, &extrapolation);
            norm = iterate_squares(fit, extrapolation.share, &told);
        }
        first_norm = fit->iterations == 0 ? norm : first_norm;
        context_enter(context, PHASE_COMPUTE);
        told.seconds = context->seconds[PHASE_COMPUTE] - began;
        context_progress(context, "fitting",
                         (start + (double)told.number / options->iterations) / options->restarts);
        if (memory_reserve(&fit->log, told.number, sizeof told, context->error) != SPARSUM_OK)
            return;
        fit->log[fit->iterations++] = told;
        fit->loss = told.loss;
        fit->settled =
            options->tolerance > 0 && (gradient ? norm <= options->tolerance * first_norm : has_settled(fit));
    }
}

void fit_project(nmf_fit *fit)
{
    nmf_problem *problem = fit->problem;
    if (fit->options.loss == SPARSUM_NMF_KL) {
        /* From equal shares, so that a row gets the same answer in the fit and later. */
        const double *totals = fit_totals(fit, SPARSUM_COLUMNS, fit->result[SPARSUM_COLUMNS]);
        double shares[MOST_STRIDE];
        for (int32_t at = 0; at < fit->stride; at++)
            shares[at] = totals[at] > 0 ? 1 / totals[at] : 0;
        dense_rescale(&problem->work,
                      &(rescaling){.to = fit->result[SPARSUM_ROWS], .count = fit->stride, .scales = shares});
        update_side(fit, SPARSUM_ROWS, PROJECTING_UPDATES, NULL);
    } else {
        copy_ahead(fit, SPARSUM_ROWS);
        problem_gram(problem, SPARSUM_COLUMNS, fit->result[SPARSUM_COLUMNS], false,
                     fit->figures.grams[SPARSUM_COLUMNS]);
        int64_t sweeps = smaller(PROJECTING_SWEEPS, PROJECTING_WORK / fit->options.rank / fit->options.rank);
        refit(fit, SPARSUM_ROWS, (least_squares){.steps = (int32_t)sweeps, .settled = 1e-6F});
    }
    context_progress(problem->work.context, "projecting", -1);
}
