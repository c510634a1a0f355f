/* sparsum_nmf: run the starts, and make a model of the best. */
#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "dist/placement.h"
#include "dist/thread_ranks.h"
#include "model/new_rows.h"
#include "nmf/finish.h"
#include "nmf/matching.h"
#include "nmf/values.h"
#include "runtime/options.h"
#include "table/view.h"
#include "table/weighting.h"

static const sparsum_nmf_options DEFAULTS = {.size = sizeof DEFAULTS, .restarts = 1, .tolerance = -1};

void sparsum_nmf_options_init(sparsum_nmf_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

/* What all ranks are given. */
typedef struct nmf_job {
    sparsum_nmf_options options;
    csr cells;
    const weighting_statistics *weighting;
    nmf_model arrays;
    sparsum_model *model;
    double began;
} nmf_job;

typedef struct factorizer {
    nmf_problem problem;
    nmf_fit fit;
    nmf_model arrays;
    double recurrence[MOST_STRIDE];
    sparsum_nmf_iteration *log; /* of the best start */
    int32_t iterations;
    bool settled;
} factorizer;

static sparsum_status choose_options(const sparsum_nmf_options *given, sparsum_nmf_options *chosen,
                                     sparsum_error *error)
{
    *chosen = DEFAULTS;
    sparsum_status status = options_merge(chosen, sizeof *chosen, given, error);
    if (status != SPARSUM_OK)
        return status;
    if (chosen->rank < 1 || chosen->rank > SPARSUM_MAX_RANK)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "give the number of components, from 1 to 1,024, as in --rank 10");
    if ((unsigned)chosen->solver > SPARSUM_NMF_PGD || (unsigned)chosen->loss > SPARSUM_NMF_KL ||
        (unsigned)chosen->init > SPARSUM_NMF_RANDOM || chosen->iterations < 0 || chosen->inner < 0 ||
        chosen->restarts < 1 || isnan(chosen->tolerance) || !(chosen->l1 >= 0 && chosen->l1 <= FLT_MAX) ||
        !(chosen->l2 >= 0 && chosen->l2 <= FLT_MAX))
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "solver, loss, init, iterations, inner, restarts, tolerance, l1 or l2 is out of range");
    bool divergent = chosen->loss == SPARSUM_NMF_KL;
    if (divergent && chosen->solver != SPARSUM_NMF_AUTO)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "hals and pgd are for squared error, and --loss kl has its own updates; drop --solver");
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

static sparsum_status choose_device(sparsum_context *context, const nmf_job *task, sparsum_error *error)
{
    const sparsum_nmf_options *options = &task->options;
    const csr *cells = &task->cells;
    double rank = options->rank;
    double sides = (double)cells->rows + cells->columns;
    char what[512];
    snprintf(what, sizeof what, "factorizing %s rows and %s columns at rank %d",
             phrase_count(cells->rows).text, phrase_count(cells->columns).text, options->rank);
    job_needs needs = {.what = what,
                       .advice = "lower --rank or --restarts",
                       .core_seconds = 4e-10 * rank * ((double)csr_all_entries(cells) + rank * sides) *
                                       fmin(options->iterations, 100) * options->restarts};
    rank_bounds bounds;
    int32_t ranks = job_ranks(context);
    sparsum_status status = csr_bounds(context, cells, ranks, &bounds, error);
    if (status != SPARSUM_OK)
        return status;
    double rows = 0;
    for (int32_t at = 0; at < ranks; at++)
        rows = fmax(rows, (double)(bounds.at[at + 1] - bounds.at[at]));
    double starts =
        options->restarts > 1 ? 4 * (rank + 15) * (rows + (double)options->restarts * cells->columns) : 0;
    for (int space = 0; space < SPACES; space++)
        needs.bytes[space] = fit_bytes(rows, cells->columns, options->rank) +
                             svd_start_bytes(rows, cells->columns, options->rank) +
                             (space == ON_HOST ? starts : 0);
    needs.host_bytes_beside_gpu = starts + 4 * rank * sides;
    problem_estimate(context, ranks, rows, cells, options->rank, true, &needs);
    return device_choose(context, &needs, error);
}

static sparsum_status prepare(factorizer *job, const csr *cells)
{
    nmf_problem *problem = &job->problem;
    sparsum_nmf_options *options = &job->fit.options;
    options->l1 = job->arrays.numbers[NUMBER_L1];
    options->l2 = job->arrays.numbers[NUMBER_L2];
    sparsum_status status =
        problem_open(problem->work.context, cells, options->rank, true, problem, problem->work.error);
    if (status != SPARSUM_OK)
        return status;
    entry_sums sums =
        problem_sum_entries(problem, (entry_summing){.logarithms = options->loss == SPARSUM_NMF_KL});
    problem->sum = sums.values;
    problem->squares = sums.products;
    problem->entropy = sums.logarithms - sums.values;
    return fit_prepare(&job->fit);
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
    nmf_problem *problem = &job->problem;
    size_t starts = (size_t)fit->options.restarts;
    for (int32_t at = 0; at < fit->stride; at++)
        job->recurrence[at] = starts > 1 ? 0 : -1;
    if (starts == 1) {
        fit_run(fit, 0, began);
        keep_log(job);
        return problem->work.memory.status;
    }
    size_t row_floats = (size_t)problem->share.own.rows * (size_t)fit->stride;
    size_t column_floats = (size_t)problem->share.own.columns * (size_t)fit->stride;
    arena memory = arena_in(problem->work.context, ON_HOST);
    float *best_rows = arena_take(&memory, (int64_t)row_floats, sizeof(float), problem->work.error);
    float *columns = arena_take(&memory, (int64_t)starts, column_floats * sizeof(float), problem->work.error);
    problem->work.memory.status = memory.status;
    size_t best = 0;
    double least = INFINITY;
    for (size_t start = 0; start < starts && workspace_is_well(&problem->work); start++) {
        fit_run(fit, (int32_t)start, began);
        workspace_fetch(&problem->work, columns + start * column_floats, fit->result[SPARSUM_COLUMNS].values,
                        column_floats * sizeof(float));
        if (start > 0 && !(fit->loss < least))
            continue;
        least = fit->loss;
        best = start;
        workspace_fetch(&problem->work, best_rows, fit->result[SPARSUM_ROWS].values,
                        row_floats * sizeof(float));
        keep_log(job);
    }
    for (size_t start = 0;
         start < starts && workspace_goes_on(&problem->work, "matching", (double)start / (double)starts);
         start++)
        if (start != best)
            add_matched_cosines(fit, columns + best * column_floats, columns + start * column_floats,
                                job->recurrence);
    for (int32_t at = 0; at < fit->stride; at++)
        job->recurrence[at] /= (double)starts - 1;
    workspace_put(&problem->work, fit->result[SPARSUM_ROWS].values, best_rows, row_floats * sizeof(float));
    workspace_put(&problem->work, fit->result[SPARSUM_COLUMNS].values, columns + best * column_floats,
                  column_floats * sizeof(float));
    arena_release(&memory);
    return problem->work.memory.status;
}

static sparsum_status describe(const factorizer *job, const nmf_job *task, sparsum_error *error)
{
    const sparsum_nmf_options *options = &task->options;
    sparsum_model *model = task->model;
    bool divergent = options->loss == SPARSUM_NMF_KL;
    const property words[] = {{"loss", divergent ? "kl" : "frobenius"},
                              {"solver", divergent                            ? "multiplicative"
                                         : options->solver == SPARSUM_NMF_PGD ? "pgd"
                                                                              : "hals"},
                              {"stopped", job->settled ? "settled" : "at the limit"},
                              {"init", options->init == SPARSUM_NMF_SVD ? "svd" : "random"},
                              {"weighting", weighting_name(task->weighting->weighting)}};
    const struct {
        const char *name;
        double value;
    } numbers[] = {{"rank", options->rank},
                   {"iterations", job->iterations},
                   {"inner", options->inner},
                   {"restarts", options->restarts},
                   {"tolerance", options->tolerance},
                   {"l1", options->l1},
                   {"l2", options->l2}};
    sparsum_status status = SPARSUM_OK;
    for (int index = 0; index < COUNT_OF(words) && status == SPARSUM_OK; index++)
        status = model_add_property(model, words[index].name, words[index].value, error);
    for (int index = 0; index < COUNT_OF(numbers) && status == SPARSUM_OK; index++)
        status = model_add_number(model, numbers[index].name, nearest_float(numbers[index].value), error);
    return status;
}

/* Dividing V by s divides each factor by its root, and the loss by s or its square. */
static void scale_penalties(const sparsum_nmf_options *options, const nmf_model *arrays)
{
    bool divergent = options->loss == SPARSUM_NMF_KL;
    double scale = ldexp(1, arrays->settings[SETTING_EXPONENT]);
    arrays->numbers[NUMBER_L1] = (float)fmin(options->l1 / pow(scale, divergent ? 0.5 : 1.5), MOST_PENALTY);
    arrays->numbers[NUMBER_L2] = (float)fmin(options->l2 / (divergent ? 1 : scale), MOST_PENALTY);
}

static sparsum_status make_model(sparsum_context *context, const sparsum_table *table, nmf_job *task,
                                 sparsum_error *error)
{
    nmf_model *arrays = &task->arrays;
    sparsum_status status = model_new(table->name, NMF_KIND, &task->model, error);
    if (status != SPARSUM_OK)
        return status;
    model_set_data(task->model, table->ids, &task->cells);
    arrays->rank = task->options.rank;
    status = nmf_model_add(task->model, arrays, error);
    char *symbols = NULL;
    if (status == SPARSUM_OK && table->symbol_bytes > 0)
        status = model_add_array(task->model, "column_names",
                                 (array_shape){ELEMENT_U8, table->symbol_bytes, VECTOR}, &symbols, error);
    if (status != SPARSUM_OK)
        return status;
    if (symbols)
        memcpy(symbols, table->symbols, (size_t)table->symbol_bytes);
    arrays->settings[SETTING_LOSS] = (int32_t)task->options.loss;
    float highest = 0;
    status = model_keep_weighting(task->model, task->weighting, error);
    if (status == SPARSUM_OK)
        status = nmf_scale(context, &task->cells, &highest, &arrays->settings[SETTING_EXPONENT], error);
    if (status == SPARSUM_OK && highest == 0)
        return fail_at(error, table->name, 0, "every value is 0, so there is nothing to factorize");
    scale_penalties(&task->options, arrays);
    return status;
}

static void tell_iterations(const factorizer *job, const sparsum_nmf_options *options)
{
    int exponent = job->arrays.settings[SETTING_EXPONENT] * (options->loss == SPARSUM_NMF_KL ? 1 : 2);
    for (int32_t at = 0; at < job->iterations && options->on_iteration; at++) {
        job->log[at].loss = ldexp(job->log[at].loss, exponent);
        options->on_iteration(options->iteration_data, &job->log[at]);
    }
}

static sparsum_status factorize(sparsum_context *member, void *data, sparsum_error *error)
{
    const nmf_job *task = data;
    factorizer job = {.problem.work = {.context = member, .error = error},
                      .fit = {.problem = &job.problem, .options = task->options},
                      .arrays = task->arrays};
    sparsum_status status = prepare(&job, &task->cells);
    if (status == SPARSUM_OK)
        status = run_starts(&job, task->began);
    if (status == SPARSUM_OK && !member->is_helper)
        status = describe(&job, task, error);
    if (status == SPARSUM_OK)
        status = nmf_finish(&job.fit, job.recurrence, &job.arrays, task->model);
    if (status == SPARSUM_OK && !member->is_helper)
        tell_iterations(&job, &task->options);
    memory_free(job.log);
    fit_release(&job.fit);
    problem_release(&job.problem);
    return status;
}

sparsum_status sparsum_nmf(sparsum_context *context, sparsum_table *table, const sparsum_nmf_options *options,
                           sparsum_model **model, sparsum_error *error)
{
    if (!context || !table || !model)
        return fail_null(error);
    *model = NULL;
    nmf_job task = {0};
    sparsum_status status = choose_options(options, &task.options, error);
    if (status != SPARSUM_OK)
        return status;
    phase before = context_enter(context, PHASE_COMPUTE);
    task.began = context->seconds[PHASE_COMPUTE];
    comm_begin(context);
    status = table_refuse_negative(context, table, table->weighting, NMF_NEEDS, error);
    if (status == SPARSUM_OK)
        status = table_feedback(context, table, COUNTS, &task.cells, &task.weighting, error);
    if (status == SPARSUM_OK)
        status = choose_device(context, &task, error);
    if (status == SPARSUM_OK)
        status = make_model(context, table, &task, error);
    if (status == SPARSUM_OK)
        status = run_on_ranks(context, factorize, &task, error);
    status = comm_end(context, status, error);
    if (status == SPARSUM_OK)
        *model = task.model;
    else
        sparsum_model_free(task.model);
    csr_release(&task.cells);
    context_enter(context, before);
    return status;
}
