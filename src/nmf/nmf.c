/* sparsum_nmf: run the starts, and make a model of the best. */
#include "nmf/nmf.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "dist/placement.h"
#include "dist/thread_ranks.h"
#include "model/new_rows.h"
#include "nmf/finish.h"
#include "nmf/matching.h"
#include "nmf/values.h"
#include "table/cuda/borrow.h"

#define OPTIONS_TYPE sparsum_nmf_options
DEFINE_OPTIONS(
    nmf,
    {OPTION(rank), OPTION_RANK, 1, SPARSUM_MAX_RANK, .keyword = "n_components", .or_auto = true,
     .value = "K|auto", .help = "the number of components, up to 1,024; or auto to have it chosen"},
    {OPTION(loss), WORDS({"frobenius", SPARSUM_NMF_FROBENIUS}, {"kl", SPARSUM_NMF_KL}),
     .keyword = "beta_loss", .help = "squared error (default), or KL, which suits counts"},
    {OPTION(solver), WORDS({"hals", SPARSUM_NMF_HALS}, {"pgd", SPARSUM_NMF_PGD}),
     .help = "for squared error (default hals)"},
    {OPTION(iterations), INTEGER_FROM(1), .keyword = "max_iter", .help = "at most N (default 500)"},
    {OPTION(inner), INTEGER_FROM(1), .help = "steps for each side (default 3; 10 for pgd; 1 for kl)"},
    {OPTION(tolerance), NUMBER_FROM(0), -1, .keyword = "tol",
     .help = "0 runs all iterations (default 1e-5; 1e-4 for pgd and kl)"},
    {OPTION(restarts), INTEGER_FROM(1), 1,
     .help = "keep the best of N starts, and say how each component recurs"},
    {OPTION(init), WORDS({"svd", SPARSUM_NMF_SVD}, {"random", SPARSUM_NMF_RANDOM}),
     .help = "the first start (default svd)"},
    {OPTION(l1), NUMBER_FROM(0), .help = "the penalty on the factors' sums (default 0)"},
    {OPTION(l2), NUMBER_FROM(0), .help = "the penalty on half their squares (default 0)"})

/* What all ranks are given. */
typedef struct nmf_job {
    sparsum_nmf_options options;
    csr cells;
    const weighting_statistics *weighting;
    nmf_model arrays;
    sparsum_model *model;
    double began;
    int32_t most_rows; /* of any rank */
} nmf_job;

typedef struct factorizer {
    nmf_problem problem;
    nmf_fit fit;
    double recurrence[MOST_STRIDE];
    float *best_rows, *all_columns; /* of several starts, on the host */
    sparsum_nmf_iteration *log;     /* of the best start */
    int32_t iterations;
    bool settled;
} factorizer;

static sparsum_status choose_options(sparsum_nmf_options *chosen, sparsum_error *error)
{
    if (chosen->rank == 0)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "give the number of components, from 1 to 1,024, as in " OPT_IS(rank, "10"));
    bool divergent = chosen->loss == SPARSUM_NMF_KL;
    if (divergent && chosen->solver != SPARSUM_NMF_AUTO)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "hals and pgd are for squared error, "
                    "and " OPT_IS(loss, "kl") " has its own updates; drop " OPT(solver));
    chosen->iterations = chosen->iterations ? chosen->iterations : 500;
    chosen->inner = chosen->inner                       ? chosen->inner
                    : divergent                         ? 1
                    : chosen->solver == SPARSUM_NMF_PGD ? 10
                                                        : 3;
    chosen->tolerance = chosen->tolerance >= 0                           ? chosen->tolerance
                        : divergent || chosen->solver == SPARSUM_NMF_PGD ? 1e-4
                                                                         : 1e-5;
    return SPARSUM_OK;
}

/* Takes all the memory but the SVD's. */
static sparsum_status prepare(sparsum_context *context, factorizer *job, const csr *cells)
{
    problem_open(context, cells, job->fit.options.rank, true, &job->problem);
    fit_prepare(&job->fit);
    int64_t starts = job->fit.options.restarts > 1 ? job->fit.options.restarts : 0;
    size_t row_bytes = (size_t)job->fit.stride * sizeof(float);
    job->best_rows =
        arena_take(&job->problem.host, starts ? job->problem.table.share.own.rows : 0, row_bytes);
    job->all_columns = arena_take(&job->problem.host, starts * cells->columns, row_bytes);
    return context_status(context);
}

static void plan(sparsum_context *context, const void *data)
{
    const nmf_job *task = data;
    const csr *cells = &task->cells;
    factorizer job = {.fit = {.problem = &job.problem, .options = task->options}};
    prepare(context, &job,
            &(csr){.rows = task->most_rows, .columns = cells->columns, .entries = csr_all_entries(cells)});
    svd_start(&job.problem, task->options.rank, job.fit.plain, 0);
    if (context->space == ON_GPU) /* the model */
        plan_bytes(context, ON_HOST, 4.0 * task->options.rank * ((double)cells->rows + cells->columns));
}

static sparsum_status choose_device(sparsum_context *context, nmf_job *task)
{
    const sparsum_nmf_options *options = &task->options;
    const csr *cells = &task->cells;
    double rank = options->rank;
    double sides = (double)cells->rows + cells->columns;
    char what[512];
    snprintf(what, sizeof what, "factorizing %s rows and %s columns at rank %d",
             phrase_count(cells->rows).text, phrase_count(cells->columns).text, options->rank);
    /* The start and the last solve take about as long as ten iterations. */
    double seconds = 4e-10 * rank * ((double)csr_all_entries(cells) + rank * sides) *
                     (fmin(options->iterations, 100) + 10) * options->restarts;
    rank_bounds bounds = {0};
    csr_bounds(context, cells, job_ranks(context), &bounds);
    for (int32_t at = 0; at < job_ranks(context); at++)
        task->most_rows = (int32_t)larger(task->most_rows, bounds.at[at + 1] - bounds.at[at]);
    return device_choose(context, &(job_needs){what, "lower " OPT(rank) " or " OPT(restarts), seconds, plan,
                                                                                   task, !cells->on_gpu});
}

static sparsum_status sum_entries(nmf_problem *problem, sparsum_nmf_loss loss)
{
    entry_sums sums = problem_sum_entries(problem, (entry_summing){.logarithms = loss == SPARSUM_NMF_KL});
    problem->sum = sums.values;
    problem->squares = sums.products;
    problem->entropy = sums.logarithms - sums.values;
    return context_status(problem->work.context);
}

static void keep_log(factorizer *job)
{
    memory_free(job->log);
    job->log = job->fit.log;
    job->iterations = job->fit.iterations;
    job->settled = job->fit.settled;
    job->fit.log = NULL;
}

/* Leaves the best in the fit. */
static sparsum_status run_starts(factorizer *job, double began)
{
    nmf_fit *fit = &job->fit;
    sparsum_context *context = job->problem.work.context;
    const arena *device = &job->problem.work.memory;
    size_t starts = (size_t)fit->options.restarts;
    for (int32_t at = 0; at < fit->stride; at++)
        job->recurrence[at] = starts > 1 ? 0 : -1;
    if (starts == 1) {
        fit_run(fit, 0, began);
        keep_log(job);
        return context_status(context);
    }
    factor_rows rows = fit->result[SPARSUM_ROWS];
    factor_rows columns = fit->result[SPARSUM_COLUMNS];
    size_t row_bytes = (size_t)rows.count * (size_t)fit->stride * sizeof(float);
    size_t column_floats = (size_t)columns.count * (size_t)fit->stride;
    const float *best = job->all_columns;
    double least = INFINITY;
    for (size_t start = 0; start < starts && context_ok(context); start++) {
        float *own = job->all_columns + start * column_floats;
        fit_run(fit, (int32_t)start, began);
        arena_fetch(device, own, columns.values, column_floats * sizeof(float));
        if (start > 0 && !(fit->loss < least))
            continue;
        least = fit->loss;
        best = own;
        arena_fetch(device, job->best_rows, rows.values, row_bytes);
        keep_log(job);
    }
    for (size_t start = 0; start < starts; start++) {
        const float *own = job->all_columns + start * column_floats;
        if (context_goes_on(context, "matching", (double)start / (double)starts) && own != best)
            add_matched_cosines(fit, best, own, job->recurrence);
    }
    for (int32_t at = 0; at < fit->stride; at++)
        job->recurrence[at] /= (double)starts - 1;
    arena_put(device, rows.values, job->best_rows, row_bytes);
    return arena_put(device, columns.values, best, column_floats * sizeof(float));
}

static sparsum_status describe(const factorizer *job, const nmf_job *task)
{
    sparsum_nmf_options used = task->options;
    const char *solver = used.loss == SPARSUM_NMF_KL      ? "multiplicative"
                         : used.solver == SPARSUM_NMF_PGD ? "pgd"
                                                          : "hals";
    const property listed[] = {{"loss", NULL},
                               {"solver", solver},
                               {"stopped", job->settled ? "settled" : "at the limit"},
                               {"init", NULL},
                               {"weighting", weighting_name(task->weighting->weighting)},
                               {"rank", NULL},
                               {"iterations", NULL},
                               {"inner", NULL},
                               {"restarts", NULL},
                               {0}};
    used.iterations = job->iterations;
    return model_record_options(task->model, &nmf_options, &used, listed, job->problem.work.context->error);
}

/* Dividing V by s divides each factor by its root, and the loss by s or its square. */
static void scale_penalties(const sparsum_nmf_options *options, const nmf_model *arrays)
{
    bool divergent = options->loss == SPARSUM_NMF_KL;
    double scale = ldexp(1, arrays->settings[SETTING_EXPONENT]);
    arrays->numbers[NUMBER_L1] = (float)fmin(options->l1 / pow(scale, divergent ? 0.5 : 1.5), MOST_PENALTY);
    arrays->numbers[NUMBER_L2] = (float)fmin(options->l2 / (divergent ? 1 : scale), MOST_PENALTY);
}

static sparsum_status make_model(sparsum_context *context, const sparsum_table *table, nmf_job *task)
{
    nmf_model *arrays = &task->arrays;
    if (model_new(table->name, NMF_KIND, &task->model, context->error) != SPARSUM_OK)
        return context_status(context);
    csr history = task->cells;
    history.indices = history.on_gpu ? NULL : history.indices; /* nobody gets that model */
    model_set_data(task->model, table->ids, &history);
    arrays->rank = task->options.rank;
    nmf_model_add(task->model, arrays, context->error);
    model_keep_symbols(task->model, context->error);
    if (!context_ok(context) || model_keep_weighting(task->model, task->model->summary.columns,
                                                     task->weighting, context->error) != SPARSUM_OK)
        return context_status(context);
    arrays->settings[SETTING_LOSS] = (int32_t)task->options.loss;
    if (nmf_scale(context, &task->cells, &arrays->settings[SETTING_EXPONENT]) == 0)
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "every value is 0, so there is nothing to factorize");
    scale_penalties(&task->options, arrays);
    return context_status(context);
}

static void tell_iterations(const factorizer *job, const nmf_job *task)
{
    const sparsum_nmf_options *options = &task->options;
    int exponent = task->arrays.settings[SETTING_EXPONENT] * (options->loss == SPARSUM_NMF_KL ? 1 : 2);
    for (int32_t at = 0; at < job->iterations && options->on_iteration; at++) {
        job->log[at].loss = ldexp(job->log[at].loss, exponent);
        options->on_iteration(options->iteration_data, &job->log[at]);
    }
}

static sparsum_status factorize(sparsum_context *member, void *data)
{
    const nmf_job *task = data;
    factorizer job = {.fit = {.problem = &job.problem, .options = task->options}};
    job.fit.options.l1 = task->arrays.numbers[NUMBER_L1];
    job.fit.options.l2 = task->arrays.numbers[NUMBER_L2];
    UNTIL_FAILURE(prepare(member, &job, &task->cells), sum_entries(&job.problem, task->options.loss),
                  run_starts(&job, task->began), member->is_helper ? SPARSUM_OK : describe(&job, task),
                  nmf_finish(&job.fit, job.recurrence, &task->arrays, task->model));
    if (context_ok(member) && !member->is_helper)
        tell_iterations(&job, task);
    memory_free(job.log);
    memory_free(job.fit.log);
    problem_release(&job.problem);
    return context_status(member);
}

sparsum_status nmf_of_cells(sparsum_context *context, const sparsum_table *table, const csr *cells,
                            const weighting_statistics *weighting, const sparsum_nmf_options *options,
                            sparsum_model **model, nmf_model *arrays)
{
    nmf_job task = {*options, csr_share(cells), weighting, .began = context->seconds[PHASE_COMPUTE]};
    UNTIL_FAILURE(choose_options(&task.options, context->error), choose_device(context, &task),
                  make_model(context, table, &task), run_on_ranks(context, factorize, &task));
    csr_release(&task.cells);
    *model = task.model;
    *arrays = task.arrays;
    return context_status(context);
}

sparsum_status sparsum_nmf(sparsum_context *context, sparsum_table *table, const sparsum_nmf_options *options,
                           sparsum_model **model, sparsum_error *error)
{
    if (!context || !table || !model)
        return fail_null(error);
    *model = NULL;
    call own = comm_call_begin(context, PHASE_COMPUTE, error);
    sparsum_nmf_options given;
    csr cells = {0};
    const weighting_statistics *weighting = NULL;
    nmf_model arrays;
    UNTIL_FAILURE(options_take(&nmf_options, options, &given, context->error),
                  table_refuse_negative(context, table, table->weighting, NMF_NEEDS),
                  table_feedback(context, table, COUNTS, &cells, &weighting),
                  nmf_of_cells(context, table, &cells, weighting, &given, model, &arrays));
    csr_release(&cells);
    return model_finish(comm_call_end(own), model);
}

static void factorize_borrowed(sparsum_context *context, nmf_job *task, float *const factors[2])
{
    value_statistics values;
    if (csr_all_statistics(context, &task->cells, &values) == SPARSUM_OK && values.lowest < 0)
        error_set(context->error, SPARSUM_BAD_DATA, NULL, 0,
                  "the value %g is negative, and NMF needs values from 0 up", values.lowest);
    sparsum_table numbered = {.name = "the matrix"};
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS; axis++)
        ids_new_range(0, csr_size(&task->cells, axis), &numbered.ids[axis], context->error);
    if (UNTIL_FAILURE(context_status(context), choose_options(&task->options, context->error),
                      choose_device(context, task), make_model(context, &numbered, task)) == SPARSUM_OK) {
        for (int axis = 0; axis < 2; axis++)
            task->arrays.factors[axis] = factors[axis];
        factorize(context, task);
    }
    sparsum_model_free(task->model);
    for (int axis = 0; axis < 2; axis++)
        ids_free(numbered.ids[axis]);
}

sparsum_status sparsum_nmf_on_gpu(sparsum_context *context, const sparsum_entries *entries,
                                  const sparsum_nmf_options *options, float *rows, float *columns,
                                  sparsum_error *error)
{
    if (!context || !entries || !rows || !columns)
        return fail_null(error);
    call own = call_begin(context, PHASE_COMPUTE, error);
    arena memory = arena_in(context, ON_GPU);
    float *const factors[] = {rows, columns};
    nmf_job task = {.weighting = &(weighting_statistics){0}, .began = context->seconds[PHASE_COMPUTE]};
    options_take(&nmf_options, options, &task.options, context->error);
    if (csr_borrow(&memory, entries, factors, &task.cells) == SPARSUM_OK)
        factorize_borrowed(context, &task, factors);
    csr_release(&task.cells);
    arena_release(&memory);
    return call_end(own);
}
