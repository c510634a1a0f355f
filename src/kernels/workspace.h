/* A method's memory on its device, and the first failure of its steps. After one, later steps do nothing, so
 * a driver looks only where it would otherwise go on. */
#ifndef SPARSUM_KERNELS_WORKSPACE_H
#define SPARSUM_KERNELS_WORKSPACE_H

#include "dist/communicator.h"
#include "table/block.h"

enum { MOST_PARTS = 1024 };

typedef struct workspace {
    sparsum_context *context;
    sparsum_error *error;
    arena memory;  /* its status is that of the steps */
    float *matrix; /* scratch of widest x (widest + 1) */
    double *parts; /* on a GPU: scratch for partial sums */
    int64_t part_room;
} workspace;

/* For factors of up to `rows` rows and a stride up to `widest`. Release its memory in any case. */
workspace workspace_open(sparsum_context *context, memory_space space, int64_t rows, int32_t widest,
                         sparsum_error *error);
double workspace_bytes(memory_space space, double rows, double widest);

static inline bool workspace_is_well(const workspace *work)
{
    return work->memory.status == SPARSUM_OK;
}

static inline void *workspace_take(workspace *work, int64_t count, size_t size)
{
    return arena_take(&work->memory, count, size, work->error);
}

/* The same, but zeroed on either device. */
void *workspace_take_zeros(workspace *work, int64_t count, size_t size);

void workspace_clear(workspace *work, void *memory, size_t bytes);
void workspace_fetch(workspace *work, void *on_host, const void *from, size_t bytes);
void workspace_put(workspace *work, void *to, const void *on_host, size_t bytes);

/* Over the ranks, for arrays on the device: comm_allreduce and comm_allgatherv. */
void workspace_add_up(workspace *work, void *array, int64_t count, reduction rule);
void workspace_gather(workspace *work, void *array, const rank_bounds *bounds, size_t size);

/* Reports progress, and returns whether all is well. */
bool workspace_goes_on(workspace *work, const char *stage, double fraction);

#endif
