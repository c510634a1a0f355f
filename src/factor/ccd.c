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
#include <string.h>

#include "base/memory.h"
#include "dist/thread_ranks.h"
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

void ccd_estimate(const sparsum_context *context, const sparsum_table_summary *table,
                  const sparsum_factor_options *options, job_needs *estimate)
{
    const double seconds_an_entry = 1e-9; /* both passes */
    double entries =
        fmin((double)table->records / job_ranks(context) + table->columns, (double)table->records);
    double owners = (double)table->rows + table->columns;
    double quad_bytes = owners * (quads_for(options) * QUAD + 10) * sizeof(float);
    double model_bytes = owners * (options->rank + 1) * sizeof(float);
    estimate->core_seconds = ((double)table->records + owners) * options->rank * options->inner *
                             options->iterations * seconds_an_entry;
    for (memory_space space = ON_HOST; space < SPACES; space++) {
        double held =
            estimate->bytes[space] + entries * PANEL_BYTES + quad_bytes + (space == ON_GPU ? model_bytes : 0);
        double building = fmin(entries, (double)BLOCK_ENTRIES[space]) * BUILDING_BYTES[space];
        /* A tight limit means more blocks, and each has a segment for every column. */
        double blocks = building * (1 - BUILDING_SHARE) / (BUILDING_SHARE * held);
        double tight = (held + blocks * table->columns * SEGMENT_BYTES) / (1 - BUILDING_SHARE);
        estimate->bytes[space] = fmin(held + building, context->memory_limit ? tight : INFINITY);
    }
}

/* The columns' panel comes first, so that the transposed block is gone before the second is made. */
static sparsum_status add_block(ccd_solver *solver, const block *on_host, sparsum_error *error)
{
    arena copy = arena_in(solver->context, solver->memory.space);
    arena scratch = copy;
    block source = block_mirror(&copy, on_host, error);
    block transposed;
    value_map map = {solver->problem->scale, solver->problem->arrays.factors.mean};
    int32_t index = solver->panel_count++;
    sparsum_status status = copy.status;
    for (int axis = 0; axis < 2 && status == SPARSUM_OK; axis++)
        status = memory_reserve(&solver->panels[axis], solver->panel_count, sizeof(ccd_panel), error);
    if (status == SPARSUM_OK)
        status = solver->steps->transpose(&scratch, &source, &transposed, error);
    if (status == SPARSUM_OK)
        status = solver->steps->build_panel(&solver->memory, &transposed, map,
                                            &solver->panels[SPARSUM_COLUMNS][index], error);
    arena_release(&scratch);
    if (status == SPARSUM_OK)
        status = context_progress(solver->context, "preparing", -1, error);
    if (status == SPARSUM_OK)
        status = solver->steps->build_panel(&solver->memory, &source, map,
                                            &solver->panels[SPARSUM_ROWS][index], error);
    arena_release(&copy);
    return status == SPARSUM_OK ? context_progress(solver->context, "preparing", -1, error) : status;
}

static sparsum_status build_panels(ccd_solver *solver, sparsum_error *error)
{
    memory_space space = solver->memory.space;
    int64_t most = (int64_t)(BUILDING_SHARE * device_budget(solver->context) / BUILDING_BYTES[space]);
    block_iterator blocks =
        blocks_of(solver->context, &solver->share.own, INT32_MAX, smaller(most, BLOCK_ENTRIES[space]));
    block next;
    sparsum_status status = blocks_next(&blocks, &next, error);
    while (status == SPARSUM_OK && next.rows > 0) {
        next.first_row += solver->share.first;
        status = add_block(solver, &next, error);
        if (status == SPARSUM_OK)
            status = blocks_next(&blocks, &next, error);
    }
    blocks_release(&blocks);
    return status;
}

static sparsum_status start_factors(ccd_solver *solver, sparsum_error *error)
{
    const factor_problem *problem = solver->problem;
    arena *memory = &solver->memory;
    int64_t most_segments = 0;
    solver->unpacked = problem->arrays.factors;
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS; axis++) {
        int32_t count = problem->arrays.factors.sides[axis].count;
        ccd_side *side = &solver->sides[axis];
        *side = (ccd_side){.axis = axis,
                           .count = count,
                           .rank = problem->options.rank,
                           .first_rank = problem->options.bias ? BIAS_FACTORS : 0,
                           .quads = quads_for(&problem->options),
                           .start = problem->start,
                           .start_range = (float)(0.1 * sqrt(problem->deviation))};
        side->factors = arena_take(memory, (int64_t)count * side->quads * QUAD, sizeof(float), error);
        side->degrees = arena_mirror(memory, problem->degrees[axis], count, sizeof(int32_t), error);
        if (memory->space == ON_GPU) {
            solver->unpacked.sides[axis].vectors =
                arena_take(memory, (int64_t)count * side->rank, sizeof(float), error);
            solver->unpacked.sides[axis].biases = arena_take(memory, count, sizeof(float), error);
        }
        for (int32_t index = 0; index < solver->panel_count; index++)
            most_segments = larger(most_segments, solver->panels[axis][index].segments);
    }
    int32_t columns = problem->matrix->columns;
    solver->sums = arena_take(memory, most_segments, sizeof(ccd_sums), error);
    solver->carry = arena_take(memory, solver->panel_count > 1 || solver->context->ranks > 1 ? columns : 0,
                               sizeof(ccd_totals), error);
    solver->stale = arena_take(memory, (int64_t)columns + QUAD, sizeof(float), error); /* read by quads */
    solver->parts = arena_take(memory, SUM_PARTS, sizeof(double), error);
    sparsum_status status = memory->status;
    for (int axis = 0; axis < 2 && status == SPARSUM_OK; axis++)
        status = solver->steps->start_side(solver->context, &solver->sides[axis], error);
    return status;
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
static sparsum_status update_together(const ccd_solver *solver, ccd_update update, sparsum_error *error)
{
    sparsum_context *context = solver->context;
    const ccd_panel *last = &solver->panels[SPARSUM_COLUMNS][solver->panel_count - 1];
    size_t bytes = (size_t)last->segments * sizeof(ccd_sums);
    sparsum_status status = comm_allreduce(context, solver->memory.space, solver->carry,
                                           2LL * solver->sides[SPARSUM_COLUMNS].count, SUM_DOUBLE, error);
    if (solver->memory.space == ON_HOST)
        memset(solver->sums, 0, bytes);
    else if (status == SPARSUM_OK)
        status = gpu_clear(context, solver->sums, bytes, error);
    update.from_carry = true;
    update.to_carry = false;
    return status == SPARSUM_OK ? solver->steps->update(context, last, &update, error) : status;
}

/* Refits one factor of one side. H always goes first, so when the rows open a quad, its first factor of H
 * has already changed; the columns' switch keeps the old one for them. */
static sparsum_status half_step(ccd_solver *solver, sparsum_axis axis, int32_t factor, sparsum_error *error)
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
    sparsum_status status = SPARSUM_OK;
    for (int32_t index = 0; index < solver->panel_count && status == SPARSUM_OK; index++) {
        /* Every block has its own rows, but all the columns. */
        update.from_carry = columns && index > 0;
        update.to_carry = columns && (index < solver->panel_count - 1 || solver->context->ranks > 1);
        status = solver->steps->pass(solver->context, &solver->panels[axis][index], &pass, error);
        if (status == SPARSUM_OK)
            status = solver->steps->update(solver->context, &solver->panels[axis][index], &update, error);
    }
    return status == SPARSUM_OK && update.to_carry ? update_together(solver, update, error) : status;
}

static sparsum_status alternate(ccd_solver *solver, int32_t column_factor, int32_t row_factor,
                                double fraction, sparsum_error *error)
{
    sparsum_status status = SPARSUM_OK;
    for (int32_t inner = 0; inner < solver->problem->options.inner && status == SPARSUM_OK; inner++) {
        status = half_step(solver, SPARSUM_COLUMNS, column_factor, error);
        if (status == SPARSUM_OK)
            status = half_step(solver, SPARSUM_ROWS, row_factor, error);
        solver->entries_in_flight += 2 * solver->share.own.entries;
        if (status == SPARSUM_OK && solver->memory.space == ON_GPU &&
            solver->entries_in_flight > ENTRIES_BETWEEN_WAITS) {
            solver->entries_in_flight = 0;
            status = gpu_wait(solver->context, error);
        }
        if (status == SPARSUM_OK)
            status = context_progress(solver->context, "fitting", fraction, error);
    }
    return status;
}

static sparsum_status add_parts(const ccd_solver *solver, double *total, sparsum_error *error)
{
    double copy[SUM_PARTS];
    const double *parts = solver->memory.space == ON_GPU ? copy : solver->parts;
    sparsum_status status = SPARSUM_OK;
    if (solver->memory.space == ON_GPU)
        status = gpu_download(solver->context, copy, solver->parts, sizeof copy, error);
    for (int part = 0; part < SUM_PARTS && status == SPARSUM_OK; part++)
        *total += parts[part];
    return status;
}

static sparsum_status measure_error(ccd_solver *solver, double *squared_error, sparsum_error *error)
{
    const ccd_steps *steps = solver->steps;
    ccd_pass pass = pass_over(solver, SPARSUM_ROWS, solver->open_quad[SPARSUM_ROWS], CCD_LOSS);
    sparsum_status status = SPARSUM_OK;
    for (int32_t index = 0; index < solver->panel_count && status == SPARSUM_OK; index++) {
        const ccd_panel *panel = &solver->panels[SPARSUM_ROWS][index];
        status = steps->pass(solver->context, panel, &pass, error);
        if (status == SPARSUM_OK)
            status =
                steps->sum_numerators(solver->context, solver->sums, panel->segments, solver->parts, error);
        if (status == SPARSUM_OK)
            status = add_parts(solver, squared_error, error);
    }
    solver->entries_in_flight = 0;
    return status == SPARSUM_OK
               ? comm_allreduce(solver->context, ON_HOST, squared_error, 1, SUM_DOUBLE, error)
               : status;
}

/* Also hands the rows' factors round. */
static sparsum_status measure_penalty(const ccd_solver *solver, double *penalty, sparsum_error *error)
{
    const ccd_steps *steps = solver->steps;
    sparsum_status status = SPARSUM_OK;
    const ccd_side *rows = &solver->sides[SPARSUM_ROWS];
    for (int32_t quad = 0; quad < rows->quads && status == SPARSUM_OK; quad++)
        status = comm_allgatherv(solver->context, solver->memory.space,
                                 rows->factors + ccd_place(rows, 0, quad * QUAD), &solver->share.bounds,
                                 QUAD * sizeof(float), error);
    for (int axis = 0; axis < 2 && status == SPARSUM_OK; axis++) {
        status =
            steps->sum_penalties(solver->context, &solver->sides[axis], solver->lambda, solver->parts, error);
        if (status == SPARSUM_OK)
            status = add_parts(solver, penalty, error);
    }
    return status;
}

static sparsum_status unpack(const ccd_solver *solver, sparsum_error *error)
{
    sparsum_status status = SPARSUM_OK;
    for (int axis = 0; axis < 2 && status == SPARSUM_OK; axis++)
        status = solver->steps->unpack_side(solver->context, &solver->sides[axis],
                                            &solver->unpacked.sides[axis], error);
    return status;
}

/* Each factor's penalty starts in step with the residual that is left for it, as one that is too high would
 * take it to 0 for good. */
static sparsum_status warm_up(ccd_solver *solver, sparsum_error *error)
{
    const factor_problem *problem = solver->problem;
    int32_t first = solver->sides[SPARSUM_ROWS].first_rank;
    double last = solver->lambda;
    sparsum_status status = first ? alternate(solver, COLUMN_BIAS, ROW_BIAS, 0, error) : SPARSUM_OK;
    for (int32_t factor = first; factor < first + problem->options.rank && status == SPARSUM_OK; factor++) {
        double squared_error = 0;
        status = measure_error(solver, &squared_error, error);
        double left = sqrt(squared_error / (double)csr_all_entries(problem->matrix)) / problem->deviation;
        for (int step = 0; step < WARM_UP_STEPS && status == SPARSUM_OK; step++) {
            solver->lambda = fmax(ldexp(problem->start_lambda * left, -step), last);
            status = alternate(solver, factor, factor, 0, error);
        }
    }
    solver->lambda = last;
    return status;
}

static sparsum_status run_iteration(ccd_solver *solver, int32_t iteration, sparsum_error *error)
{
    const factor_problem *problem = solver->problem;
    int32_t rank = problem->options.rank;
    int32_t first = solver->sides[SPARSUM_ROWS].first_rank;
    double total = problem->options.iterations;
    sparsum_status status =
        first ? alternate(solver, COLUMN_BIAS, ROW_BIAS, iteration / total, error) : SPARSUM_OK;
    for (int32_t factor = 0; factor < rank && status == SPARSUM_OK; factor++)
        status = alternate(solver, first + factor, first + factor,
                           (iteration + (factor + 1.0) / rank) / total, error);
    double squared_error = 0;
    double penalty = 0;
    if (status == SPARSUM_OK)
        status = measure_error(solver, &squared_error, error);
    if (status == SPARSUM_OK)
        status = measure_penalty(solver, &penalty, error);
    if (status == SPARSUM_OK && problem->test && !solver->context->is_helper) {
        phase before = context_enter(solver->context, PHASE_IDLE);
        status = unpack(solver, error);
        if (status == SPARSUM_OK && solver->memory.space == ON_GPU)
            status = gpu_wait(solver->context, error);
        context_enter(solver->context, before);
    }
    if (status == SPARSUM_OK)
        status = problem_report(solver->context, problem, iteration + 1, squared_error, penalty,
                                &solver->unpacked, error);
    return status;
}

static sparsum_status download(const ccd_solver *solver, sparsum_error *error)
{
    sparsum_status status = SPARSUM_OK;
    for (int axis = 0; axis < 2 && status == SPARSUM_OK; axis++) {
        const factor_side *from = &solver->unpacked.sides[axis];
        const factor_side *to = &solver->problem->arrays.factors.sides[axis];
        size_t bytes = (size_t)from->count * sizeof(float);
        status = gpu_download(solver->context, to->biases, from->biases, bytes, error);
        if (status == SPARSUM_OK)
            status = gpu_download(solver->context, to->vectors, from->vectors,
                                  bytes * (size_t)solver->unpacked.rank, error);
    }
    return status;
}

sparsum_status ccd_fit(sparsum_context *context, const factor_problem *problem, sparsum_error *error)
{
    ccd_solver solver = {.context = context,
                         .problem = problem,
                         .steps = &ccd_steps_cpu,
                         .lambda = problem->arrays.objective.numbers[OBJECTIVE_PER_ENTRY],
                         .memory = arena_in(context, context->space)};
#if SPARSUM_CUDA
    if (context->space == ON_GPU)
        solver.steps = &ccd_steps_cuda;
#endif
    sparsum_status status = share_rows(context, problem->matrix, &solver.share, error);
    if (status == SPARSUM_OK)
        status = build_panels(&solver, error);
    if (status == SPARSUM_OK)
        status = start_factors(&solver, error);
    if (status == SPARSUM_OK && problem->start_lambda > 0)
        status = warm_up(&solver, error);
    for (int32_t iteration = 0; iteration < problem->options.iterations && status == SPARSUM_OK; iteration++)
        status = run_iteration(&solver, iteration, error);
    if (status == SPARSUM_OK && !context->is_helper)
        status = unpack(&solver, error);
    if (status == SPARSUM_OK && !context->is_helper && context->space == ON_GPU)
        status = download(&solver, error);
    arena_release(&solver.memory);
    share_release(&solver.share);
    memory_free(solver.panels[SPARSUM_ROWS]);
    memory_free(solver.panels[SPARSUM_COLUMNS]);
    return status;
}
