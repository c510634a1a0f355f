/* New rows, solved against a model's columns. */
#include "factor/als.h"
#include "factor/als_solver.h"

enum { FOLDING_SWEEPS = 12 };

static void put_columns(als_solver *solver, const factor_model *model)
{
    workspace *work = &solver->device.work;
    const als_side *columns = &solver->sides[SPARSUM_COLUMNS];
    const factor_side *given = &model->factors.sides[SPARSUM_COLUMNS];
    dense_rescale(work, &(rescaling){.from = {given->vectors, given->count, solver->rank},
                                     .to = columns->vectors,
                                     .count = solver->rank});
    if (columns->variances)
        dense_rescale(work, &(rescaling){.from = {model->objective.variances, given->count, solver->rank},
                                         .to = {columns->variances, given->count, solver->stride},
                                         .count = solver->rank});
    arena_put(&work->memory, columns->biases, given->biases, (size_t)given->count * sizeof(float));
    als_add_up(solver, SPARSUM_COLUMNS);
    solver->found[SPARSUM_COLUMNS].figures[ROW_FILLED] = given->count;
}

void als_fold_in(sparsum_context *context, const char *name, const factor_model *model, const csr *cells,
                 const factor_side *rows)
{
    const factor_objective *objective = &model->objective;
    als_solver solver = als_for(model, summarize_values(context, cells, false), 1);
    workspace *work = &solver.device.work;
    float penalties[MOST_STRIDE] = {0};
    memcpy(penalties, objective->penalties, (size_t)solver.rank * sizeof *penalties);
    solver.step.uncertain = objective->variances != NULL;
    solver.exhaustive = true;
    /* Values that all equal the model's mean say nothing of its scale. */
    solver.step.unit = fmax(solver.step.unit, pow(FLT_EPSILON * (double)model->factors.mean, 2));
    als_open(context, ON_HOST, cells, false, solver.step.uncertain, &solver);
    if (context_ok(context))
        put_columns(&solver, model);
    int sweeps = solver.rank > ALS_BLOCK ? FOLDING_SWEEPS : 1;
    for (int sweep = 0; sweep < sweeps && context_ok(context); sweep++)
        als_half_step(&solver, SPARSUM_ROWS, penalties, (double)sweep / sweeps);
    dense_fetch(work, solver.sides[SPARSUM_ROWS].vectors, solver.rank, NULL, rows->vectors);
    arena_fetch(&work->memory, rows->biases, solver.sides[SPARSUM_ROWS].biases,
                (size_t)rows->count * sizeof(float));
    const side_sums *found = &solver.found[SPARSUM_ROWS];
    if (!isfinite(found->all_squares + found->figures[ROW_BIAS_SQUARE]))
        error_set(context->error, SPARSUM_BAD_DATA, name, 0,
                  "the values are too far from those that the model was fitted to");
    als_close(&solver);
}
