#include "kernels/workspace.h"

#include <string.h>

#include "runtime/gpu.h"

/* Enough for two Gram matrices from each block of threads, where they are small. */
static int64_t part_room(int64_t rows, int64_t widest)
{
    int64_t each = 2 * widest * widest + 2;
    return larger(smaller(smaller(divide_up(rows, 32), MOST_PARTS) * each, 8 << 20), 4LL * MOST_PARTS);
}

workspace workspace_open(sparsum_context *context, memory_space space, int64_t rows, int32_t widest,
                         sparsum_error *error)
{
    workspace work = {.context = context, .error = error, .memory = arena_in(context, space)};
    work.part_room = space == ON_GPU ? part_room(rows, widest) : 0;
    work.parts =
        workspace_take(&work, work.part_room + divide_up(widest * (widest + 1LL), 2), sizeof(double));
    work.matrix = work.parts ? (float *)(work.parts + work.part_room) : NULL;
    return work;
}

double workspace_bytes(memory_space space, double rows, double widest)
{
    return 4 * widest * (widest + 2) +
           (space == ON_GPU ? 8 * (double)part_room((int64_t)rows, (int64_t)widest) : 0);
}

void workspace_clear(workspace *work, void *memory, size_t bytes)
{
    if (workspace_is_well(work) && work->memory.space == ON_GPU)
        work->memory.status = gpu_clear(work->context, memory, bytes, work->error);
    else if (workspace_is_well(work))
        memset(memory, 0, bytes);
}

void *workspace_take_zeros(workspace *work, int64_t count, size_t size)
{
    void *taken = workspace_take(work, count, size);
    if (work->memory.space == ON_GPU)
        workspace_clear(work, taken, (size_t)count * size);
    return taken;
}

void workspace_fetch(workspace *work, void *on_host, const void *from, size_t bytes)
{
    if (workspace_is_well(work) && work->memory.space == ON_GPU)
        work->memory.status = gpu_download(work->context, on_host, from, bytes, work->error);
    else if (workspace_is_well(work) && on_host != from)
        memcpy(on_host, from, bytes);
}

void workspace_put(workspace *work, void *to, const void *on_host, size_t bytes)
{
    if (workspace_is_well(work) && work->memory.space == ON_GPU)
        work->memory.status = gpu_upload(work->context, to, on_host, bytes, work->error);
    else if (workspace_is_well(work))
        memcpy(to, on_host, bytes);
}

void workspace_add_up(workspace *work, void *array, int64_t count, reduction rule)
{
    if (workspace_is_well(work))
        work->memory.status =
            comm_allreduce(work->context, work->memory.space, array, count, rule, work->error);
}

void workspace_gather(workspace *work, void *array, const rank_bounds *bounds, size_t size)
{
    if (workspace_is_well(work))
        work->memory.status =
            comm_allgatherv(work->context, work->memory.space, array, bounds, size, work->error);
}

bool workspace_goes_on(workspace *work, const char *stage, double fraction)
{
    if (workspace_is_well(work))
        work->memory.status = context_progress(work->context, stage, fraction, work->error);
    return workspace_is_well(work);
}
