/* ALS refits all of H and then all of W, so an iteration passes over the data twice. Above ALS_BLOCK
 * dimensions a side is refitted in blocks of them (Rendle, Krichene, Zhang and Koren, 2021). There are three
 * objectives:
 *
 *   plain        CCD++'s
 *   implicit     all cells, with confidences (Hu, Koren and Volinsky, 2008)
 *   variational  each factor has a variance too, and the noise and priors are learnt (Lim and Teh, 2007)
 */
#include "factor/als.h"

#include "base/crew.h"
#include "base/error.h"
#include "base/memory.h"
#include "factor/als_step.h"
#include "kernels/eigen.h"

enum { FOLDING_SWEEPS = 12 };

/* Up to these conditions, rounding moves a row by well under 1%. */
static const double MOST_CONDITION[] = {[ALS_HALF] = 1e3, [ALS_SINGLE] = 1e4};

/* Of the values' variance. A table without noise would otherwise have no penalty left. */
static const double LEAST_NOISE = 1e-6;

/* What the last half step found out about a side. */
typedef struct side_sums {
    double figures[ROW_FIGURES];
    double squares[MOST_STRIDE], variances[MOST_STRIDE]; /* of each dimension */
    double all_squares;
} side_sums;

typedef struct als_solver {
    als_device device;
    const als_steps *steps;
    als_step step; /* what all steps have in common */
    row_share share;
    als_side sides[2]; /* every rank has all the factors, and refits its own rows and columns */
    int32_t rank, stride, block_width;
    value_summary values;
    float median; /* of implicit values; otherwise 0 */
    bool implicit;
    bool exhaustive; /* rows are solved in full */
    side_sums found[2];
    float *penalties; /* these are on the device */
    double *sums, *grams[2];
} als_solver;

static int32_t block_width(int32_t rank)
{
    return (int32_t)divide_up(divide_up(rank, divide_up(rank, ALS_BLOCK)), OCTET) * OCTET;
}

static sides_use use_of_sides(int32_t rank, bool uncertain, bool by_column)
{
    sides_use use = {.rule.least = INT32_MAX};
#if SPARSUM_CUDA
    use = als_gpu_use(block_width(rank), uncertain);
#else
    (void)uncertain;
#endif
    use.by_column = by_column;
    use.whole_columns = true;
    use.entry_bytes += rank > ALS_BLOCK ? sizeof(float) : 0;
    return use;
}

void als_estimate(const sparsum_context *context, const sparsum_table_summary *table,
                  const sparsum_factor_options *options, job_needs *estimate)
{
    double entries = (double)table->records;
    double owners = (double)table->rows + table->columns;
    double most = fmax(table->rows, table->columns);
    double width = block_width(options->rank);
    bool variational = !options->implicit && options->lambda < 0;
    estimate->core_seconds =
        (entries + 30 * owners) * options->rank * (width + 16) * options->iterations * 2e-11;
    for (memory_space space = ON_HOST; space < SPACES; space++) {
        double stride = space == ON_GPU ? dense_stride(context, space, options->rank) : options->rank + 15;
        estimate->bytes[space] += workspace_bytes(space, most, fmax(stride, ROW_FIGURES)) +
                                  4 * owners * (stride * (1 + variational) + 1) + most * 4 * ROW_FIGURES +
                                  16 * stride * (stride + ALS_BLOCK) + (1 << 16);
    }
    /* The packed rows; and on a GPU, the factors on their way to the host. */
    estimate->bytes[ON_HOST] += (most + 1) * (6 * width + 64);
    estimate->bytes[ON_GPU] += most * (2 * width * (1 + variational) + 4.0 * options->rank);
    sides_use use = use_of_sides(options->rank, variational, true);
    sides_estimate(crew_ranks(context), table->rows, table->columns, entries, &use, context, estimate);
    double own_floats = 4 * fmin(entries / crew_ranks(context) + most, entries);
    estimate->bytes[ON_HOST] += own_floats * (options->implicit + (options->rank > ALS_BLOCK));
    estimate->bytes[ON_GPU] += own_floats * options->implicit;
}

/* The rows' values may be the table's own, so their confidences go to a new array. */
static void weigh_parts(als_solver *solver)
{
    workspace *work = &solver->device.work;
    const table_sides *cells = &solver->device.cells;
    for (int axis = 0; axis < 2; axis++)
        for (int32_t index = 0; index < cells->counts[axis]; index++) {
            block *part = &cells->parts[axis][index].cells;
            if (cells->parts[axis][index].streamed)
                continue;
            float *weights = axis == SPARSUM_ROWS ? workspace_take(work, part->entries, sizeof *weights)
                                                  : (float *)part->values;
            if (workspace_is_well(work))
                solver->steps->weigh(&solver->device, part, solver->median, weights);
            part->values = weights;
        }
}

static void open_solver(sparsum_context *context, memory_space space, const csr *cells, bool both_sides,
                        bool uncertain, als_solver *solver, sparsum_error *error)
{
    workspace *work = &solver->device.work;
    int32_t most = (int32_t)larger(cells->rows, cells->columns);
    int64_t stride = solver->stride =
        dense_stride(context, space, (int32_t)divide_up(solver->rank, OCTET) * OCTET);
    *work = workspace_open(context, space, most, (int32_t)larger(stride, ROW_FIGURES), error);
    solver->block_width = block_width(solver->rank);
    solver->steps = SIMD_PICK(context->isa, als_steps);
#if SPARSUM_CUDA
    if (space == ON_GPU)
        solver->steps = &ALS_ON_GPU;
#endif
    if (workspace_is_well(work))
        work->memory.status = share_rows(context, cells, &solver->share, error);
    sides_use use = use_of_sides(solver->rank, uncertain, both_sides);
    sides_open(work, &solver->share, &use, &solver->device.cells);
    if (solver->implicit)
        weigh_parts(solver);
    for (int axis = 0; axis < 2; axis++) {
        int64_t count = csr_size(cells, (sparsum_axis)axis);
        int64_t floats = count * stride * (1 + uncertain);
        float *all = workspace_take_zeros(work, floats + count, sizeof *all);
        solver->sides[axis].vectors = (factor_rows){all, (int32_t)count, solver->stride};
        solver->sides[axis].biases = all ? all + floats : NULL;
        solver->sides[axis].variances = all && uncertain ? all + count * stride : NULL;
        solver->grams[axis] =
            solver->implicit || uncertain ? workspace_take(work, stride * stride, sizeof(double)) : NULL;
    }
    solver->sums = workspace_take_zeros(work, COMPONENT_SUMS * (2 * stride + ROW_FIGURES), sizeof(double));
    solver->penalties = workspace_take(work, stride, sizeof(float));
    solver->step.figures = workspace_take(work, most, ROW_FIGURES * sizeof(float));
    solver->step.outside = solver->rank > ALS_BLOCK
                               ? workspace_take(work, solver->device.cells.most_entries, sizeof(float))
                               : NULL;
    if (workspace_is_well(work))
        solver->steps->prepare(&solver->device, most, solver->block_width, solver->stride, uncertain);
}

static sparsum_status close_solver(als_solver *solver)
{
    sparsum_status status = solver->device.work.memory.status;
    sides_release(&solver->device.cells);
    share_release(&solver->share);
    arena_release(&solver->device.work.memory);
    memory_free(solver->device.state);
    memory_free(solver);
    return status;
}

/* Of an array with a row for each row or column, those that this rank refits. */
static factor_rows own_rows(const als_solver *solver, sparsum_axis axis, float *values, int32_t stride)
{
    const int64_t *bounds = solver->device.cells.bounds[axis].at + solver->device.work.context->rank;
    return rows_from((factor_rows){values, 0, stride}, bounds[0], bounds[1] - bounds[0]);
}

static void find_gram(als_solver *solver, sparsum_axis axis, bool exact)
{
    workspace *work = &solver->device.work;
    dense_gram(work, own_rows(solver, axis, solver->sides[axis].vectors.values, solver->stride), exact,
               solver->grams[axis]);
    workspace_add_up(work, solver->grams[axis], (int64_t)solver->stride * solver->stride, SUM_DOUBLE);
}

/* From a rough condition number of the rows' systems. */
static als_precision choose_precision(const als_solver *solver, const als_step *step, double least_penalty)
{
    const value_summary *values = &solver->values;
    double spread = step->largest_target;
    double squares =
        solver->found[!step->axis].all_squares / fmax(solver->found[!step->axis].figures[ROW_FILLED], 1);
    double condition = solver->implicit  ? spread * fmax(squares, 0.1) / least_penalty
                       : step->uncertain ? spread * spread / step->noise
                                         : fmax(spread, squares) / step->per_entry;
    if (!(condition <= MOST_CONDITION[ALS_SINGLE]) || spread < 1e-8 || spread > 1e8)
        return ALS_DOUBLE;
    bool wide = !solver->implicit && values->small < ldexp(spread, -16);
    return condition > MOST_CONDITION[ALS_HALF] || wide ? ALS_SINGLE : ALS_HALF;
}

static void add_up(als_solver *solver, sparsum_axis axis)
{
    workspace *work = &solver->device.work;
    const als_side *side = &solver->sides[axis];
    side_sums *found = &solver->found[axis];
    int64_t stride = solver->stride;
    int64_t each = COMPONENT_SUMS * stride;
    double sums[COMPONENT_SUMS * (2 * MOST_STRIDE + ROW_FIGURES)] = {0};
    dense_sum_components(work, own_rows(solver, axis, side->vectors.values, solver->stride), solver->sums);
    dense_sum_components(work, own_rows(solver, axis, solver->step.figures, ROW_FIGURES),
                         solver->sums + each);
    int64_t last = each + (int64_t)COMPONENT_SUMS * ROW_FIGURES;
    if (side->variances)
        dense_sum_components(work, own_rows(solver, axis, side->variances, solver->stride),
                             solver->sums + last);
    int64_t count = last + (side->variances ? stride : 0);
    workspace_add_up(work, solver->sums, count, SUM_DOUBLE);
    workspace_fetch(work, sums, solver->sums, (size_t)count * sizeof *sums);
    memcpy(found->figures, sums + each, sizeof found->figures);
    found->all_squares = 0;
    for (int64_t at = 0; at < stride; at++) {
        found->all_squares += found->squares[at] =
            sums[POSITIVE_SQUARES * stride + at] + sums[NEGATIVE_SQUARES * stride + at];
        found->variances[at] = sums[last + at];
    }
}

static int32_t end_of_blocks(const als_solver *solver)
{
    return (int32_t)divide_up(solver->rank, OCTET) * OCTET;
}

/* A part goes through all blocks of dimensions while it is at hand. */
static void refit_part(als_solver *solver, als_step step, int32_t index, double fraction)
{
    als_device *device = &solver->device;
    side_part part = sides_take(&device->work, &device->cells, step.axis, index);
    int64_t first = part.cells.first_row;
    step.own =
        (als_side){part.cells, rows_from(step.own.vectors, first, part.cells.rows), step.own.biases + first,
                   step.own.variances ? step.own.variances + first * solver->stride : NULL};
    step.figures += first * ROW_FIGURES;
    device->pieces = part.pieces;
    device->packed = index > 0 && !step.outside;
    if (part.streamed && solver->implicit)
        solver->steps->weigh(device, &part.cells, solver->median, (float *)part.cells.values);
    int32_t end = end_of_blocks(solver);
    for (step.first = 0; step.first < end && workspace_goes_on(&device->work, "fitting", fraction);
         step.first += step.width) {
        step.width = (int32_t)smaller(solver->block_width, end - step.first);
        int32_t after = step.first + step.width;
        if (step.outside)
            solver->steps->shift(device, &step,
                                 step.first == 0 ? (als_shift){true, {after, end}, {0, 0}}
                                                 : (als_shift){false,
                                                               {step.first - solver->block_width, step.first},
                                                               {step.first, after}});
        solver->steps->solve(device, &step);
    }
}

static void hand_round(als_solver *solver, const als_step *step)
{
    workspace *work = &solver->device.work;
    const team_bounds *bounds = &solver->device.cells.bounds[step->axis];
    size_t row_bytes = (size_t)solver->stride * sizeof(float);
    workspace_gather(work, step->own.vectors.values, bounds, row_bytes);
    if (step->own.variances)
        workspace_gather(work, step->own.variances, bounds, row_bytes);
    if (step->bias)
        workspace_gather(work, step->own.biases, bounds, sizeof(float));
}

/* `penalties` has a number for each dimension, and is on the host. */
static void half_step(als_solver *solver, sparsum_axis axis, const float *penalties, double fraction)
{
    workspace *work = &solver->device.work;
    als_step step = solver->step;
    step.axis = axis;
    step.rank = solver->rank;
    step.own = solver->sides[axis];
    step.other = solver->sides[!axis];
    step.penalties = solver->penalties;
    step.gram = solver->implicit ? solver->grams[!axis] : NULL;
    step.largest_factor = 0;
    for (int32_t at = 0; at < solver->rank; at++)
        step.largest_factor = fmax(step.largest_factor, sqrt(solver->found[!axis].squares[at]));
    step.precision = choose_precision(solver, &step, penalties[0]);
    if (step.precision != ALS_HALF || solver->exhaustive)
        step.rounds = (int32_t)larger(step.rounds, 8LL * solver->block_width);
    workspace_put(work, solver->penalties, penalties, (size_t)solver->stride * sizeof *penalties);
    workspace_clear(work, step.figures, (size_t)step.own.vectors.count * ROW_FIGURES * sizeof(float));
    if (solver->implicit)
        find_gram(solver, (sparsum_axis)!axis, step.precision != ALS_HALF);
    for (int32_t index = 0; index < solver->device.cells.counts[axis] && workspace_is_well(work); index++)
        refit_part(solver, step, index, fraction);
    hand_round(solver, &step);
    add_up(solver, axis);
    workspace_goes_on(work, "fitting", fraction);
}

/* The priors, as penalties, are noise / variance. */
static void find_penalties(const als_solver *solver, const double *priors, float *penalties)
{
    for (int32_t at = 0; at < solver->stride; at++)
        penalties[at] = at < solver->rank ? nearest_float(solver->step.noise / priors[at]) : 0;
}

typedef struct beliefs {
    double priors[2][MOST_STRIDE];
    double bias_priors[2];
    double bias_doubts[2];
} beliefs;

/* Each estimate is the mean of what it stands for, the variances included. */
static void learn(als_solver *solver, sparsum_axis axis, int64_t entries, beliefs *known)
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
    known->bias_doubts[axis] = noise * figures[ROW_BIAS_DOUBT];
    double expected = unit * (figures[ROW_ERROR] + (solver->step.uncertain ? figures[ROW_DOUBT] : 0)) +
                      known->bias_doubts[0] + known->bias_doubts[1];
    solver->step.noise =
        fmax(fmin(expected / (double)entries, solver->values.all.variance), LEAST_NOISE * unit);
}

/* The shared Gram matrix's part of the error, for dimensions before the last block. */
static double error_of_earlier_blocks(als_solver *solver)
{
    workspace *work = &solver->device.work;
    int64_t stride = solver->stride;
    int64_t count = (end_of_blocks(solver) - 1) / solver->block_width * (int64_t)solver->block_width;
    double *grams = NULL;
    double sum = 0;
    if (count == 0 || !workspace_is_well(work))
        return 0;
    work->memory.status = memory_reserve(&grams, 2 * count * stride, sizeof *grams, work->error);
    find_gram(solver, SPARSUM_ROWS, false);
    for (int axis = 0; grams && axis < 2; axis++)
        workspace_fetch(work, grams + axis * count * stride, solver->grams[axis],
                        (size_t)(count * stride) * sizeof *grams);
    for (int64_t line = 0; grams && line < count; line++)
        for (int64_t at = 0; at < count; at++)
            sum += grams[line * stride + at] * grams[(count + line) * stride + at];
    memory_free(grams);
    return sum;
}

static void report(als_solver *solver, const factor_problem *problem, int32_t iteration,
                   float penalties[2][MOST_STRIDE], const double bias_penalties[2])
{
    workspace *work = &solver->device.work;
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
    if (workspace_is_well(work))
        work->memory.status = problem_report(work->context, problem, iteration + 1, squared < 0 ? 0 : squared,
                                             penalty, &current, work->error);
}

/* From random factors, an iteration finds little more than the biases and the first directions. That needs no
 * Gram matrices. */
static void start_roughly(als_solver *solver, double lambda)
{
    const float none[MOST_STRIDE] = {0};
    solver->step.rough = true;
    for (int half = 0; half < 2; half++) {
        const side_sums *other = &solver->found[half];
        solver->step.per_entry = lambda + other->all_squares / other->figures[ROW_FILLED] / solver->rank;
        if (solver->step.per_entry > 0)
            half_step(solver, half ? SPARSUM_ROWS : SPARSUM_COLUMNS, none, 0);
    }
    solver->step.rough = false;
}

/* Turns both sides to the principal axes of the columns' factors, which changes no prediction. Variances and
 * priors are for each dimension, so they can only tell signal from noise where those lie in different ones.
 */
static void turn_to_axes(als_solver *solver)
{
    workspace *work = &solver->device.work;
    int64_t stride = solver->stride;
    int64_t size = stride * stride;
    double *gram = NULL;
    if (workspace_is_well(work))
        work->memory.status = memory_reserve(&gram, 2 * size + stride, sizeof *gram, work->error);
    if (!gram)
        return;
    double *axes = gram + size;
    float *rotation = (float *)gram;
    find_gram(solver, SPARSUM_COLUMNS, true);
    workspace_fetch(work, gram, solver->grams[SPARSUM_COLUMNS], (size_t)size * sizeof *gram);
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
    beliefs known = {0};
    float penalties[2][MOST_STRIDE] = {0};
    double bias_penalties[2] = {BIAS_PENALTY, BIAS_PENALTY};
    for (int axis = 0; axis < 2; axis++)
        memcpy(penalties[axis], objective->penalties, (size_t)solver->rank * sizeof(float));
    int32_t total = problem->options.iterations;
    for (int32_t iteration = 0; iteration < total && workspace_is_well(&solver->device.work); iteration++) {
        step->uncertain = objective->variances && iteration >= PLAIN_ITERATIONS;
        if (objective->variances && !step->uncertain)
            turn_to_axes(solver);
        step->per_entry = step->uncertain ? 0 : objective->numbers[OBJECTIVE_PER_ENTRY];
        for (int half = 0; half < 2; half++) {
            sparsum_axis axis = half ? SPARSUM_ROWS : SPARSUM_COLUMNS;
            if (step->uncertain) {
                find_penalties(solver, known.priors[axis], penalties[axis]);
                bias_penalties[axis] = step->noise / known.bias_priors[axis];
            }
            step->bias_penalty = bias_penalties[axis];
            half_step(solver, axis, penalties[axis], (iteration + half / 2.0) / total);
            if (objective->variances)
                learn(solver, axis, csr_all_entries(problem->matrix), &known);
        }
        report(solver, problem, iteration, penalties, bias_penalties);
    }
    if (!workspace_is_well(&solver->device.work) || solver->device.work.context->is_helper)
        return;
    memcpy(objective->penalties, penalties[SPARSUM_ROWS], (size_t)solver->rank * sizeof(float));
    objective->numbers[OBJECTIVE_PER_ENTRY] = (float)step->per_entry;
    objective->numbers[OBJECTIVE_BIAS_PENALTY] = step->bias ? nearest_float(bias_penalties[SPARSUM_ROWS]) : 0;
}

static als_solver *new_solver(const factors *model, const factor_objective *objective, value_summary values,
                              sparsum_error *error)
{
    als_solver *solver = memory_new(1, sizeof *solver, error);
    if (!solver)
        return NULL;
    float median = objective->numbers[OBJECTIVE_MEDIAN];
    double spread = fmax(values.all.highest - (double)model->mean, model->mean - (double)values.all.lowest);
    double variance = values.all.variance + pow(values.all.mean - model->mean, 2);
    solver->rank = model->rank;
    solver->values = values;
    solver->median = median;
    solver->implicit = median > 0;
    solver->step =
        (als_step){.mean = model->mean,
                   .bias = objective->numbers[OBJECTIVE_BIAS_PENALTY] > 0,
                   .per_entry = objective->numbers[OBJECTIVE_PER_ENTRY],
                   .bias_penalty = objective->numbers[OBJECTIVE_BIAS_PENALTY],
                   .unit = median > 0 || variance == 0 ? 1 : fmax(variance, 1e-70),
                   .largest_target = median > 0 ? 1 + als_weight(values.all.highest, median) : spread};
    solver->step.noise = fmax(values.all.variance, LEAST_NOISE * solver->step.unit);
    return solver;
}

static void download(als_solver *solver, const factor_model *arrays)
{
    workspace *work = &solver->device.work;
    int64_t most = larger(solver->sides[0].vectors.count, solver->sides[1].vectors.count);
    float *scratch =
        work->memory.space == ON_GPU ? workspace_take(work, most * solver->rank, sizeof(float)) : NULL;
    for (int axis = 0; axis < 2; axis++) {
        const factor_side *to = &arrays->factors.sides[axis];
        dense_fetch(work, solver->sides[axis].vectors, solver->rank, scratch, to->vectors);
        workspace_fetch(work, to->biases, solver->sides[axis].biases, (size_t)to->count * sizeof(float));
    }
    const als_side *columns = &solver->sides[SPARSUM_COLUMNS];
    if (solver->step.uncertain)
        dense_fetch(work, (factor_rows){columns->variances, columns->vectors.count, solver->stride},
                    solver->rank, scratch, arrays->objective.variances);
}

sparsum_status als_fit(sparsum_context *context, const factor_problem *problem, sparsum_error *error)
{
    const factor_objective *objective = &problem->arrays.objective;
    als_solver *solver = new_solver(&problem->arrays.factors, objective, problem->values, error);
    if (!solver)
        return SPARSUM_NO_MEMORY;
    workspace *work = &solver->device.work;
    open_solver(context, context->space, problem->matrix, true, objective->variances != NULL, solver, error);
    solver->step.rounds = problem->options.inner;
    float size = (float)(0.3 * pow(solver->step.unit, 0.25));
    dense_randomize(work, &(randomizing){solver->sides[SPARSUM_ROWS].vectors, solver->rank, context->seed,
                                         -size, 2 * size, 0});
    if (workspace_is_well(work)) {
        workspace_clear(work, solver->step.figures,
                        (size_t)problem->matrix->rows * ROW_FIGURES * sizeof(float));
        add_up(solver, SPARSUM_ROWS);
        solver->found[SPARSUM_ROWS].figures[ROW_FILLED] = problem->matrix->rows;
        if (!solver->implicit)
            start_roughly(solver, objective->numbers[OBJECTIVE_PER_ENTRY]);
        iterate(solver, problem);
    }
    if (workspace_is_well(work) && !context->is_helper)
        download(solver, &problem->arrays);
    return close_solver(solver);
}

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
    workspace_put(work, columns->biases, given->biases, (size_t)given->count * sizeof(float));
    add_up(solver, SPARSUM_COLUMNS);
    solver->found[SPARSUM_COLUMNS].figures[ROW_FILLED] = given->count;
}

sparsum_status als_fold_in(sparsum_context *context, const char *name, const factor_model *model,
                           const csr *cells, const factor_side *rows, sparsum_error *error)
{
    const factor_objective *objective = &model->objective;
    value_summary values;
    if (summarize_values(context, cells, false, &values, error) != SPARSUM_OK)
        return SPARSUM_NO_MEMORY;
    if (factor_model_is_implicit(model) && values.all.lowest < 0)
        return fail_at(error, name, 0,
                       "the value %g is negative, and the model's implicit data counts how often or how much",
                       values.all.lowest);
    als_solver *solver = new_solver(&model->factors, objective, values, error);
    if (!solver)
        return SPARSUM_NO_MEMORY;
    workspace *work = &solver->device.work;
    float penalties[MOST_STRIDE] = {0};
    memcpy(penalties, objective->penalties, (size_t)solver->rank * sizeof *penalties);
    solver->step.uncertain = objective->variances != NULL;
    solver->exhaustive = true;
    open_solver(context, ON_HOST, cells, false, solver->step.uncertain, solver, error);
    if (workspace_is_well(work))
        put_columns(solver, model);
    int sweeps = solver->rank > ALS_BLOCK ? FOLDING_SWEEPS : 1;
    for (int sweep = 0; sweep < sweeps && workspace_is_well(work); sweep++)
        half_step(solver, SPARSUM_ROWS, penalties, (double)sweep / sweeps);
    dense_fetch(work, solver->sides[SPARSUM_ROWS].vectors, solver->rank, NULL, rows->vectors);
    workspace_fetch(work, rows->biases, solver->sides[SPARSUM_ROWS].biases,
                    (size_t)rows->count * sizeof(float));
    const side_sums *found = &solver->found[SPARSUM_ROWS];
    if (workspace_is_well(work) && !isfinite(found->all_squares + found->figures[ROW_BIAS_SQUARE]))
        work->memory.status =
            fail_at(error, name, 0, "the values are too far from those that the model was fitted to");
    return close_solver(solver);
}
