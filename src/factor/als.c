/* ALS refits all of H and then all of W, so an iteration passes over the data twice. There are three
 * objectives:
 *
 *   plain        CCD++'s
 *   implicit     all cells, with confidences (Hu, Koren and Volinsky, 2008)
 *   variational  each factor has a variance too, and the noise and priors are learnt (Lim and Teh, 2007)
 */
#include "factor/als.h"

#include "base/memory.h"
#include "factor/als_solver.h"
#include "kernels/eigen.h"

/* The plain iterations of a variational fit only give it a start, which more rounds hardly improve. */
enum { STARTING_ROUNDS = 2 };

/* The priors, as penalties, are noise / variance. */
static void find_penalties(const als_solver *solver, const double *priors, float *penalties)
{
    for (int32_t at = 0; at < solver->stride; at++)
        penalties[at] = at < solver->rank ? nearest_float(solver->step.noise / priors[at]) : 0;
}

typedef struct hyperparameters {
    double priors[2][MOST_STRIDE];
    double bias_priors[2];
    double bias_variances[2];
} hyperparameters;

/* Each estimate is the mean of what it stands for, the variances included. */
static void learn(als_solver *solver, sparsum_axis axis, int64_t entries, hyperparameters *known)
{
    const side_sums *found = &solver->found[axis];
    const double *figures = found->figures;
    double noise = solver->step.noise;
    double unit = solver->step.unit;
    /* A plain iteration has no prior to bound the variances of short rows, so they are far too large. */
    double trust = solver->step.uncertain ? 1 : 0.5;
    for (int32_t at = 0; at < solver->rank; at++)
        known->priors[axis][at] =
            fmax((found->squares[at] + trust * found->variances[at]) / figures[ROW_FILLED],
                 LEAST_NOISE * sqrt(unit));
    known->bias_priors[axis] =
        fmax((unit * figures[ROW_BIAS_SQUARE] + noise * figures[ROW_BIAS_SHARE]) / figures[ROW_FILLED],
             LEAST_NOISE * unit);
    known->bias_variances[axis] = noise * figures[ROW_BIAS_VARIANCE];
    double expected =
        unit * (figures[ROW_ERROR] + (solver->step.uncertain ? figures[ROW_POSTERIOR_VARIANCE] : 0)) +
        known->bias_variances[0] + known->bias_variances[1];
    solver->step.noise =
        fmax(fmin(expected / (double)entries, solver->values.all.variance), LEAST_NOISE * unit);
}

/* The shared Gram matrix's part of the error, for dimensions before the last block. */
static double error_of_earlier_blocks(als_solver *solver)
{
    workspace *work = &solver->device.work;
    int64_t stride = solver->stride;
    int64_t count = (end_of_blocks(solver) - 1) / solver->block_width * (int64_t)solver->block_width;
    double *grams = count ? memory_new(2 * count * stride, sizeof *grams, solver->context->error) : NULL;
    if (!grams)
        return 0;
    als_find_gram(solver, SPARSUM_ROWS, false);
    for (int axis = 0; axis < 2; axis++)
        arena_fetch(&work->memory, grams + axis * count * stride, solver->grams[axis],
                    (size_t)(count * stride) * sizeof *grams);
    double sum = 0;
    for (int64_t line = 0; line < count; line++)
        for (int64_t at = 0; at < count; at++)
            sum += grams[line * stride + at] * grams[(count + line) * stride + at];
    memory_free(grams);
    return sum;
}

static void report(als_solver *solver, const factor_problem *problem, int32_t iteration,
                   float penalties[2][MOST_STRIDE], const double bias_penalties[2])
{
    double unit = solver->step.unit;
    double squared = unit * solver->found[SPARSUM_ROWS].figures[ROW_ERROR] +
                     (solver->implicit ? error_of_earlier_blocks(solver) : 0);
    double penalty = 0;
    factors current = problem->arrays.factors;
    current.rank = solver->stride;
    for (int axis = 0; axis < 2; axis++) {
        const side_sums *found = &solver->found[axis];
        penalty += solver->step.per_entry * found->figures[ROW_WEIGHTED_SQUARES] +
                   bias_penalties[axis] * unit * found->figures[ROW_BIAS_SQUARE];
        for (int32_t at = 0; at < solver->rank; at++)
            penalty += penalties[axis][at] * found->squares[at];
        current.sides[axis].vectors = solver->sides[axis].vectors.values;
        current.sides[axis].biases = solver->sides[axis].biases;
    }
    problem_report(solver->context, problem, iteration + 1, squared < 0 ? 0 : squared, penalty, &current);
}

/* From random factors, an iteration finds little more than the biases and the first directions. That needs no
 * Gram matrices. It overshoots in short rows, which only a solve of all dimensions at once takes back: blocks
 * would be left huge, each cancelling the others. */
static void start_roughly(als_solver *solver, double lambda)
{
    const float none[MOST_STRIDE] = {0};
    solver->step.rough = true;
    for (int half = 0; half < 2; half++) {
        const side_sums *other = &solver->found[half];
        solver->step.per_entry = lambda + other->all_squares / other->figures[ROW_FILLED] / solver->rank;
        if (solver->step.per_entry > 0)
            als_half_step(solver, half ? SPARSUM_ROWS : SPARSUM_COLUMNS, none, 0);
    }
    solver->step.rough = false;
}

static void warm_up(als_solver *solver, const factor_problem *problem)
{
    const factor_objective *objective = &problem->arrays.objective;
    double last = solver->implicit ? objective->penalties[0] : objective->numbers[OBJECTIVE_PER_ENTRY];
    float penalties[MOST_STRIDE] = {0};
    for (int step = 0; step < WARM_UP_STEPS && context_ok(solver->context); step++) {
        double lambda = fmax(ldexp(problem->start_lambda, -step), last);
        solver->step.per_entry = solver->implicit ? 0 : lambda;
        for (int32_t at = 0; solver->implicit && at < solver->rank; at++)
            penalties[at] = (float)lambda;
        als_half_step(solver, SPARSUM_COLUMNS, penalties, 0);
        als_half_step(solver, SPARSUM_ROWS, penalties, 0);
    }
}

/* Turns both sides to the principal axes of the columns' factors, which changes no prediction. Variances and
 * priors are for each dimension, so they can only tell signal from noise where those lie apart. */
static void turn_to_axes(als_solver *solver)
{
    workspace *work = &solver->device.work;
    int64_t stride = solver->stride;
    int64_t size = stride * stride;
    double *gram = memory_new(2 * size + stride, sizeof *gram, solver->context->error);
    if (!gram)
        return;
    double *axes = gram + size;
    float *rotation = (float *)gram;
    als_find_gram(solver, SPARSUM_COLUMNS, true);
    arena_fetch(&work->memory, gram, solver->grams[SPARSUM_COLUMNS], (size_t)size * sizeof *gram);
    eigen_solve(work, gram, solver->rank, stride, axes + size, axes);
    memset(gram, 0, (size_t)size * sizeof *gram);
    for (int64_t at = 0; at < solver->rank * stride; at++)
        rotation[at % stride * stride + at / stride] = (float)axes[at];
    for (int axis = 0; axis < 2; axis++)
        dense_rotate(work, solver->sides[axis].vectors, rotation);
    memory_free(gram);
    /* Only their largest sum is needed before the next half step, as a bound. */
    side_sums *rows = &solver->found[SPARSUM_ROWS];
    rows->squares[0] = rows->all_squares;
}

static void iterate(als_solver *solver, const factor_problem *problem)
{
    const factor_objective *objective = &problem->arrays.objective;
    als_step *step = &solver->step;
    hyperparameters known = {0};
    float penalties[2][MOST_STRIDE] = {0};
    double bias_penalties[2] = {BIAS_PENALTY, BIAS_PENALTY};
    for (int axis = 0; axis < 2; axis++)
        memcpy(penalties[axis], objective->penalties, (size_t)solver->rank * sizeof(float));
    int32_t total = problem->options.iterations;
    for (int32_t iteration = 0; iteration < total && context_ok(solver->context); iteration++) {
        step->uncertain = objective->variances && iteration >= PLAIN_ITERATIONS;
        bool starting = objective->variances && !step->uncertain;
        step->rounds = (int32_t)smaller(problem->options.inner, starting ? STARTING_ROUNDS : INT32_MAX);
        if (starting)
            turn_to_axes(solver);
        step->per_entry = step->uncertain ? 0 : objective->numbers[OBJECTIVE_PER_ENTRY];
        for (int half = 0; half < 2; half++) {
            sparsum_axis axis = half ? SPARSUM_ROWS : SPARSUM_COLUMNS;
            if (step->uncertain) {
                find_penalties(solver, known.priors[axis], penalties[axis]);
                bias_penalties[axis] = step->noise / known.bias_priors[axis];
            }
            step->bias_penalty = bias_penalties[axis];
            als_half_step(solver, axis, penalties[axis], (iteration + half / 2.0) / total);
            if (objective->variances)
                learn(solver, axis, csr_all_entries(problem->matrix), &known);
        }
        report(solver, problem, iteration, penalties, bias_penalties);
    }
    if (!context_ok(solver->context) || solver->context->is_helper)
        return;
    memcpy(objective->penalties, penalties[SPARSUM_ROWS], (size_t)solver->rank * sizeof(float));
    objective->numbers[OBJECTIVE_PER_ENTRY] = (float)step->per_entry;
    objective->numbers[OBJECTIVE_BIAS_PENALTY] = step->bias ? nearest_float(bias_penalties[SPARSUM_ROWS]) : 0;
}

static void download(als_solver *solver, const factor_model *arrays)
{
    workspace *work = &solver->device.work;
    for (int axis = 0; axis < 2; axis++) {
        const factor_side *to = &arrays->factors.sides[axis];
        dense_fetch(work, solver->sides[axis].vectors, solver->rank, solver->fetched, to->vectors);
        arena_fetch(&work->memory, to->biases, solver->sides[axis].biases, (size_t)to->count * sizeof(float));
    }
    const als_side *columns = &solver->sides[SPARSUM_COLUMNS];
    if (solver->step.uncertain)
        dense_fetch(work, (factor_rows){columns->variances, columns->vectors.count, solver->stride},
                    solver->rank, solver->fetched, arrays->objective.variances);
}

static int32_t planned_rank(const factor_problem *problem)
{
    return als_rank(problem->options.rank, problem->matrix->rows, problem->matrix->columns);
}

double als_seconds(const factor_problem *problem)
{
    return als_sweep_seconds(problem->matrix, planned_rank(problem)) * problem->options.iterations;
}

void als_plan(sparsum_context *context, const factor_problem *problem)
{
    als_solver solver = {.rank = planned_rank(problem), .implicit = problem->options.implicit};
    als_open(context, context->space, problem->matrix, true, !solver.implicit && problem->options.lambda < 0,
             &solver);
}

sparsum_status als_fit(sparsum_context *context, const factor_problem *problem)
{
    const factor_objective *objective = &problem->arrays.objective;
    als_solver solver = als_for(&problem->arrays, problem->values, problem->scale);
    workspace *work = &solver.device.work;
    als_open(context, context->space, problem->matrix, true, objective->variances != NULL, &solver);
    solver.step.rounds = problem->options.inner;
    float size = (float)(0.3 * pow(solver.step.unit, 0.25));
    dense_randomize(work, &(randomizing){solver.sides[SPARSUM_ROWS].vectors, solver.rank,
                                         start_seed(context->seed, problem->start), -size, 2 * size, 0});
    if (context_ok(context)) {
        arena_clear(&work->memory, solver.step.figures,
                    (size_t)problem->matrix->rows * ROW_FIGURES * sizeof(float));
        als_add_up(&solver, SPARSUM_ROWS);
        solver.found[SPARSUM_ROWS].figures[ROW_FILLED] = problem->matrix->rows;
        if (!solver.implicit && solver.rank <= ALS_BLOCK)
            start_roughly(&solver, objective->numbers[OBJECTIVE_PER_ENTRY]);
        if (problem->start_lambda > 0)
            warm_up(&solver, problem);
        iterate(&solver, problem);
    }
    if (!context->is_helper)
        download(&solver, &problem->arrays);
    als_close(&solver);
    return context_status(context);
}
