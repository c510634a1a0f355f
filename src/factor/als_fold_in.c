/* New rows, solved against a model's columns. */
#include "dist/placement.h"
#include "factor/als.h"
#include "factor/als_solver.h"

enum { FOLDING_SWEEPS = 12 };

static void put_rows(workspace *work, const float *on_host, int32_t rank, factor_rows to)
{
    arena scratch = arena_in(work->context, work->memory.space);
    const float *given = arena_mirror(&scratch, on_host, (int64_t)to.count * rank, sizeof *given);
    dense_rescale(work, &(rescaling){.from = {(float *)given, to.count, rank}, .to = to, .count = rank});
    arena_release(&scratch);
}

static void put_columns(als_solver *solver, const factor_model *model)
{
    workspace *work = &solver->device.work;
    const als_side *columns = &solver->sides[SPARSUM_COLUMNS];
    const factor_side *given = &model->factors.sides[SPARSUM_COLUMNS];
    put_rows(work, given->vectors, solver->rank, columns->vectors);
    if (columns->variances)
        put_rows(work, model->objective.variances, solver->rank,
                 (factor_rows){columns->variances, given->count, solver->stride});
    arena_put(&work->memory, columns->biases, given->biases, (size_t)given->count * sizeof(float));
    als_add_up(solver, SPARSUM_COLUMNS);
    solver->found[SPARSUM_COLUMNS].figures[ROW_FILLED] = given->count;
}

typedef struct folding {
    const als_solver *solver;
    csr shape;
} folding;

static void plan_folding(sparsum_context *context, const void *data)
{
    const folding *job = data;
    als_solver solver = *job->solver;
    context->ranks = 1;
    als_open(context, context->space, &job->shape, false, solver.step.uncertain, &solver);
    if (context->space == ON_GPU)
        plan_bytes(context, ON_GPU, 4.0 * job->shape.columns * solver.rank);
}

/* Under a limit the CPU solves, as the rows are on the host anyway. */
static void choose_device(sparsum_context *context, const folding *job, double core_seconds)
{
    if (context->memory_limit)
        device_choose_cpu(context);
    else
        device_choose(context, &(job_needs){"fitting the new users", "give fewer at a time", core_seconds,
                                            plan_folding, job, true});
}

void als_fold_in(sparsum_context *context, const char *name, const factor_model *model, const csr *cells,
                 double later_seconds, const factor_side *rows)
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
    int sweeps = solver.rank > ALS_BLOCK ? FOLDING_SWEEPS : 1;
    choose_device(
        context,
        &(folding){&solver, {.rows = cells->rows, .columns = cells->columns, .entries = cells->entries}},
        later_seconds + als_sweep_seconds(cells, solver.rank) * sweeps);
    als_open(context, context->space, cells, false, solver.step.uncertain, &solver);
    if (context_ok(context))
        put_columns(&solver, model);
    for (int sweep = 0; sweep < sweeps && context_ok(context); sweep++)
        als_half_step(&solver, SPARSUM_ROWS, penalties, (double)sweep / sweeps);
    dense_fetch(work, solver.sides[SPARSUM_ROWS].vectors, solver.rank, solver.fetched, rows->vectors);
    arena_fetch(&work->memory, rows->biases, solver.sides[SPARSUM_ROWS].biases,
                (size_t)rows->count * sizeof(float));
    const side_sums *found = &solver.found[SPARSUM_ROWS];
    if (!isfinite(found->all_squares + found->figures[ROW_BIAS_SQUARE]))
        error_set(context->error, SPARSUM_BAD_DATA, name, 0,
                  "the values are too far from those that the model was fitted to");
    als_close(&solver);
}
