#include "nmf/finish.h"

#include <math.h>

/* What a penalty has shrunk to next to nothing would otherwise be scaled up to a sum of 1. */
static void drop_idle_components(nmf_fit *fit)
{
    const double least_share = 1e-8;
    const double *rows = fit_totals(fit, SPARSUM_ROWS, fit->result[SPARSUM_ROWS]);
    const double *columns = fit_totals(fit, SPARSUM_COLUMNS, fit->result[SPARSUM_COLUMNS]);
    double kept[MOST_STRIDE];
    for (int32_t at = 0; at < fit->stride; at++)
        kept[at] = !(rows[at] * columns[at] < least_share * fit->problem->sum);
    for (int axis = 0; axis < 2; axis++)
        dense_rescale(&fit->problem->work,
                      &(rescaling){fit->result[axis], fit->result[axis], fit->stride, NULL, kept, false, 0});
}

/* A component's size is the sum of its part of W H. */
static void put_in_order(nmf_fit *fit, const double *recurrence, const nmf_model *arrays,
                         const factor_rows to[2])
{
    const double *rows = fit_totals(fit, SPARSUM_ROWS, fit->result[SPARSUM_ROWS]);
    const double *columns = fit_totals(fit, SPARSUM_COLUMNS, fit->result[SPARSUM_COLUMNS]);
    int32_t sources[MOST_STRIDE] = {0};
    double scales[2][MOST_STRIDE] = {0};
    for (int32_t own = 0; own < arrays->rank; own++) {
        double size = rows[own] * columns[own];
        int32_t place = 0;
        for (int32_t other = 0; other < arrays->rank; other++)
            place +=
                rows[other] * columns[other] > size || (rows[other] * columns[other] == size && other < own);
        sources[place] = own;
        if (!fit->problem->work.context->is_helper) {
            arrays->totals[place] = (float)columns[own];
            arrays->recurrence[place] = (float)recurrence[own];
        }
        scales[SPARSUM_ROWS][place] = ldexp(columns[own], arrays->settings[SETTING_EXPONENT]);
        scales[SPARSUM_COLUMNS][place] = columns[own] > 0 ? 1 / columns[own] : 0;
    }
    for (int axis = 0; axis < 2; axis++)
        dense_rescale(&fit->problem->work, &(rescaling){fit->result[axis], to[axis], fit->stride, sources,
                                                        scales[axis], false, 0});
}

/* The errors of the model's own factors, in float64: those of the iterations are too coarse near 0. */
static sparsum_status judge(nmf_fit *fit, const factor_rows factors[2], double scale, sparsum_model *model)
{
    nmf_problem *problem = fit->problem;
    sparsum_context *context = problem->work.context;
    bool divergent = fit->options.loss == SPARSUM_NMF_KL;
    entry_sums sums = problem_sum_entries(
        problem, (entry_summing){{factors[0].values, factors[1].values}, fit->stride, scale, divergent});
    for (int axis = 0; axis < 2; axis++) {
        problem_gram(problem, (sparsum_axis)axis, factors[axis], true, fit->figures.grams[axis]);
        problem_sum_components(problem, (sparsum_axis)axis, factors[axis], fit->figures.sums[axis]);
    }
    fit_fetch_figures(fit, true);
    if (!context_ok(context) || context->is_helper)
        return context_status(context);
    double squares = problem->squares - 2 * sums.products;
    double lost = problem->entropy - sums.logarithms;
    for (int64_t at = 0; at < (int64_t)fit->stride * fit->stride; at++)
        squares += scale * scale * fit->seen.grams[0][at] * fit->seen.grams[1][at];
    for (int32_t at = 0; at < fit->stride; at++)
        lost += scale * fit->seen.sums[0][at] * fit->seen.sums[1][at];
    if (!isfinite(squares))
        return fail_at(context->error, model->name, 0,
                       "the factors are more than float32 holds; scale the values down");
    squares = fmax(squares, 0);
    model_add_number(model, "relative_error", nearest_float(sqrt(squares / problem->squares)),
                     context->error);
    model_add_number(model, "error", nearest_float(sqrt(squares) / scale), context->error);
    if (divergent)
        model_add_number(model, "kl", nearest_float(fmax(lost, 0) / scale), context->error);
    return context_status(context);
}

static void fetch_factors(const nmf_fit *fit, const factor_rows ordered[2], const nmf_model *arrays)
{
    workspace *work = &fit->problem->work;
    const row_share *share = &fit->problem->table.share;
    float *rows = arrays->factors[SPARSUM_ROWS];
    dense_fetch(work, ordered[SPARSUM_ROWS], arrays->rank, fit->products,
                rows + (int64_t)share->first * arrays->rank);
    if (!work->context->is_helper)
        dense_fetch(work, ordered[SPARSUM_COLUMNS], arrays->rank, fit->products,
                    arrays->factors[SPARSUM_COLUMNS]);
    comm_allgatherv(work->context, ON_HOST, rows, &share->bounds, (size_t)arrays->rank * sizeof *rows);
}

sparsum_status nmf_finish(nmf_fit *fit, const double *recurrence, const nmf_model *arrays,
                          sparsum_model *model)
{
    const factor_rows ordered[2] = {fit->ahead[SPARSUM_ROWS], fit->plain[SPARSUM_COLUMNS]};
    drop_idle_components(fit);
    fit_project(fit);
    put_in_order(fit, recurrence, arrays, ordered);
    fetch_factors(fit, ordered, arrays);
    return judge(fit, ordered, ldexp(1, -arrays->settings[SETTING_EXPONENT]), model);
}
