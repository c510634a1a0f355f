/* sparsum_nmf: run the starts, keep the best, and put its components in scale and order. */
#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/options.h"
#include "device/choose.h"
#include "nmf/judge.h"
#include "nmf/matching.h"
#include "nmf/values.h"
#include "table/weighting.h"

static const sparsum_nmf_options DEFAULTS = {.size = sizeof DEFAULTS, .restarts = 1, .tolerance = -1};

void sparsum_nmf_options_init(sparsum_nmf_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

typedef struct factorizer {
    nmf_problem problem;
    nmf_fit fit;
    nmf_model arrays;
    arena memory;
    double cosines[MOST_STRIDE];
    sparsum_nmf_iteration *log; /* of the best start */
    int32_t iterations;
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

static sparsum_status check_memory(const factorizer *job, const csr *cells, sparsum_error *error)
{
    const sparsum_nmf_options *options = &job->fit.options;
    double stride = nmf_stride(&job->problem, options->rank);
    double wider = stride + 16;
    double sides = (double)cells->rows + cells->columns;
    double starts =
        options->restarts > 1 ? 4 * stride * (cells->rows + (double)options->restarts * cells->columns) : 0;
    char what[512];
    snprintf(what, sizeof what, "factorizing %s rows and %s columns at rank %d",
             phrase_count(cells->rows).text, phrase_count(cells->columns).text, options->rank);
    job_needs needs = {.what = what, .advice = "lower --rank or --restarts"};
    needs.bytes[ON_HOST] = 8.0 * (double)cells->entries + 4 * sides +
                           fit_bytes(cells->rows, cells->columns, stride) + starts + 4 * wider * sides +
                           20 * wider * wider + 1024;
    return device_require_cpu(job->problem.context, &needs, error);
}

static sparsum_status prepare(factorizer *job, const csr *cells, sparsum_error *error)
{
    nmf_problem *problem = &job->problem;
    sparsum_nmf_options *options = &job->fit.options;
    bool divergent = options->loss == SPARSUM_NMF_KL;
    double sums[3] = {0};
    for (int64_t at = 0; at < cells->entries; at++) {
        double value = cells->values[at];
        sums[0] += value;
        sums[1] += value * value;
        sums[2] += divergent && value > 0 ? value * log(value) - value : 0;
    }
    problem->sum = sums[0];
    problem->squares = sums[1];
    problem->entropy = sums[2];
    /* Dividing V by s divides each factor by its root, and the loss by s or its square. */
    double scale = ldexp(1, job->arrays.settings[SETTING_EXPONENT]);
    options->l1 = job->arrays.numbers[NUMBER_L1] =
        nearest_float(options->l1 / pow(scale, divergent ? 0.5 : 1.5));
    options->l2 = job->arrays.numbers[NUMBER_L2] = nearest_float(options->l2 / (divergent ? 1 : scale));
    sparsum_status status = block_of_all(&job->memory, cells, &problem->sides[SPARSUM_ROWS], error);
    if (status == SPARSUM_OK)
        status = block_transpose(&job->memory, &problem->sides[SPARSUM_ROWS],
                                 &problem->sides[SPARSUM_COLUMNS], error);
    return status == SPARSUM_OK ? fit_prepare(&job->fit, &job->memory, error) : status;
}

/* Leaves the best in the fit. */
static sparsum_status run_starts(factorizer *job, double began, sparsum_error *error)
{
    nmf_fit *fit = &job->fit;
    int32_t starts = fit->options.restarts;
    size_t row_floats = (size_t)job->problem.sides->rows * (size_t)fit->stride;
    size_t column_floats = (size_t)job->problem.sides->columns * (size_t)fit->stride;
    float *best_rows =
        starts > 1 ? arena_take(&job->memory, (int64_t)row_floats, sizeof(float), error) : NULL;
    float *columns =
        starts > 1 ? arena_take(&job->memory, starts, column_floats * sizeof(float), error) : NULL;
    sparsum_status status = job->memory.status;
    const float *best = NULL;
    double least = INFINITY;
    for (size_t start = 0; start < (size_t)starts && status == SPARSUM_OK; start++) {
        status = fit_run(fit, (int32_t)start, began, error);
        const float *kept = columns ? memcpy(columns + start * column_floats, fit->ahead[SPARSUM_COLUMNS],
                                             column_floats * sizeof(float))
                                    : NULL;
        if (start > 0 && !(fit->loss < least))
            continue;
        least = fit->loss;
        best = kept;
        if (best_rows)
            memcpy(best_rows, fit->plain[SPARSUM_ROWS], row_floats * sizeof(float));
        memory_free(job->log);
        job->log = fit->log;
        job->iterations = fit->iterations;
        fit->log = NULL;
    }
    if (status != SPARSUM_OK || !best || !best_rows)
        return status;
    memcpy(fit->plain[SPARSUM_ROWS], best_rows, row_floats * sizeof(float));
    memcpy(fit->ahead[SPARSUM_COLUMNS], best, column_floats * sizeof(float));
    for (size_t start = 0; start < (size_t)starts && status == SPARSUM_OK; start++) {
        if (columns + start * column_floats != best)
            add_matched_cosines(fit, best, columns + start * column_floats, job->cosines);
        status = context_progress(job->problem.context, "matching", (double)start / starts, error);
    }
    return status;
}

/* What a penalty has shrunk to next to nothing would otherwise be scaled up to a sum of 1. */
static void drop_idle_components(const nmf_fit *fit)
{
    const double least_share = 1e-8;
    float *const factors[2] = {fit->plain[SPARSUM_ROWS], fit->ahead[SPARSUM_COLUMNS]};
    for (int axis = 0; axis < 2; axis++)
        fit_totals(fit, factors[axis], fit->problem->sides[axis].rows, fit->grams[axis]);
    for (int32_t own = 0; own < fit->options.rank; own++) {
        bool idle = fit->grams[0][own] * fit->grams[1][own] < least_share * fit->problem->sum;
        for (int axis = 0; axis < 2 && idle; axis++)
            for (int64_t row = 0; row < fit->problem->sides[axis].rows; row++)
                factors[axis][row * fit->stride + own] = 0;
    }
}

/* A component's size is the sum of its part of W H. */
static sparsum_status keep_factors(factorizer *job, const char *name, sparsum_error *error)
{
    const nmf_fit *fit = &job->fit;
    const nmf_model *arrays = &job->arrays;
    const float *const factors[2] = {fit->plain[SPARSUM_ROWS], fit->ahead[SPARSUM_COLUMNS]};
    double totals[2][MOST_STRIDE];
    for (int axis = 0; axis < 2; axis++)
        fit_totals(fit, factors[axis], job->problem.sides[axis].rows, totals[axis]);
    int32_t places[MOST_STRIDE] = {0};
    double scales[2][MOST_STRIDE];
    for (int32_t own = 0; own < arrays->rank; own++) {
        double size = totals[0][own] * totals[1][own];
        for (int32_t other = 0; other < arrays->rank; other++)
            places[own] += totals[0][other] * totals[1][other] > size ||
                           (totals[0][other] * totals[1][other] == size && other < own);
        arrays->totals[places[own]] = (float)totals[1][own];
        arrays->recurrence[places[own]] =
            fit->options.restarts > 1 ? (float)(job->cosines[own] / (fit->options.restarts - 1)) : -1;
        scales[SPARSUM_ROWS][own] = ldexp(totals[1][own], arrays->settings[SETTING_EXPONENT]);
        scales[SPARSUM_COLUMNS][own] = totals[1][own] > 0 ? 1 / totals[1][own] : 0;
    }
    bool fits = true;
    for (int axis = 0; axis < 2; axis++)
        for (int64_t row = 0; row < job->problem.sides[axis].rows; row++)
            for (int32_t own = 0; own < arrays->rank; own++) {
                double value = factors[axis][row * fit->stride + own] * scales[axis][own];
                fits &= value <= FLT_MAX;
                arrays->factors[axis][row * arrays->rank + places[own]] = nearest_float(value);
            }
    return fits ? SPARSUM_OK
                : fail_at(error, name, 0, "the factors are more than float32 holds; scale the values down");
}

static sparsum_status describe(const factorizer *job, const sparsum_nmf_options *options,
                               sparsum_model *model, sparsum_error *error)
{
    bool divergent = options->loss == SPARSUM_NMF_KL;
    const property words[] = {
        {"loss", divergent ? "kl" : "frobenius"},
        {"solver", divergent                            ? "multiplicative"
                   : options->solver == SPARSUM_NMF_PGD ? "pgd"
                                                        : "hals"},
        {"init", options->init == SPARSUM_NMF_SVD ? "svd" : "random"},
        {"weighting", weighting_name((sparsum_weighting)job->arrays.settings[SETTING_WEIGHTING])}};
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

static sparsum_status make_model(factorizer *job, const sparsum_table *table, csr *cells,
                                 sparsum_model **model, sparsum_error *error)
{
    sparsum_status status = model_new(table->name, NMF_KIND, model, error);
    if (status != SPARSUM_OK)
        return status;
    model_set_data(*model, table->ids, cells);
    job->arrays.rank = job->fit.options.rank;
    status = nmf_model_add(*model, &job->arrays, error);
    char *symbols = NULL;
    if (status == SPARSUM_OK && table->symbol_bytes > 0)
        status = model_add_array(*model, "column_names",
                                 (array_shape){ELEMENT_U8, table->symbol_bytes, VECTOR}, &symbols, error);
    if (status != SPARSUM_OK)
        return status;
    if (symbols)
        memcpy(symbols, table->symbols, (size_t)table->symbol_bytes);
    job->arrays.settings[SETTING_LOSS] = (int32_t)job->fit.options.loss;
    job->arrays.settings[SETTING_WEIGHTING] = (int32_t)table->weighting;
    return nmf_weigh(job->problem.context, table->name, cells, &job->arrays, true, error);
}

static void tell_iterations(const factorizer *job, const sparsum_nmf_options *options)
{
    int exponent = job->arrays.settings[SETTING_EXPONENT] * (options->loss == SPARSUM_NMF_KL ? 1 : 2);
    for (int32_t at = 0; at < job->iterations && options->on_iteration; at++) {
        job->log[at].loss = ldexp(job->log[at].loss, exponent);
        options->on_iteration(options->iteration_data, &job->log[at]);
    }
}

sparsum_status sparsum_nmf(sparsum_context *context, sparsum_table *table, const sparsum_nmf_options *options,
                           sparsum_model **model, sparsum_error *error)
{
    if (!context || !table || !model)
        return fail_null(error);
    *model = NULL;
    sparsum_nmf_options chosen;
    sparsum_status status = choose_options(options, &chosen, error);
    if (status != SPARSUM_OK)
        return status;
    phase before = context_enter(context, PHASE_COMPUTE);
    double began = context->seconds[PHASE_COMPUTE];
    factorizer job = {.problem = {.context = context, .steps = SIMD_PICK(context->isa, nmf_steps)},
                      .fit = {.problem = &job.problem, .options = chosen},
                      .memory = arena_in(context, ON_HOST)};
    csr cells;
    status = nmf_cells(context, table, table->weighting, &cells, error);
    if (status == SPARSUM_OK)
        status = check_memory(&job, &cells, error);
    if (status == SPARSUM_OK)
        status = make_model(&job, table, &cells, model, error);
    if (status == SPARSUM_OK)
        status = prepare(&job, &cells, error);
    if (status == SPARSUM_OK)
        status = run_starts(&job, began, error);
    if (status == SPARSUM_OK) {
        drop_idle_components(&job.fit);
        status = fit_project(&job.fit, error);
    }
    if (status == SPARSUM_OK)
        status = keep_factors(&job, table->name, error);
    if (status == SPARSUM_OK)
        status = describe(&job, &chosen, *model, error);
    if (status == SPARSUM_OK)
        status = nmf_judge(&job.problem, &job.arrays, *model, error);
    if (status == SPARSUM_OK) {
        tell_iterations(&job, &chosen);
    } else {
        sparsum_model_free(*model);
        *model = NULL;
    }
    memory_free(job.log);
    memory_free(job.fit.log);
    arena_release(&job.memory);
    csr_release(&cells);
    context_enter(context, before);
    return status;
}
