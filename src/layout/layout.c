#include "layout/layout.h"

#include <math.h>

#include "base/random.h"
#include "dist/placement.h"
#include "runtime/arena.h"

enum { THREAD_POINTS = 1 << 11, FEWEST_EPOCHS = 400, MOST_EPOCHS = 2000, PARTNER_STRIDE = 13 };

/* Points times epochs, which a small graph can afford. */
static const double AMPLE_WORK = 2e7;

/* A weak push at first lets points pass each other. */
static const float FIRST_PUSH = 0.5F;
static const float FULL_PUSH = 2.5F;

/* Evenly along the row's weights, and in an order that mixes them. A vertex without edges has itself. */
static void draw_partners(const csr *graph, int32_t vertex, uint64_t seed, int32_t *partners)
{
    int64_t at = graph->offsets[vertex];
    int64_t end = graph->offsets[vertex + 1];
    double total = 0;
    for (int64_t edge = at; edge < end; edge++)
        total += graph->values[edge];
    double passed = 0;
    double start = random_uniform(seed, (uint64_t)vertex);
    for (int64_t draw = 0; draw < PARTNERS; draw++) {
        for (; at + 1 < end && passed + graph->values[at] <= ((double)draw + start) / PARTNERS * total; at++)
            passed += graph->values[at];
        partners[draw * PARTNER_STRIDE % PARTNERS * LAYOUT_BLOCK] = at < end ? graph->indices[at] : vertex;
    }
}

static void wrap_around(float *places, int64_t count, int64_t room)
{
    for (int64_t axis = 0; axis < 2; axis++)
        for (int64_t at = count; at < room; at++)
            places[axis * room + at] = places[axis * room + at - count];
}

static void move_on_cpu(const sparsum_context *context, const layout_epoch *epoch)
{
    wrap_around((float *)epoch->from, epoch->count, epoch->room);
    PARALLEL_FOR(context_threads(context, epoch->count, THREAD_POINTS))
    for (int64_t first = 0; first < epoch->count; first += LAYOUT_BLOCK)
        SIMD_PICK(context->isa, layout_kernel)->move_block(epoch, first);
}

/* `places` are the host's, in the device's order. */
static void run_epochs(arena *device, layout_epoch epoch, int64_t epochs, float *places)
{
    sparsum_context *context = device->context;
    size_t bytes = 2 * (size_t)epoch.room * sizeof(float);
    float *buffers[2] = {arena_take(device, 1, bytes), arena_take(device, 1, bytes)};
    arena_put(device, buffers[0], places, bytes);
    for (; epoch.number < epochs &&
           context_goes_on(context, "laying out", (double)epoch.number / (double)epochs);
         epoch.number++) {
        float done = (float)epoch.number / (float)epochs;
        epoch.from = buffers[epoch.number % 2];
        epoch.to = buffers[1 - epoch.number % 2];
        epoch.rate = (1 - done) * (1 - done);
        epoch.push = fminf(FIRST_PUSH + 2 * FULL_PUSH * done, FULL_PUSH);
        if (IS_GPU(device->space))
            layout_epoch_cuda(context, &epoch);
        else
            move_on_cpu(context, &epoch);
    }
    arena_fetch(device, places, buffers[0], bytes);
}

void layout_run(sparsum_context *context, const csr *graph, float *places)
{
    int64_t count = graph->rows;
    if (count < 2)
        return;
    int64_t padded = divide_up(count, LAYOUT_BLOCK) * LAYOUT_BLOCK;
    int64_t room = padded + LAYOUT_RUN;
    int64_t epochs = 2 * (int64_t)(fmax(fmin(AMPLE_WORK / (double)count, MOST_EPOCHS), FEWEST_EPOCHS) / 2);
    bool on_gpu = GPU_IS_AT_HAND(context, count * epochs, (4.0 * PARTNERS + 16) * (double)room);
    arena host = arena_in(context, ON_HOST);
    arena device = arena_in(context, on_gpu ? ON_GPU : ON_HOST);
    float *own = arena_take(&host, 2 * room, sizeof *own);
    int32_t *partners = arena_take(&host, padded * PARTNERS, sizeof *partners);
    int64_t point_step = on_gpu ? 2 : 1;
    int64_t axis_step = on_gpu ? 1 : room;
    PARALLEL_FOR(context_threads(context, count, THREAD_POINTS))
    for (int64_t point = 0; point < (partners ? count : 0); point++) {
        draw_partners(graph, (int32_t)point, context->seed, partners + first_partner(point));
        for (int64_t axis = 0; axis < 2; axis++)
            own[point * point_step + axis * axis_step] = places[axis * count + point];
    }
    layout_epoch first = {.count = count,
                          .room = room,
                          .seed = random_mix(context->seed),
                          .partners = arena_mirror(&device, partners, padded * PARTNERS, sizeof *partners)};
    run_epochs(&device, first, epochs, own);
    for (int64_t axis = 0; context_ok(context) && axis < 2; axis++)
        for (int64_t point = 0; point < count; point++)
            places[axis * count + point] = own[point * point_step + axis * axis_step];
    arena_release(&device);
    arena_release(&host);
}
