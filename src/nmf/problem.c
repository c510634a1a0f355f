#include "nmf/problem.h"

#include <string.h>

#include "base/memory.h"
#include "device/gpu.h"

sparsum_status problem_open(nmf_problem *problem, const csr *cells, int32_t rank, bool both_sides)
{
    sparsum_context *context = problem->context;
    problem->steps = SIMD_PICK(context->isa, nmf_steps);
#if SPARSUM_CUDA
    if (context->space == ON_GPU)
        problem->steps = &NMF_ON_GPU;
#endif
    problem->memory = arena_in(context, context->space);
    problem->memory.status = block_of_all(&problem->memory, cells, problem->sides, problem->error);
    if (problem_is_well(problem))
        problem->steps->prepare(problem, both_sides ? 2 : 1, nmf_stride(problem, rank),
                                nmf_stride(problem, rank + (both_sides ? SPARE_VECTORS : 0)));
    return problem->memory.status;
}

void problem_release(nmf_problem *problem)
{
    if (problem->memory.space == ON_GPU)
        memory_free(problem->state);
    arena_release(&problem->memory);
}

double problem_bytes(const csr *cells, int32_t rank, bool both_sides, memory_space space)
{
    double rows = (double)cells->rows + (both_sides ? cells->columns : 0);
    double entries = (double)cells->entries;
    double widest = rank + SPARE_VECTORS + 15;
#if SPARSUM_CUDA
    /* The transpose keeps 12 bytes an entry, and its sort needs 8 more. */
    if (space == ON_GPU)
        return (both_sides ? 29 : 8) * entries + 4 * rows + nmf_gpu_bytes(rows, entries, widest);
#else
    (void)space;
#endif
    return (both_sides ? 8 : 0) * entries + 4 * rows + 4 * widest * (widest + 1) + 1024;
}

void problem_fetch(nmf_problem *problem, void *on_host, const void *from, size_t bytes)
{
    if (problem_is_well(problem) && problem->memory.space == ON_GPU)
        problem->memory.status = gpu_download(problem->context, on_host, from, bytes, problem->error);
    else if (problem_is_well(problem) && on_host != from)
        memcpy(on_host, from, bytes);
}

void problem_put(nmf_problem *problem, void *to, const void *on_host, size_t bytes)
{
    if (problem_is_well(problem) && problem->memory.space == ON_GPU)
        problem->memory.status = gpu_upload(problem->context, to, on_host, bytes, problem->error);
    else if (problem_is_well(problem))
        memcpy(to, on_host, bytes);
}

bool problem_goes_on(nmf_problem *problem, const char *stage, double fraction)
{
    if (problem_is_well(problem))
        problem->memory.status = context_progress(problem->context, stage, fraction, problem->error);
    return problem_is_well(problem);
}
