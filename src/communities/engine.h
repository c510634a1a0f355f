/* What a device does for a search for communities.
 *
 * The first failure stays in `status`, and every later step then does nothing and returns 0. So the driver
 * reads as the algorithm does, and looks at the status where it loops. */
#ifndef SPARSUM_COMMUNITIES_ENGINE_H
#define SPARSUM_COMMUNITIES_ENGINE_H

#include "communities/passes.h"
#include "runtime/arena.h"
#include "runtime/gpu.h"

enum { MOST_BATCHES = 32 };

typedef struct graph_device {
    sparsum_context *context;
    const struct graph_steps *steps;
    sparsum_status status;
    sparsum_error *error;
    arena memory;
    void *state; /* the device's own */
} graph_device;

static inline bool going(const graph_device *device)
{
    return device->status == SPARSUM_OK;
}

typedef struct sweep_result {
    int64_t moved;
    int64_t inside; /* the change of the weight inside groups */
} sweep_result;

typedef struct graph_steps {
    /* Its own memory, beside what the driver takes. */
    double (*bytes)(double vertices, double entries, int32_t words);
    void (*start)(graph_device *device, int32_t vertices, int64_t entries, int32_t words);
    void (*stop)(graph_device *device);

    void (*run)(graph_device *device, pass_number pass, const graph_work *work, int64_t count);
    int64_t (*sum)(graph_device *device, pass_number pass, const graph_work *work, int64_t count);
    void (*clear)(graph_device *device, void *memory, int64_t bytes);
    void (*copy)(graph_device *device, void *to, const void *from, int64_t bytes);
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

/* For steps on the CPU, whatever the device. The caller takes over its status. */
static inline graph_device host_beside(const graph_device *device)
{
    graph_device host = {device->context,
                         &graph_steps_cpu,
                         device->status,
                         device->error,
                         arena_in(device->context, ON_HOST),
                         NULL};
    return host;
}

/* NULL after a failure. */
static inline void *device_take(graph_device *device, arena *memory, int64_t count, size_t size)
{
    void *taken = going(device) ? arena_take(memory, count, size, device->error) : NULL;
    device->status = going(device) ? memory->status : device->status;
    return taken;
}

/* Between the device and the host, in either direction. It is done on return. */
static inline void device_copy(graph_device *device, void *to, const void *from, int64_t count, size_t size)
{
    device->steps->copy(device, to, from, count * (int64_t)size);
    if (going(device) && device->memory.space == ON_GPU)
        device->status = gpu_wait(device->context, device->error);
}

#endif
