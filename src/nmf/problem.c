#include "nmf/problem.h"

#include "base/memory.h"

sparsum_status problem_open(sparsum_context *context, const csr *cells, int32_t rank, bool both_sides,
                            nmf_problem *problem, sparsum_error *error)
{
    workspace *work = &problem->work;
    int32_t widest = dense_stride(context, context->space, rank + (both_sides ? SPARE_VECTORS : 0));
    *work = workspace_open(context, context->space, larger(cells->rows, cells->columns), widest, error);
    problem->steps = SIMD_PICK(context->isa, nmf_steps);
#if SPARSUM_CUDA
    if (context->space == ON_GPU)
        problem->steps = &NMF_ON_GPU;
#endif
    problem->sides[SPARSUM_ROWS] = workspace_cells(work, cells);
    if (both_sides)
        problem->sides[SPARSUM_COLUMNS] = workspace_transpose(work, &problem->sides[SPARSUM_ROWS]);
    if (workspace_is_well(work) && problem->steps->prepare)
        problem->steps->prepare(problem, both_sides ? 2 : 1, nmf_stride(problem, rank), widest);
    return work->memory.status;
}

void problem_release(nmf_problem *problem)
{
    memory_free(problem->state);
    arena_release(&problem->work.memory);
}

double problem_bytes(const csr *cells, int32_t rank, bool both_sides, memory_space space)
{
    double rows = (double)cells->rows + cells->columns;
    double widest = rank + SPARE_VECTORS + 15;
    double bytes = workspace_cell_bytes(space, (double)cells->entries, both_sides) + 4 * rows +
                   workspace_bytes(space, rows, widest);
#if SPARSUM_CUDA
    bytes += space == ON_GPU ? nmf_gpu_bytes(rows, (double)cells->entries, widest) : 0;
#endif
    return bytes;
}
