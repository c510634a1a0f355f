#include "layout/layout.h"

#include <math.h>

#include "base/random.h"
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

void layout_run(sparsum_context *context, const csr *graph, float *places)
{
    int64_t count = graph->rows;
    int64_t blocks = divide_up(count, LAYOUT_BLOCK);
    int64_t room = blocks * LAYOUT_BLOCK + LAYOUT_RUN;
    int threads = context_threads(context, count, THREAD_POINTS);
    arena host = arena_in(context, ON_HOST);
    float *buffers[2] = {arena_take(&host, 2 * room, sizeof(float)),
                         arena_take(&host, 2 * room, sizeof(float))};
    int32_t *partners = arena_take(&host, blocks * LAYOUT_BLOCK * PARTNERS, sizeof *partners);
    PARALLEL_FOR(threads)
    for (int64_t vertex = 0; vertex < (partners ? count : 0); vertex++)
        draw_partners(graph, (int32_t)vertex, context->seed,
                      partners + vertex / LAYOUT_BLOCK * LAYOUT_BLOCK * PARTNERS + vertex % LAYOUT_BLOCK);
    for (int64_t axis = 0; partners && axis < 2; axis++)
        memcpy(buffers[0] + axis * room, places + axis * count, (size_t)count * sizeof *places);
    int64_t epochs =
        2 * (int64_t)(fmax(fmin(AMPLE_WORK / (double)larger(count, 1), MOST_EPOCHS), FEWEST_EPOCHS) / 2);
    for (int64_t number = 0; number < epochs && count > 1 &&
                             context_goes_on(context, "laying out", (double)number / (double)epochs);
         number++) {
        float done = (float)number / (float)epochs;
        wrap_around(buffers[number % 2], count, room);
        layout_epoch epoch = {count,
                              room,
                              buffers[number % 2],
                              buffers[1 - number % 2],
                              partners,
                              number,
                              random_mix(context->seed),
                              (1 - done) * (1 - done),
                              fminf(FIRST_PUSH + 2 * FULL_PUSH * done, FULL_PUSH)};
        PARALLEL_FOR(threads)
        for (int64_t block = 0; block < blocks; block++)
            SIMD_PICK(context->isa, layout_kernel)->move_block(&epoch, block * LAYOUT_BLOCK);
    }
    for (int64_t axis = 0; context_ok(context) && axis < 2; axis++)
        memcpy(places + axis * count, buffers[0] + axis * room, (size_t)count * sizeof *places);
    arena_release(&host);
}
