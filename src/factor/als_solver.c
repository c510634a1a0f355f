#include "factor/als_solver.h"

#include "base/memory.h"

/* Up to these conditions, rounding moves a row by well under 1%. */
static const double MOST_CONDITION[] = {[ALS_HALF] = 1e3, [ALS_SINGLE] = 1e4};

/* Of a rank's side, between GPUs of one process. Only the last part's rows are sent while nothing is
 * computed. */
enum { SENT_PARTS = 4 };

/* The rows' values may be the table's own, so their confidences go to a new array. */
static void weigh_parts(als_solver *solver)
{
    const table_sides *cells = &solver->device.cells;
    float *fresh = arena_take(&solver->device.work.memory, cells->resident_entries, sizeof *fresh);
    for (int axis = 0; fresh && axis < 2; axis++)
        for (side_part *part = cells->parts[axis]; part - cells->parts[axis] < cells->counts[axis]; part++) {
            if (part->streamed)
                continue;
            float *weights = axis == SPARSUM_ROWS ? fresh : (float *)part->cells.values;
            fresh += axis == SPARSUM_ROWS ? part->cells.entries : 0;
            solver->steps->weigh(&solver->device, &part->cells, solver->median, weights);
            part->cells.values = weights;
        }
}

void als_open(sparsum_context *context, memory_space space, const csr *cells, bool both_sides, bool uncertain,
              als_solver *solver)
{
    workspace *work = &solver->device.work;
    int32_t most = (int32_t)larger(cells->rows, cells->columns);
    int64_t stride = solver->stride =
        dense_stride(context, space, (int32_t)divide_up(solver->rank, OCTET) * OCTET);
    solver->context = context;
    *work = workspace_open(context, space, most, (int32_t)larger(stride, ROW_FIGURES));
    solver->block_width = block_width(solver->rank);
    solver->steps = IS_GPU(space) ? &ALS_ON_GPU : SIMD_PICK(context->isa, als_steps);
    share_rows(context, cells, &solver->share);
    sides_use use = {.rule.least = INT32_MAX};
    if (IS_GPU(space))
        use = als_gpu_use(solver->block_width, uncertain);
    bool has_peers = context->helper_count > 0 || context->is_helper;
    use.least_parts = space == ON_GPU && context->ranks > 1 && has_peers ? SENT_PARTS : 1;
    use.by_column = both_sides;
    use.whole_columns = true;
    use.entry_bytes += solver->rank > ALS_BLOCK ? sizeof(float) : 0;
    sides_open(work, &solver->share, &use, &solver->device.cells);
    if (solver->implicit)
        weigh_parts(solver);
    for (int axis = 0; axis < 2; axis++) {
        int64_t count = csr_size(cells, (sparsum_axis)axis);
        int64_t floats = count * stride * (1 + uncertain);
        float *all = arena_take_zeros(&work->memory, floats + count, sizeof *all);
        solver->sides[axis].vectors = (factor_rows){all, (int32_t)count, solver->stride};
        solver->sides[axis].biases = all ? all + floats : NULL;
        solver->sides[axis].variances = all && uncertain ? all + count * stride : NULL;
        solver->grams[axis] =
            solver->implicit || uncertain ? arena_take(&work->memory, stride * stride, sizeof(double)) : NULL;
    }
    solver->sums =
        arena_take_zeros(&work->memory, COMPONENT_SUMS * (2 * stride + ROW_FIGURES), sizeof(double));
    solver->penalties = arena_take(&work->memory, stride, sizeof(float));
    solver->step.figures = arena_take(&work->memory, most, ROW_FIGURES * sizeof(float));
    solver->step.outside = solver->rank > ALS_BLOCK
                               ? arena_take(&work->memory, solver->device.cells.most_entries, sizeof(float))
                               : NULL;
    solver->fetched = space == ON_GPU ? arena_take(&work->memory, most, solver->rank * sizeof(float)) : NULL;
    solver->steps->prepare(&solver->device, most, solver->block_width, solver->stride, uncertain);
}

void als_close(als_solver *solver)
{
    sides_release(&solver->device.cells);
    share_release(&solver->share);
    arena_release(&solver->device.work.memory);
    memory_free(solver->device.state);
}

/* Of an array with a row for each row or column, those that this rank refits. */
static factor_rows own_rows(const als_solver *solver, sparsum_axis axis, float *values, int32_t stride)
{
    const int64_t *bounds = solver->device.cells.bounds[axis].at + solver->context->rank;
    return rows_from((factor_rows){values, 0, stride}, bounds[0], bounds[1] - bounds[0]);
}

void als_find_gram(als_solver *solver, sparsum_axis axis, bool exact)
{
    workspace *work = &solver->device.work;
    dense_gram(work, own_rows(solver, axis, solver->sides[axis].vectors.values, solver->stride), exact,
               solver->grams[axis]);
    comm_allreduce(solver->context, work->memory.space, solver->grams[axis],
                   (int64_t)solver->stride * solver->stride, SUM_DOUBLE);
}

/* Whether all eigenvalues are above `bound`, by elimination. The matrix is spoilt. */
static bool eigenvalues_exceed(double *matrix, int64_t size, int64_t stride, double bound)
{
    for (int64_t line = 0; line < size; line++) {
        const double *own = matrix + line * stride;
        double pivot = own[line] - bound;
        if (!(pivot > 0))
            return false;
        for (int64_t later = line + 1; later < size; later++) {
            double share = own[later] / pivot;
            for (int64_t at = later; at < size; at++)
                matrix[later * stride + at] -= share * own[at];
        }
    }
    return true;
}

/* Every row's system holds the shared Gram matrix, whose least eigenvalue steadies it as a penalty would.
 * This finds that matrix too. */
static als_precision implicit_precision(als_solver *solver, sparsum_axis other, double size, double penalty)
{
    bool steady = size <= MOST_CONDITION[ALS_HALF] * penalty;
    als_find_gram(solver, other, !steady);
    if (steady)
        return ALS_HALF;
    int64_t count = (int64_t)solver->rank * solver->stride;
    double *gram = memory_new(count, sizeof *gram, solver->context->error);
    als_precision precision = ALS_HALF;
    for (; gram && precision < ALS_DOUBLE; precision++) {
        double lacking = size / MOST_CONDITION[precision] - penalty;
        arena_fetch(&solver->device.work.memory, gram, solver->grams[other], (size_t)count * sizeof *gram);
        if (lacking <= 0 || eigenvalues_exceed(gram, solver->rank, solver->stride, lacking))
            break;
    }
    memory_free(gram);
    return precision;
}

/* From a rough condition number of the rows' systems. */
static als_precision choose_precision(als_solver *solver, const als_step *step, double least_penalty)
{
    const side_sums *other = &solver->found[!step->axis];
    double spread = step->largest_target;
    double squares = other->all_squares / fmax(other->figures[ROW_FILLED], 1);
    if (solver->implicit)
        return implicit_precision(solver, (sparsum_axis)!step->axis, spread * fmax(squares, 0.1),
                                  least_penalty);
    double condition =
        step->uncertain ? spread * spread / step->noise : fmax(spread, squares) / step->per_entry;
    if (!(condition <= MOST_CONDITION[ALS_SINGLE]) || spread < 1e-8 || spread > 1e8)
        return ALS_DOUBLE;
    /* Float16 would lose the small values beside the large. */
    bool wide = solver->values.small < ldexp(spread, -16);
    return condition > MOST_CONDITION[ALS_HALF] || wide ? ALS_SINGLE : ALS_HALF;
}

void als_add_up(als_solver *solver, sparsum_axis axis)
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
    comm_allreduce(solver->context, work->memory.space, solver->sums, count, SUM_DOUBLE);
    arena_fetch(&work->memory, sums, solver->sums, (size_t)count * sizeof *sums);
    memcpy(found->figures, sums + each, sizeof found->figures);
    found->all_squares = 0;
    for (int64_t at = 0; at < stride; at++) {
        found->all_squares += found->squares[at] =
            sums[POSITIVE_SQUARES * stride + at] + sums[NEGATIVE_SQUARES * stride + at];
        found->variances[at] = sums[last + at];
    }
}

/* A part goes through all blocks of dimensions while it is at hand. */
static block refit_part(als_solver *solver, als_step step, int32_t index, double fraction)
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
    for (step.first = 0; step.first < end && context_goes_on(solver->context, "fitting", fraction);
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
    return part.cells;
}

/* A part's rows go to the other ranks while the next part is refitted. */
static void refit_side(als_solver *solver, const als_step *step, double fraction)
{
    sparsum_context *context = solver->context;
    const table_sides *cells = &solver->device.cells;
    memory_space space = solver->device.work.memory.space;
    float *const arrays[] = {step->own.vectors.values, step->own.variances,
                             step->bias ? step->own.biases : NULL};
    const int32_t widths[] = {solver->stride, solver->stride, 1};
    gathering shared[COUNT_OF(arrays)];
    for (int at = 0; at < COUNT_OF(arrays); at++)
        shared[at] = comm_gather_begin(context, space, arrays[at], &cells->bounds[step->axis],
                                       (size_t)widths[at] * sizeof(float));
    for (int32_t index = 0; index < cells->counts[step->axis] && context_ok(context); index++) {
        block done = refit_part(solver, *step, index, fraction);
        for (int at = 0; at < COUNT_OF(arrays); at++)
            comm_gather_send(&shared[at], done.first_row, done.rows);
    }
    for (int at = 0; at < COUNT_OF(arrays); at++)
        comm_gather_end(&shared[at]);
}

void als_half_step(als_solver *solver, sparsum_axis axis, const float *penalties, double fraction)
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
    if (solver->exhaustive && step.precision == ALS_HALF)
        step.precision = ALS_SINGLE;
    if (step.precision != ALS_HALF)
        step.rounds = (int32_t)larger(step.rounds, 8LL * solver->block_width);
    arena_put(&work->memory, solver->penalties, penalties, (size_t)solver->stride * sizeof *penalties);
    arena_clear(&work->memory, step.figures, (size_t)step.own.vectors.count * ROW_FIGURES * sizeof(float));
    refit_side(solver, &step, fraction);
    als_add_up(solver, axis);
    context_progress(solver->context, "fitting", fraction);
}

als_solver als_for(const factor_model *model, value_summary values, float scale)
{
    const float *numbers = model->objective.numbers;
    float median = numbers[OBJECTIVE_MEDIAN];
    float mean = model->factors.mean;
    double spread = fmax(values.all.highest - (double)mean, mean - (double)values.all.lowest);
    double variance = values.all.variance + pow(values.all.mean - mean, 2);
    als_step step = {.values = {scale, mean},
                     .bias = numbers[OBJECTIVE_BIAS_PENALTY] > 0,
                     .per_entry = numbers[OBJECTIVE_PER_ENTRY],
                     .bias_penalty = numbers[OBJECTIVE_BIAS_PENALTY],
                     .unit = median > 0 || variance == 0 ? 1 : fmax(variance, 1e-70),
                     .largest_target = median > 0 ? 1 + als_weight(values.all.highest, median) : spread};
    step.noise = fmax(values.all.variance, LEAST_NOISE * step.unit);
    return (als_solver){.step = step,
                        .rank = model->factors.rank,
                        .values = values,
                        .median = median,
                        .implicit = median > 0};
}
