/* A point lies in each lane. A run of points is pushed by a run that starts at random, so only the pulls
 * gather. */
#include "runtime/simd.h"

#include "layout/step.h"

ALWAYS_INLINE void move_vector(const layout_epoch *epoch, const float *partners,
                               const int64_t pushers[PUSHES], int64_t lane, float *own)
{
    floats x = simd_load(own);
    floats y = simd_load(own + LAYOUT_BLOCK);
    floats across = x - simd_load(partners);
    floats down = y - simd_load(partners + LAYOUT_BLOCK);
    floats pull = pull_of(across, down);
    floats steps[2] = {pull * across, pull * down};
    for (int at = 0; at < PUSHES; at++) {
        across = x - simd_load(epoch->from + pushers[at] + lane);
        down = y - simd_load(epoch->from + epoch->room + pushers[at] + lane);
        floats push = push_of(epoch, across, down);
        steps[0] += push * across;
        steps[1] += push * down;
    }
    simd_store(own, x + epoch->rate * steps[0]);
    simd_store(own + LAYOUT_BLOCK, y + epoch->rate * steps[1]);
}

static void move_block(const layout_epoch *given, int64_t first)
{
    const layout_epoch epoch = *given;
    float own[2][LAYOUT_BLOCK];
    float partners[2][LAYOUT_BLOCK];
    int64_t count = smaller(LAYOUT_BLOCK, divide_up(epoch.count - first, LAYOUT_RUN) * LAYOUT_RUN);
    for (int axis = 0; axis < 2; axis++)
        memcpy(own[axis], epoch.from + axis * epoch.room + first, sizeof own[axis]);
    for (int64_t step = epoch.number * EPOCH_STEPS; step < (epoch.number + 1) * EPOCH_STEPS; step++) {
        const int32_t *drawn = epoch.partners + first * PARTNERS + step % PARTNERS * LAYOUT_BLOCK;
        for (int64_t at = 0; at < count; at++) {
            partners[0][at] = epoch.from[drawn[at]];
            partners[1][at] = epoch.from[epoch.room + drawn[at]];
        }
        for (int64_t run = 0; run < count; run += LAYOUT_RUN) {
            int64_t pushers[PUSHES];
            for (int at = 0; at < PUSHES; at++)
                pushers[at] = first_pusher(&epoch, step, first + run, at);
            for (int64_t lane = 0; lane < LAYOUT_RUN; lane += LANES)
                move_vector(&epoch, partners[0] + run + lane, pushers, lane, own[0] + run + lane);
        }
    }
    for (int axis = 0; axis < 2; axis++)
        memcpy(epoch.to + axis * epoch.room + first, own[axis], sizeof own[axis]);
}

const layout_kernel SIMD_NAME(layout_kernel) = {move_block};
