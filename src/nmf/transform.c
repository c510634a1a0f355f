/* sparsum_transform: new rows in terms of a model's components. */
#include <math.h>

#include "base/error.h"
#include "base/memory.h"
#include "dist/placement.h"
#include "model/new_rows.h"
#include "model/vectors.h"
#include "nmf/fit.h"
#include "nmf/nmf_model.h"
#include "nmf/values.h"
#include "runtime/options.h"

static const sparsum_transform_options DEFAULTS = {.size = sizeof DEFAULTS};

void sparsum_transform_options_init(sparsum_transform_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

static sparsum_status choose_device(sparsum_context *context, const csr *cells, const nmf_model *arrays,
                                    sparsum_error *error)
{
    double rank = arrays->rank;
    double work = arrays->settings[SETTING_LOSS] == SPARSUM_NMF_KL
                      ? 100 * (double)cells->entries
                      : (double)cells->entries + 20 * rank * cells->rows;
    job_needs needs = {.what = "projecting these rows",
                       .advice = "give it fewer at a time",
                       .core_seconds = 2e-10 * rank * work};
    for (int space = 0; space < SPACES; space++)
        needs.bytes[space] = fit_bytes(cells->rows, cells->columns, arrays->rank);
    needs.host_bytes_beside_gpu = 4 * (rank * cells->rows + (double)cells->entries);
    needs.bytes[ON_HOST] += needs.host_bytes_beside_gpu;
    problem_estimate(context, 1, cells->rows, cells, arrays->rank, false, &needs);
    return device_choose(context, &needs, error);
}

/* The penalties hold for H on the scale of its fit. */
static sparsum_status project_prepared(nmf_fit *fit, const char *name, const nmf_model *arrays,
                                       int32_t exponent, float *to)
{
    nmf_problem *problem = fit->problem;
    double scales[2][MOST_STRIDE] = {0};
    for (int32_t at = 0; at < arrays->rank; at++) {
        scales[SPARSUM_COLUMNS][at] = arrays->totals[at];
        scales[SPARSUM_ROWS][at] = ldexp(arrays->totals[at], exponent);
    }
    factor_rows packed = {fit->products, problem->share.own.columns, arrays->rank};
    factor_rows rows = fit->result[SPARSUM_ROWS];
    workspace_put(&problem->work, packed.values, arrays->factors[SPARSUM_COLUMNS],
                  (size_t)packed.count * (size_t)packed.stride * sizeof(float));
    dense_rescale(&problem->work, &(rescaling){packed, fit->result[SPARSUM_COLUMNS], arrays->rank, NULL,
                                               scales[SPARSUM_COLUMNS], false, 0});
    fit_project(fit);
    dense_rescale(&problem->work,
                  &(rescaling){rows, rows, arrays->rank, NULL, scales[SPARSUM_ROWS], false, 0});
    dense_fetch(&problem->work, rows, arrays->rank, fit->products, to);
    bool fits = true;
    for (int64_t at = 0; at < (int64_t)rows.count * arrays->rank; at++)
        fits &= to[at] <= FLT_MAX;
    return fits || !workspace_is_well(&problem->work)
               ? problem->work.memory.status
               : fail_at(problem->work.error, name, 0,
                         "the values are too far above those that the model was fitted to; scale them down");
}

static sparsum_status project(sparsum_context *context, const char *name, const csr *cells,
                              const nmf_model *arrays, int32_t exponent, float *to, sparsum_error *error)
{
    nmf_problem problem = {0};
    bool divergent = arrays->settings[SETTING_LOSS] == SPARSUM_NMF_KL;
    /* W follows the scale of the new values, so one of its penalties must too. */
    int32_t shift = exponent - arrays->settings[SETTING_EXPONENT];
    nmf_fit fit = {
        .problem = &problem,
        .options = {.rank = arrays->rank,
                    .loss = (sparsum_nmf_loss)arrays->settings[SETTING_LOSS],
                    .l1 = fmin(ldexp(arrays->numbers[NUMBER_L1], divergent ? 0 : -shift), MOST_PENALTY),
                    .l2 = fmin(ldexp(arrays->numbers[NUMBER_L2], divergent ? shift : 0), MOST_PENALTY)}};
    sparsum_status status = problem_open(context, cells, arrays->rank, false, &problem, error);
    if (status == SPARSUM_OK)
        status = fit_prepare(&fit);
    if (status == SPARSUM_OK)
        status = project_prepared(&fit, name, arrays, exponent, to);
    fit_release(&fit);
    problem_release(&problem);
    return status;
}

sparsum_status sparsum_transform(sparsum_context *context, const sparsum_model *model, sparsum_table *table,
                                 const sparsum_transform_options *options, sparsum_result **result,
                                 sparsum_error *error)
{
    if (!context || !model || !table || !result)
        return fail_null(error);
    *result = NULL;
    sparsum_transform_options chosen = DEFAULTS;
    nmf_model arrays;
    sparsum_status status = options_merge(&chosen, sizeof chosen, options, error);
    if (status == SPARSUM_OK)
        status = nmf_model_find(model, &arrays, error);
    if (status != SPARSUM_OK)
        return status;
    phase before = context_enter(context, PHASE_COMPUTE);
    csr cells;
    float *rows = NULL;
    int32_t exponent = 0;
    bool any = false;
    status = model_new_rows(context, model, table, (new_values){COUNTS, NMF_NEEDS}, &cells, &any, error);
    if (status == SPARSUM_OK && !any)
        status = fail_at(error, table->name, 0,
                         "no column has an id that the model knows; if rows and columns are swapped, add or "
                         "drop --transpose");
    if (status == SPARSUM_OK)
        status = choose_device(context, &cells, &arrays, error);
    if (status == SPARSUM_OK)
        status = nmf_scale(context, &cells, &(float){0}, &exponent, error);
    if (status == SPARSUM_OK)
        status = memory_reserve(&rows, (int64_t)cells.rows * arrays.rank, sizeof *rows, error);
    if (status == SPARSUM_OK)
        status = project(context, table->name, &cells, &arrays, exponent, rows, error);
    if (status == SPARSUM_OK)
        status = vectors_result(context, table->ids[SPARSUM_ROWS], rows, arrays.rank, NULL, result, error);
    memory_free(rows);
    csr_release(&cells);
    context_enter(context, before);
    return status;
}
