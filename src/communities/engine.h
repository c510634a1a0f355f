/* What a device does for a search for communities. After a failure, every step does nothing and returns 0. */
#pragma once

#include "communities/passes.h"
#include "runtime/arena.h"
#include "runtime/gpu.h"

enum { MOST_BATCHES = 32 };

typedef struct graph_device {
    sparsum_context *context;
    const struct graph_steps *steps;
    arena memory;
    void *state; /* the device's own */
} graph_device;

typedef struct sweep_result {
    int64_t moved;
    int64_t inside; /* the change of the weight inside groups */
} sweep_result;

typedef struct graph_steps {
    void (*start)(graph_device *device, int32_t vertices, int64_t entries, int32_t words);
    void (*stop)(graph_device *device);

    void (*run)(graph_device *device, pass_number pass, const graph_work *work, int64_t count);
    int64_t (*sum)(graph_device *device, pass_number pass, const graph_work *work, int64_t count);
    /* Replaces `count` numbers and the 0 after them by the sums of those before. Returns the last. */
    int32_t (*scan)(graph_device *device, int32_t *numbers, int32_t count);

    /* Fills the level's rows, edges and strengths, which come as zeros, from the input. Returns its entries,
     * which on a GPU must be fewer than 2^31. */
    int64_t (*build)(graph_device *device, const graph_work *work);

    /* Moves the active vertices, a batch at a time. Unless it is refining, `before` has the groups, and it
     * leaves active those that a move has concerned. */
    sweep_result (*sweep)(graph_device *device, const graph_work *work);

    /* Fills the coarse level's rows and edges from `starts` and `members`, and returns its entries. If those
     * are more than the coarse level came with room for, the edges are not whole. Spoils the totals. */
    int64_t (*contract)(graph_device *device, const graph_work *work);

    /* Joins in the forest `groups` the ends of the edges that lie within one label, and within `within`. */
    void (*join)(graph_device *device, const graph_work *work);
} graph_steps;

extern const graph_steps graph_steps_cpu, graph_steps_cuda;

static inline graph_device graph_device_in(sparsum_context *context, memory_space space)
{
    graph_device device = {context, IS_GPU(space) ? &graph_steps_cuda : &graph_steps_cpu,
                           arena_in(context, space), NULL};
    return device;
}

/* Between the device and the host, in either direction. It is done on return. */
static inline void device_copy(graph_device *device, void *to, const void *from, int64_t count, size_t size)
{
    arena_copy(&device->memory, to, from, count * (int64_t)size);
    if (device->memory.space == ON_GPU)
        gpu_wait(device->context);
}
