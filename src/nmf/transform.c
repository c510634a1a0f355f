/* New rows in terms of an NMF model's components. */
#include <math.h>

#include "base/memory.h"
#include "dist/placement.h"
#include "model/new_rows.h"
#include "model/vectors.h"
#include "nmf/fit.h"
#include "nmf/nmf_model.h"
#include "nmf/values.h"

typedef struct projection {
    const csr *cells;
    int32_t rank;
} projection;

static void plan(sparsum_context *context, const void *data)
{
    const projection *task = data;
    nmf_problem problem = {0};
    context->ranks = 1;
    plan_bytes(context, ON_HOST, 4 * ((double)task->rank * task->cells->rows + (double)task->cells->entries));
    problem_open(
        context,
        &(csr){.rows = task->cells->rows, .columns = task->cells->columns, .entries = task->cells->entries},
        task->rank, false, &problem);
    fit_prepare(&(nmf_fit){.problem = &problem, .options.rank = task->rank});
}

static void choose_device(sparsum_context *context, const csr *cells, const nmf_model *arrays)
{
    double rank = arrays->rank;
    double work = arrays->settings[SETTING_LOSS] == SPARSUM_NMF_KL
                      ? 100 * (double)cells->entries
                      : (double)cells->entries + 20 * rank * cells->rows;
    device_choose(context, &(job_needs){"projecting these rows", "give it fewer at a time",
                                        2e-10 * rank * work, plan, &(projection){cells, arrays->rank}, true});
}

/* The penalties hold for H on the scale of its fit. */
static void project_prepared(nmf_fit *fit, const char *name, const nmf_model *arrays, int32_t exponent,
                             float *to)
{
    nmf_problem *problem = fit->problem;
    double scales[2][MOST_STRIDE] = {0};
    for (int32_t at = 0; at < arrays->rank; at++) {
        scales[SPARSUM_COLUMNS][at] = arrays->totals[at];
        scales[SPARSUM_ROWS][at] = ldexp(arrays->totals[at], exponent);
    }
    factor_rows packed = {fit->products, problem->table.share.own.columns, arrays->rank};
    factor_rows rows = fit->result[SPARSUM_ROWS];
    arena_put(&problem->work.memory, packed.values, arrays->factors[SPARSUM_COLUMNS],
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
    if (!fits)
        error_set(problem->work.context->error, SPARSUM_BAD_DATA, name, 0,
                  "the values are too far above those that the model was fitted to; scale them down");
}

static void project(sparsum_context *context, const sparsum_table *table, csr *cells, const nmf_model *arrays,
                    sparsum_result **result)
{
    choose_device(context, cells, arrays);
    int32_t exponent;
    nmf_scale(context, cells, &exponent);
    float *rows = memory_new((int64_t)cells->rows * arrays->rank, sizeof *rows, context->error);
    if (!rows)
        return;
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
    problem_open(context, cells, arrays->rank, false, &problem);
    fit_prepare(&fit);
    if (context_ok(context))
        project_prepared(&fit, table->name, arrays, exponent, rows);
    problem_release(&problem);
    if (context_ok(context))
        vectors_result(context, table->ids[SPARSUM_ROWS], rows, arrays->rank, NULL, result);
    memory_free(rows);
}

static sparsum_status transform(sparsum_context *context, const sparsum_model *model, sparsum_table *table,
                                sparsum_result **result)
{
    nmf_model arrays;
    csr cells = {0};
    if (UNTIL_FAILURE(nmf_model_find(model, &arrays, context->error),
                      model_rows_to_transform(context, model, table,
                                              (new_values){COUNTS, .why_not_negative = NMF_NEEDS}, &cells)) ==
        SPARSUM_OK)
        project(context, table, &cells, &arrays, result);
    csr_release(&cells);
    return context_status(context);
}

const model_kind nmf_kind = {NMF_KIND, "an NMF model", .find_vectors = nmf_find_vectors,
                             .transform = transform};
