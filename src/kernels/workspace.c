#include "kernels/workspace.h"

/* Enough for two Gram matrices from each block of threads, where they are small. */
static int64_t part_room(int64_t rows, int64_t widest)
{
    int64_t each = 2 * widest * widest + 2;
    return larger(smaller(smaller(divide_up(rows, 32), MOST_PARTS) * each, 8 << 20), 4LL * MOST_PARTS);
}

workspace workspace_open(sparsum_context *context, memory_space space, int64_t rows, int32_t widest)
{
    workspace work = {.context = context, .memory = arena_in(context, space)};
    work.part_room = space == ON_GPU ? part_room(rows, widest) : 0;
    work.parts =
        arena_take(&work.memory, work.part_room + divide_up(widest * (widest + 1LL), 2), sizeof(double));
    work.matrix = work.parts ? (float *)(work.parts + work.part_room) : NULL;
    return work;
}
