/* sparsum_factor: check the options, choose the device and the defaults, and have a solver fill a model. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "dist/communicator.h"
#include "dist/placement.h"
#include "factor/als.h"
#include "factor/ccd.h"
#include "factor/solve.h"
#include "io/model/save.h"
#include "kernels/baseline.h"
#include "model/new_rows.h"
#include "table/cuda/early_copy.h"
#include "table/matching.h"
#include "table/outliers.h"

enum { THREAD_PAIRS = 1 << 14, THOROUGH_ITERATIONS = 300 };

/* Of the values' deviation: a smaller lambda would let rounding errors grow into factors. It is below what
 * float32 resolves, so it costs a fit nothing. */
static const double LEAST_LAMBDA = 1e-9;

/* Of the lambda that a warm-up starts from: a smaller one needs it. */
static const double TINY_LAMBDA = 0.02;

#define OPTIONS_TYPE sparsum_factor_options
DEFINE_OPTIONS(factor,
               {OPTION(implicit), OPTION_FLAG,
                .help = "the data are clicks, plays or purchases; also the best for top-N lists"},
               {OPTION(solver), WORDS({"als", SPARSUM_FACTOR_ALS}, {"ccd", SPARSUM_FACTOR_CCD}),
                .help = "alternating least squares (default), or CCD++"},
               {OPTION(rank), OPTION_RANK, 1, SPARSUM_MAX_RANK,
                .help = "the number of factors, up to 1,024 (default 40; 64 if implicit)"},
               {OPTION(lambda), NUMBER_FROM(0), -1, .keyword = "regularization",
                .help = "the penalty on factors (default: from the data)"},
               {OPTION(iterations), INTEGER_FROM(1),
                .help = "run exactly N (default 30; 20 with --lambda or ccd; 15 if implicit)"},
               {OPTION(inner), INTEGER_FROM(1),
                .help = "steps for each row (default 5); with ccd, for each rank (default 1)"},
               {OPTION(bias), OPTION_FLAG, .initial = true,
                .help = "leave out the mean, the biases and clipping"},
               KEEP_OUTLIERS_OPTION)

static sparsum_status check_options(const sparsum_table *table, factor_problem *problem, sparsum_error *error)
{
    sparsum_factor_options *options = &problem->options;
    bool ccd = options->solver == SPARSUM_FACTOR_CCD;
    if (ccd && options->implicit)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "CCD++ fits ratings, and " OPT(implicit) " needs ALS; drop " OPT(solver));
    options->implicit |= !ccd && !table->summary.has_values;
    if (options->implicit && options->test)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    OPT(test) " compares ratings, and a model of implicit data predicts none; drop it, and "
                              "use `sparsum evaluate`");
    options->solver = ccd ? SPARSUM_FACTOR_CCD : SPARSUM_FACTOR_ALS;
    options->bias &= !options->implicit;
    options->rank = options->rank ? options->rank : options->implicit ? 64 : 40;
    problem->iterations_given = options->iterations != 0;
    options->iterations = options->iterations           ? options->iterations
                          : options->implicit           ? 15
                          : ccd || options->lambda >= 0 ? 20
                                                        : 30;
    options->inner = options->inner ? options->inner : ccd ? 1 : 5;
    return SPARSUM_OK;
}

static sparsum_status check_tables(sparsum_context *context, const sparsum_table *table,
                                   const sparsum_table *test)
{
    sparsum_error *error = context->error;
    if (table->summary.records == 0)
        return fail_at(error, table->name, 0, "there are no entries to fit");
    if (!test)
        return SPARSUM_OK;
    if (test->summary.records == 0 || !test->summary.has_values)
        return fail_at(
            error, test->name, 0,
            "there are no values to test against; each line needs a row id, a column id and a value");
    if (table->weighting > SPARSUM_WEIGHTING_NONE)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    OPT(test) " compares values as they are written, "
                              "and " OPT(weighting) " changes their scale; drop one of them");
    if (test == table && table->single_use)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "a table that was read for a single use cannot also be the test");
    return UNTIL_FAILURE(table_require_records(test, error),
                         table_check_ids(context, test, TABLE_OF_PAIRS, table->ids));
}

static void plan(sparsum_context *context, const void *data)
{
    const factor_problem *problem = data;
    double rank = problem->options.rank;
    bool ccd = problem->options.solver == SPARSUM_FACTOR_CCD;
    /* The model: factors, and a bias, an offset and a degree for each row or column; and the columns'
     * variances. */
    plan_bytes(context, ON_HOST,
               (4 * rank + 16) * problem->matrix->rows +
                   ((ccd ? 4 : 8) * rank + 16) * problem->matrix->columns);
    (ccd ? ccd_plan : als_plan)(context, problem);
    /* The test's pairs, and a batch of them with its predictions. */
    int64_t pairs = problem->options.test ? problem->options.test->records.count : 0;
    plan_bytes(context, ON_HOST,
               9.0 * (double)pairs + (double)(divide_up(pairs, PAIR_BATCH) * sizeof(pair_batch)));
    plan_bytes(context, ON_HOST, 4.0 * (double)smaller(pairs, PAIR_BATCH));
    if (context->space == ON_GPU)
        plan_bytes(context, ON_GPU, 12.0 * (double)smaller(pairs, PAIR_BATCH));
}

static sparsum_status choose_device(sparsum_context *context, const sparsum_table_summary *table,
                                    const sparsum_factor_options *options)
{
    double owners = (double)table->rows + table->columns;
    double factor_bytes = owners * options->rank * sizeof(float);
    char what[256];
    char advice[256];
    snprintf(what, sizeof what, "factorizing %.32s x %.32s at rank %d", phrase_count(table->rows).text,
             phrase_count(table->columns).text, options->rank);
    snprintf(
        advice, sizeof advice,
        "the factors alone take %.64s, and the fit holds more copies: lower " OPT(rank) ", or %s", phrase_bytes(factor_bytes).text,
            options->solver == SPARSUM_FACTOR_CCD
            ? "use ALS (" OPT_IS(solver, "als") "), which can stream the entries to a GPU as CCD++ cannot"
                                 : "use fewer rows, columns or entries");
    csr shape = {.rows = table->rows, .columns = table->columns, .entries = table->records};
    factor_problem planned = {.matrix = &shape, .options = *options};
    double seconds = (options->solver == SPARSUM_FACTOR_CCD ? ccd_seconds : als_seconds)(&planned);
    return device_choose(
        context, &(job_needs){what, advice, seconds, plan, &planned, options->solver != SPARSUM_FACTOR_CCD});
}

/* A factor survives the penalty only if its singular value, in the table scaled by 1 / sqrt(n_i n_j), is
 * above lambda. Pure noise has singular values up to deviation x (1 / sqrt(n_row) + 1 / sqrt(n_column)), for
 * the mean numbers of entries. A fixed share of that follows both the scale of the values and how much data
 * there is. */
static double lambda_for_ratings(const factor_problem *problem, double deviation)
{
    const double share = 0.35;
    double noise = 0;
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS; axis++)
        noise += sqrt(problem->filled[axis] / (double)csr_all_entries(problem->matrix));
    return share * noise * deviation;
}

/* A popular item has a singular value of its own, about the root of its entries, and a factor that is spent
 * on it only recalls who had it. The constants fit the best lambdas of eight sets of ratings, baskets and
 * counts. In a tiny table the first would leave no factor at all. */
static double lambda_for_implicit(const factor_problem *problem)
{
    double entries = (double)csr_all_entries(problem->matrix);
    double squares = 0;
    for (int32_t column = 0; column < problem->matrix->columns; column++)
        squares += pow(problem->degrees[SPARSUM_COLUMNS][column], 2);
    return 15 * sqrt(fmin(entries / 1000, 1)) + 1.9 * sqrt(squares / entries);
}

static void find_seen_pairs(arena *memory, factor_problem *problem)
{
    sparsum_context *context = memory->context;
    int64_t count = problem->options.test->records.count;
    bool *seen = arena_take(memory, count, sizeof *seen);
    PARALLEL_FOR(context_threads(context, count, THREAD_PAIRS))
    for (int64_t at = 0; at < (seen ? count : 0); at++) {
        int32_t row = problem->test->numbers[SPARSUM_ROWS][at];
        int32_t column = problem->test->numbers[SPARSUM_COLUMNS][at];
        seen[at] = row >= 0 && column >= 0 && csr_find(problem->matrix, row, column) >= 0;
    }
    if (problem->matrix->others.exist)
        comm_allreduce(context, ON_HOST, seen, count, OR_BYTES);
    for (int64_t at = 0; seen && at < count; at++)
        problem->seen_pairs += seen[at];
    problem->left_out = problem->options.keep_seen ? NULL : seen;
}

static void number_test(arena *memory, const sparsum_table *table, factor_problem *problem)
{
    const sparsum_table *test = problem->options.test;
    int64_t count = test->records.count;
    phase before = context_enter(memory->context, PHASE_IDLE);
    problem->test_batches = divide_up(count, PAIR_BATCH);
    problem->test = arena_take(memory, problem->test_batches, sizeof(pair_batch));
    float *predictions = arena_take(memory, smaller(count, PAIR_BATCH), sizeof(float));
    for (int axis = 0; axis < 2; axis++) {
        int32_t *numbers = arena_take(memory, count, sizeof *numbers);
        if (!numbers)
            break;
        ids_translate(test->ids[axis], test->records.numbers[axis], count, table->ids[axis], numbers,
                      context_threads(memory->context, count, THREAD_PAIRS));
        for (int64_t index = 0; index < problem->test_batches; index++) {
            problem->test[index].count = (int32_t)smaller(PAIR_BATCH, count - index * PAIR_BATCH);
            problem->test[index].numbers[axis] = numbers + index * PAIR_BATCH;
            problem->test[index].predictions = predictions;
        }
    }
    find_seen_pairs(memory, problem);
    context_enter(memory->context, before);
}

static sparsum_status record_options(const sparsum_context *context, const sparsum_table *table,
                                     const factor_problem *problem, sparsum_model *model)
{
    const sparsum_factor_options *options = &problem->options;
    char mean[DIGITS_ROOM];
    char seed[DIGITS_ROOM];
    *digits_of_float(mean, problem->arrays.factors.mean) = '\0';
    snprintf(seed, sizeof seed, "%llu", (unsigned long long)context->seed);
    const value_summary *values = &problem->values;
    bool counts = !options->implicit && values->all.lowest >= 0 &&
                  values->all.highest > 50.0 * values->median && values->median > 0;
    const property listed[] = {{"solver", NULL},
                               {"implicit", NULL},
                               {"rank", NULL},
                               {"lambda", problem->arrays.objective.variances ? "learnt" : NULL},
                               {"iterations", NULL},
                               {"inner", NULL},
                               {"bias", NULL},
                               {"mean", mean},
                               {"seed", seed},
                               {"weighting", weighting_name(table->weighting)},
                               {counts ? "values" : NULL, "like counts"},
                               {0}};
    return model_record_options(model, &factor_options, options, listed, context->error);
}

/* Returns the lambda that the solver takes. */
static float choose_lambda(factor_problem *problem)
{
    sparsum_factor_options *options = &problem->options;
    const value_statistics *values = &problem->values.all;
    double offset = options->bias ? 0 : fabs(values->mean); /* which the factors have to carry */
    double deviation = problem->deviation = options->implicit ? 1 : hypot(sqrt(values->variance), offset);
    double start = options->implicit ? lambda_for_implicit(problem) : lambda_for_ratings(problem, deviation);
    if (options->lambda < 0)
        options->lambda = options->implicit
                              ? start
                              : lambda_for_ratings(problem, fmax(sqrt(values->variance), 1e-3 * offset));
    /* Rounded as the model records it, so that the recorded options repeat the fit. */
    options->lambda = nearest_float(options->lambda);
    problem->start_lambda =
        !problem->arrays.objective.variances && options->lambda < TINY_LAMBDA * start ? start : 0;
    return (float)fmax(options->lambda, LEAST_LAMBDA * deviation);
}

static void state_objective(factor_problem *problem)
{
    const sparsum_factor_options *options = &problem->options;
    const factor_objective *objective = &problem->arrays.objective;
    const value_summary *values = &problem->values;
    float median = !options->implicit ? 0 : values->median > 0 ? values->median : values->all.highest;
    float lambda = choose_lambda(problem);
    objective->numbers[OBJECTIVE_PER_ENTRY] = options->implicit ? 0 : lambda;
    objective->numbers[OBJECTIVE_BIAS_PENALTY] = options->bias ? BIAS_PENALTY : 0;
    objective->numbers[OBJECTIVE_MEDIAN] = median;
    for (int32_t at = 0; options->implicit && at < options->rank; at++)
        objective->penalties[at] = lambda;
}

static sparsum_status pose_problem(arena *memory, const sparsum_table *table, sparsum_model *model,
                                   factor_problem *problem)
{
    sparsum_context *context = memory->context;
    const sparsum_factor_options *options = &problem->options;
    const value_statistics *values = &problem->values.all;
    factor_model *arrays = &problem->arrays;
    arrays->factors = options->bias
                          ? (factors){.rank = options->rank,
                                      .mean = (float)values->mean,
                                      .lowest = values->lowest,
                                      .highest = values->highest}
                          : (factors){.rank = options->rank, .lowest = -FLT_MAX, .highest = FLT_MAX};
    model_set_data(model, table->ids, problem->matrix);
    bool variational = options->solver != SPARSUM_FACTOR_CCD && !options->implicit && options->lambda < 0 &&
                       options->iterations > PLAIN_ITERATIONS;
    int32_t *row_degrees = arena_take(memory, problem->matrix->rows, sizeof(int32_t));
    UNTIL_FAILURE(factor_model_add(model, arrays, variational, context->error),
                  model_keep_weighting(model, model->summary.columns, problem->weighting, context->error),
                  csr_count(context, problem->matrix, SPARSUM_ROWS, row_degrees),
                  csr_count(context, problem->matrix, SPARSUM_COLUMNS, arrays->column_degrees));
    if (!context_ok(context))
        return context_status(context);
    problem->degrees[SPARSUM_ROWS] = row_degrees;
    problem->degrees[SPARSUM_COLUMNS] = arrays->column_degrees;
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS; axis++)
        for (int32_t at = 0; at < csr_size(problem->matrix, axis); at++)
            problem->filled[axis] += problem->degrees[axis][at] > 0;
    problem->rank =
        options->solver == SPARSUM_FACTOR_CCD
            ? options->rank
            : als_rank(options->rank, problem->filled[SPARSUM_ROWS], problem->filled[SPARSUM_COLUMNS]);
    state_objective(problem);
    if (!problem->iterations_given && factor_can_be_thorough(problem))
        problem->options.iterations = THOROUGH_ITERATIONS;
    return record_options(context, table, problem, model);
}

/* Release the cells and their copy in any case. */
static sparsum_status find_cells(sparsum_context *context, sparsum_table *table, factor_problem *problem,
                                 csr *cells, early_copy *copy)
{
    bool implicit = problem->options.implicit;
    if (!implicit && !problem->options.keep_outliers && table_refuse_outliers(context, table) != SPARSUM_OK)
        return context_status(context);
    table_feedback(context, table, implicit ? PURCHASES : RATINGS, cells, &problem->weighting);
    early_copy_make(context, cells, copy);
    if (context_ok(context) && csr_all_entries(cells) > 0)
        problem->values = summarize_values(context, cells, implicit);
    if (implicit && problem->values.all.highest == 0)
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "no value is above 0, so there are no entries to fit");
    if ((double)problem->values.all.highest - problem->values.all.lowest > FLT_MAX)
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "the values lie further apart than float32 holds; scale the values down");
    return context_status(context);
}

sparsum_status sparsum_factor(sparsum_context *context, sparsum_table *table,
                              const sparsum_factor_options *options, sparsum_model **model,
                              sparsum_error *error)
{
    if (!context || !table || !model)
        return fail_null(error);
    *model = NULL;
    call own = comm_call_begin(context, PHASE_COMPUTE, error);
    arena memory = arena_in(context, ON_HOST);
    csr cells = {0};
    early_copy copy = {0};
    baseline_fit baseline = {0};
    factor_problem problem = {.name = table->name,
                              .matrix = &cells,
                              .baseline = &baseline,
                              .compute_before = context->seconds[PHASE_COMPUTE]};
    UNTIL_FAILURE(options_take(&factor_options, options, &problem.options, context->error),
                  check_options(table, &problem, context->error),
                  check_tables(context, table, problem.options.test),
                  choose_device(context, &table->summary, &problem.options),
                  find_cells(context, table, &problem, &cells, &copy),
                  model_new("the model", FACTOR_KIND, model, context->error),
                  pose_problem(&memory, table, *model, &problem));
    if (context_ok(context) && problem.options.test)
        number_test(&memory, table, &problem);
    if (context_ok(context) && !problem.options.implicit)
        baseline_begin(context, *model, &cells, &baseline);
    model_begin_saving(context, *model, problem.options.save_path);
    if (context_ok(context))
        factor_solve(context, &problem);
    baseline_end(context, &baseline);
    arena_release(&memory);
    early_copy_release(context, &copy);
    csr_release(&cells);
    return model_finish(comm_call_end(own), model);
}
