/* CCD++ (Yu, Hsieh, Si and Dhillon, 2012): fit one rank at a time against the residual.
 *
 *   minimise  sum (r_ij - mean - b_i - b_j - w_i . h_j)^2
 *             + lambda (sum n_i |w_i|^2 + sum n_j |h_j|^2) + 3 (sum b_i^2 + sum b_j^2)
 *
 * One iteration costs O(rank x inner x entries), and memory bandwidth bounds it. Each side has its own copy
 * of the residual (ccd_panel.h). The textbook rewrites both for every rank. Here a copy lacks a whole
 * *open* quad of four ranks, whose products a pass subtracts as it reads; only the pass that moves on to
 * the next quad writes. The updates are the same, for 7 bytes an entry and pass in place of 10. */
#include "factor/ccd.h"

#include <math.h>

#include "base/memory.h"
#include "dist/placement.h"
#include "runtime/gpu.h"
#include "table/sharing.h"

/* Entries that the GPU passes over between looks at Ctrl-C: a few tens of milliseconds. */
static const int64_t ENTRIES_BETWEEN_WAITS = (int64_t)1 << 33;

/* Bytes an entry: the two panels with their padding and segments, and the scratch for building them. */
static const double PANEL_BYTES = 13;
static const double SEGMENT_BYTES = 12;
static const double BUILDING_BYTES[SPACES] = {[ON_HOST] = 8, [ON_GPU] = 34};

static const double BUILDING_SHARE = 0.2; /* of the memory budget */

/* On the host, a block takes about a quarter of a second, for Ctrl-C. */
static const int64_t BLOCK_ENTRIES[SPACES] = {[ON_HOST] = 1 << 25, [ON_GPU] = 1 << 27};

typedef struct ccd_solver {
    sparsum_context *context;
    const factor_problem *problem;
    const ccd_steps *steps;
    arena memory;
    row_share share; /* a rank refits its own rows, and all ranks every column */
    ccd_side sides[2];
    ccd_panel *panels[2];
    int32_t panel_count; /* on each side */
    int32_t open_quad[2];
    ccd_sums *sums;
    ccd_totals *carry;
    float *stale;
    double *parts;
    factors unpacked; /* on the device */
    double lambda;
    int64_t entries_in_flight;
} ccd_solver;

static int32_t quads_for(const sparsum_factor_options *options)
{
    return (int32_t)divide_up(options->rank + (options->bias ? BIAS_FACTORS : 0), QUAD);
}

/* The columns' panel comes first, so that the transposed block is gone before the second is made. */
static void add_block(ccd_solver *solver, const block *on_host)
{
    arena copy = arena_in(solver->context, solver->memory.space);
    arena scratch = copy;
    block source = block_mirror(&copy, on_host);
    block transposed;
    value_map map = {solver->problem->scale, solver->problem->arrays.factors.mean};
    int32_t index = solver->panel_count++;
    for (int axis = 0; axis < 2; axis++)
        memory_reserve(&solver->panels[axis], solver->panel_count, sizeof(ccd_panel), solver->context->error);
    if (solver->steps->transpose(&scratch, &source, &transposed) == SPARSUM_OK)
        solver->steps->build_panel(&solver->memory, &transposed, map,
                                   &solver->panels[SPARSUM_COLUMNS][index]);
    arena_release(&scratch);
    if (context_goes_on(solver->context, "preparing", -1))
        solver->steps->build_panel(&solver->memory, &source, map, &solver->panels[SPARSUM_ROWS][index]);
    arena_release(&copy);
}

/* Returns the most segments of any. */
static int64_t build_panels(ccd_solver *solver)
{
    sparsum_context *context = solver->context;
    memory_space space = solver->memory.space;
    int64_t most = (int64_t)(BUILDING_SHARE * device_budget(context) / BUILDING_BYTES[space]);
    block_iterator blocks =
        blocks_of(context, &solver->share.own, INT32_MAX, smaller(most, BLOCK_ENTRIES[space]));
    for (block next; context_goes_on(context, "preparing", -1) &&
                     blocks_next(&blocks, &next, context->error) == SPARSUM_OK && next.rows > 0;) {
        next.first_row += solver->share.first;
        add_block(solver, &next);
    }
    blocks_release(&blocks);
    int64_t segments = 0;
    for (int32_t at = 0; at < 2 * solver->panel_count && context_ok(context); at++)
        segments = larger(segments, solver->panels[at % 2][at / 2].segments);
    return segments;
}

static void take_factors(ccd_solver *solver, int64_t most_segments)
{
    const factor_problem *problem = solver->problem;
    arena *memory = &solver->memory;
    solver->unpacked = problem->arrays.factors;
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS; axis++) {
        int32_t count = csr_size(problem->matrix, axis);
        ccd_side *side = &solver->sides[axis];
        *side = (ccd_side){.axis = axis,
                           .count = count,
                           .rank = problem->options.rank,
                           .first_rank = problem->options.bias ? BIAS_FACTORS : 0,
                           .quads = quads_for(&problem->options),
                           .start = problem->start,
                           .start_range = (float)(0.1 * sqrt(problem->deviation))};
        side->factors = arena_take(memory, (int64_t)count * side->quads * QUAD, sizeof(float));
        side->degrees = arena_mirror(memory, problem->degrees[axis], count, sizeof(int32_t));
        if (memory->space == ON_GPU) {
            solver->unpacked.sides[axis].vectors =
                arena_take(memory, (int64_t)count * side->rank, sizeof(float));
            solver->unpacked.sides[axis].biases = arena_take(memory, count, sizeof(float));
        }
    }
    int32_t columns = problem->matrix->columns;
    solver->sums = arena_take(memory, most_segments, sizeof(ccd_sums));
    solver->carry = arena_take(memory, solver->panel_count != 1 || solver->context->ranks > 1 ? columns : 0,
                               sizeof(ccd_totals));
    solver->stale = arena_take(memory, (int64_t)columns + QUAD, sizeof(float)); /* read by quads */
    solver->parts = arena_take(memory, SUM_PARTS, sizeof(double));
}

double ccd_seconds(const factor_problem *problem)
{
    const double seconds_an_entry = 1e-9; /* both passes */
    const sparsum_factor_options *options = &problem->options;
    return ((double)problem->matrix->entries + problem->matrix->rows + problem->matrix->columns) *
           options->rank * options->inner * options->iterations * seconds_an_entry;
}

void ccd_plan(sparsum_context *context, const factor_problem *problem)
{
    const csr *shape = problem->matrix;
    memory_space space = context->space;
    ccd_solver solver = {.context = context, .problem = problem, .memory = arena_in(context, space)};
    share_rows(context, shape, &solver.share);
    take_factors(&solver, larger(shape->rows, shape->columns));
    double entries = (double)solver.share.own.entries;
    plan_bytes(context, space,
               entries * PANEL_BYTES +
                   ((double)shape->rows + shape->columns) * (SEGMENT_BYTES + sizeof(int32_t)));
    double held = context->held[space];
    double building = fmin(entries, (double)BLOCK_ENTRIES[space]) * BUILDING_BYTES[space];
    /* A tight limit means more blocks, and each has a segment for every column. */
    double blocks = building * (1 - BUILDING_SHARE) / (BUILDING_SHARE * held);
    double tight = (held + blocks * shape->columns * SEGMENT_BYTES) / (1 - BUILDING_SHARE);
    plan_bytes(context, space, fmin(building, context->memory_limit ? tight - held : INFINITY));
}

static const float *quad_of(const ccd_solver *solver, int axis, int32_t quad)
{
    return solver->sides[axis].factors + ccd_place(&solver->sides[axis], 0, quad * QUAD);
}

static ccd_pass pass_over(const ccd_solver *solver, int axis, int32_t quad, ccd_mode mode)
{
    int32_t open = solver->open_quad[axis];
    return (ccd_pass){.mode = quad == open ? mode : CCD_SWITCH,
                      .own = quad_of(solver, axis, quad),
                      .gathered = quad_of(solver, !axis, quad),
                      .own_closed = quad_of(solver, axis, open),
                      .gathered_closed = quad_of(solver, !axis, open),
                      .sums = solver->sums};
}

/* All the columns' sums are in the carry, so the last panel is applied again with none of its own. */
static void update_together(const ccd_solver *solver, ccd_update update)
{
    const ccd_panel *last = &solver->panels[SPARSUM_COLUMNS][solver->panel_count - 1];
    comm_allreduce(solver->context, solver->memory.space, solver->carry,
                   2LL * solver->sides[SPARSUM_COLUMNS].count, SUM_DOUBLE);
    arena_clear(&solver->memory, solver->sums, (size_t)last->segments * sizeof(ccd_sums));
    update.from_carry = true;
    update.to_carry = false;
    solver->steps->update(solver->context, last, &update);
}

/* Refits one factor of one side. H always goes first, so when the rows open a quad, its first factor of H
 * has already changed; the columns' switch keeps the old one for them. */
static void half_step(ccd_solver *solver, sparsum_axis axis, int32_t factor)
{
    const ccd_side *side = &solver->sides[axis];
    bool columns = axis == SPARSUM_COLUMNS;
    bool bias = factor < side->first_rank;
    ccd_pass pass = pass_over(solver, axis, factor / QUAD, CCD_READ);
    pass.slot = factor % QUAD;
    pass.stale = pass.mode == CCD_SWITCH && !columns ? solver->stale : NULL;
    ccd_update update = {.sums = solver->sums,
                         .carry = solver->carry,
                         .factor = side->factors + ccd_place(side, 0, factor),
                         .stale = pass.mode == CCD_SWITCH && columns ? solver->stale : NULL,
                         .degrees = side->degrees,
                         .penalty_per_entry = bias ? 0 : solver->lambda,
                         .penalty_per_owner = bias ? BIAS_PENALTY : 0};
    solver->open_quad[axis] = factor / QUAD;
    for (int32_t index = 0; index < solver->panel_count && context_ok(solver->context); index++) {
        /* Every block has its own rows, but all the columns. */
        update.from_carry = columns && index > 0;
        update.to_carry = columns && (index < solver->panel_count - 1 || solver->context->ranks > 1);
        solver->steps->pass(solver->context, &solver->panels[axis][index], &pass);
        solver->steps->update(solver->context, &solver->panels[axis][index], &update);
    }
    if (update.to_carry)
        update_together(solver, update);
}

static void alternate(ccd_solver *solver, int32_t column_factor, int32_t row_factor, double fraction)
{
    for (int32_t inner = 0; inner < solver->problem->options.inner && context_ok(solver->context); inner++) {
        half_step(solver, SPARSUM_COLUMNS, column_factor);
        half_step(solver, SPARSUM_ROWS, row_factor);
        solver->entries_in_flight += 2 * solver->share.own.entries;
        if (solver->memory.space == ON_GPU && solver->entries_in_flight > ENTRIES_BETWEEN_WAITS) {
            solver->entries_in_flight = 0;
            gpu_wait(solver->context);
        }
        context_progress(solver->context, "fitting", fraction);
    }
}

static void add_parts(const ccd_solver *solver, double *total)
{
    double parts[SUM_PARTS];
    arena_fetch(&solver->memory, parts, solver->parts, sizeof parts);
    for (int part = 0; part < SUM_PARTS && context_ok(solver->context); part++)
        *total += parts[part];
}

static double measure_error(ccd_solver *solver)
{
    double squared_error = 0;
    ccd_pass pass = pass_over(solver, SPARSUM_ROWS, solver->open_quad[SPARSUM_ROWS], CCD_LOSS);
    for (int32_t index = 0; index < solver->panel_count && context_ok(solver->context); index++) {
        const ccd_panel *panel = &solver->panels[SPARSUM_ROWS][index];
        solver->steps->pass(solver->context, panel, &pass);
        solver->steps->sum_numerators(solver->context, solver->sums, panel->segments, solver->parts);
        add_parts(solver, &squared_error);
    }
    solver->entries_in_flight = 0;
    comm_allreduce(solver->context, ON_HOST, &squared_error, 1, SUM_DOUBLE);
    return squared_error;
}

/* Also gathers the rows' factors from all ranks. */
static double measure_penalty(const ccd_solver *solver)
{
    double penalty = 0;
    const ccd_side *rows = &solver->sides[SPARSUM_ROWS];
    for (int32_t quad = 0; quad < rows->quads; quad++)
        comm_allgatherv(solver->context, solver->memory.space,
                        rows->factors + ccd_place(rows, 0, quad * QUAD), &solver->share.bounds,
                        QUAD * sizeof(float));
    for (int axis = 0; axis < 2 && context_ok(solver->context); axis++) {
        solver->steps->sum_penalties(solver->context, &solver->sides[axis], solver->lambda, solver->parts);
        add_parts(solver, &penalty);
    }
    return penalty;
}

static void unpack(const ccd_solver *solver)
{
    for (int axis = 0; axis < 2 && context_ok(solver->context); axis++)
        solver->steps->unpack_side(solver->context, &solver->sides[axis], &solver->unpacked.sides[axis]);
}

/* Each factor's penalty starts in step with the residual that is left for it, as one that is too high would
 * take it to 0 for good. */
static void warm_up(ccd_solver *solver)
{
    const factor_problem *problem = solver->problem;
    int32_t first = solver->sides[SPARSUM_ROWS].first_rank;
    double last = solver->lambda;
    if (first)
        alternate(solver, COLUMN_BIAS, ROW_BIAS, 0);
    for (int32_t factor = first; factor < first + problem->options.rank; factor++) {
        double left =
            sqrt(measure_error(solver) / (double)csr_all_entries(problem->matrix)) / problem->deviation;
        for (int step = 0; step < WARM_UP_STEPS; step++) {
            solver->lambda = fmax(ldexp(problem->start_lambda * left, -step), last);
            alternate(solver, factor, factor, 0);
        }
    }
    solver->lambda = last;
}

static void run_iteration(ccd_solver *solver, int32_t iteration)
{
    const factor_problem *problem = solver->problem;
    int32_t rank = problem->options.rank;
    int32_t first = solver->sides[SPARSUM_ROWS].first_rank;
    double total = problem->options.iterations;
    if (first)
        alternate(solver, COLUMN_BIAS, ROW_BIAS, iteration / total);
    for (int32_t factor = 0; factor < rank; factor++)
        alternate(solver, first + factor, first + factor, (iteration + (factor + 1.0) / rank) / total);
    double squared_error = measure_error(solver);
    double penalty = measure_penalty(solver);
    if (problem->test && !solver->context->is_helper) {
        phase before = context_enter(solver->context, PHASE_IDLE);
        unpack(solver);
        if (solver->memory.space == ON_GPU)
            gpu_wait(solver->context);
        context_enter(solver->context, before);
    }
    problem_report(solver->context, problem, iteration + 1, squared_error, penalty, &solver->unpacked);
}

static void download(const ccd_solver *solver)
{
    unpack(solver);
    for (int axis = 0; axis < 2; axis++) {
        const factor_side *from = &solver->unpacked.sides[axis];
        const factor_side *to = &solver->problem->arrays.factors.sides[axis];
        size_t bytes = (size_t)from->count * sizeof(float);
        arena_fetch(&solver->memory, to->biases, from->biases, bytes);
        arena_fetch(&solver->memory, to->vectors, from->vectors, bytes * (size_t)solver->unpacked.rank);
    }
}

sparsum_status ccd_fit(sparsum_context *context, const factor_problem *problem)
{
    ccd_solver solver = {.context = context,
                         .problem = problem,
                         .steps = IS_GPU(context->space) ? &ccd_steps_cuda : &ccd_steps_cpu,
                         .lambda = problem->arrays.objective.numbers[OBJECTIVE_PER_ENTRY],
                         .memory = arena_in(context, context->space)};
    share_rows(context, problem->matrix, &solver.share);
    take_factors(&solver, build_panels(&solver));
    for (int axis = 0; axis < 2 && context_ok(context); axis++)
        solver.steps->start_side(context, &solver.sides[axis]);
    if (context_ok(context) && problem->start_lambda > 0)
        warm_up(&solver);
    for (int32_t iteration = 0; iteration < problem->options.iterations && context_ok(context); iteration++)
        run_iteration(&solver, iteration);
    if (!context->is_helper)
        download(&solver);
    arena_release(&solver.memory);
    share_release(&solver.share);
    memory_free(solver.panels[SPARSUM_ROWS]);
    memory_free(solver.panels[SPARSUM_COLUMNS]);
    return context_status(context);
}
