/* A thread moves a point through an epoch. Here a place is x and y side by side, so a pull is one read. */
#include "runtime/launch.cuh"

typedef float floats;

extern "C" {
#include "layout/step.h"
}

static __global__ void move_points(layout_epoch epoch)
{
    int64_t point = thread_number();
    if (point >= epoch.count)
        return;
    const float2 *from = (const float2 *)epoch.from;
    const int32_t *partners = epoch.partners + first_partner(point);
    float2 own = from[point];
#pragma unroll
    for (int turn = 0; turn < EPOCH_STEPS; turn++) {
        int64_t step = epoch.number * EPOCH_STEPS + turn;
        float2 other = __ldg(from + __ldg(partners + step % PARTNERS * LAYOUT_BLOCK));
        float pull = pull_of(own.x - other.x, own.y - other.y);
        float2 way = {pull * (own.x - other.x), pull * (own.y - other.y)};
#pragma unroll
        for (int at = 0; at < PUSHES; at++) {
            uint32_t pusher = first_pusher(&epoch, step, point - point % LAYOUT_RUN, at) + point % LAYOUT_RUN;
            other = __ldg(from + (pusher < epoch.count ? pusher : pusher % (uint32_t)epoch.count));
            float push = push_of(&epoch, own.x - other.x, own.y - other.y);
            way = {way.x + push * (own.x - other.x), way.y + push * (own.y - other.y)};
        }
        own = {own.x + epoch.rate * way.x, own.y + epoch.rate * way.y};
    }
    ((float2 *)epoch.to)[point] = own;
}

void layout_epoch_cuda(sparsum_context *context, const layout_epoch *epoch)
{
    const int EPOCHS_AT_ONCE = 16; /* so that progress is true, and can be cancelled */
    launch(context, thread_each(epoch->count), move_points, *epoch);
    if (epoch->number % EPOCHS_AT_ONCE == 0)
        gpu_wait(context);
}
