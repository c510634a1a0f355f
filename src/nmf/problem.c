#include "nmf/problem.h"

void problem_open(sparsum_context *context, const csr *cells, int32_t rank, bool both_sides,
                  nmf_problem *problem)
{
    workspace *work = &problem->work;
    int32_t vectors = rank + (both_sides ? SPARE_VECTORS : 0);
    int32_t widest = dense_stride(context, context->space, vectors);
    share_rows(context, cells, &problem->table.share);
    *work = workspace_open(context, context->space, larger(problem->table.share.own.rows, cells->columns),
                           widest);
    problem->host = arena_in(context, ON_HOST);
    problem->steps = IS_GPU(context->space) ? &NMF_ON_GPU : SIMD_PICK(context->isa, nmf_steps);
    sparse_open(work, rank, vectors, both_sides, &problem->table);
    if (problem->steps->prepare)
        problem->steps->prepare(problem);
}

void problem_release(nmf_problem *problem)
{
    sparse_release(&problem->table);
    arena_release(&problem->work.memory);
    arena_release(&problem->host);
}

void problem_gram(nmf_problem *problem, sparsum_axis axis, factor_rows rows, bool exact, double *gram)
{
    dense_gram(&problem->work, rows, exact, gram);
    sparse_join(&problem->table, axis, gram, (int64_t)rows.stride * rows.stride);
}

void problem_sum_components(nmf_problem *problem, sparsum_axis axis, factor_rows rows, double *sums)
{
    dense_sum_components(&problem->work, rows, sums);
    sparse_join(&problem->table, axis, sums, (int64_t)COMPONENT_SUMS * rows.stride);
}

static void update_parts(nmf_problem *problem, sparsum_axis axis, const divergence *job)
{
    bool adding = job->sums && problem->table.sides.counts[axis] > 1;
    double fit = 0;
    side_part part;
    for (int32_t index = 0; sparse_take_part(&problem->table, axis, index, &part); index++) {
        divergence own = *job;
        own.own += (int64_t)part.cells.first_row * job->stride;
        own.products += (int64_t)part.cells.first_row * job->stride;
        problem->steps->update(problem, &part, &own);
        double more = 0;
        if (adding)
            arena_fetch(&problem->work.memory, &more, &job->sums->fit, sizeof more);
        fit += more;
    }
    if (adding)
        arena_put(&problem->work.memory, &job->sums->fit, &fit, sizeof fit);
}

void problem_update(nmf_problem *problem, sparsum_axis axis, divergence job)
{
    int32_t columns = problem->table.share.own.columns;
    if (axis == SPARSUM_ROWS || problem->work.context->ranks == 1) {
        update_parts(problem, axis, &job);
        if (job.sums)
            sparse_join(&problem->table, axis, &job.sums->fit, 1);
        return;
    }
    int32_t steps = job.steps;
    for (job.steps = 0; steps > 0 && context_ok(problem->work.context); steps--) {
        update_parts(problem, axis, &job);
        comm_allreduce(problem->work.context, problem->work.memory.space, job.products,
                       (int64_t)columns * job.stride, SUM_FLOAT);
        problem->steps->apply(problem, &job, columns);
    }
}

entry_sums problem_sum_entries(nmf_problem *problem, entry_summing job)
{
    workspace *work = &problem->work;
    const float *rows = job.factors[SPARSUM_ROWS];
    double sums[3] = {0};
    side_part part;
    for (int32_t index = 0; sparse_take_part(&problem->table, SPARSUM_ROWS, index, &part); index++) {
        job.factors[SPARSUM_ROWS] = rows ? rows + (int64_t)part.cells.first_row * job.stride : NULL;
        entry_sums more = problem->steps->sum_entries(problem, &part, &job);
        sums[0] += more.values;
        sums[1] += more.products;
        sums[2] += more.logarithms;
    }
    comm_allreduce(work->context, ON_HOST, sums, COUNT_OF(sums), SUM_DOUBLE);
    return (entry_sums){sums[0], sums[1], sums[2]};
}
