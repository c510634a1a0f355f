/* One step of a point, for a type `floats` of one lane or many. Its users are compiled without fused
 * multiply-adds, so every device and instruction set gives the same map. */
#pragma once

#include "base/random.h"
#include "layout/layout.h"

/* Where the run of points starts that pushes the one at `run`, at a step and turn. */
SHARED_INLINE int64_t first_pusher(const layout_epoch *epoch, int64_t step, int64_t run, int turn)
{
    uint64_t bits = random_mix(epoch->seed + (uint64_t)(step * epoch->room + run + turn));
    return (int64_t)((bits >> 32) * (uint64_t)epoch->count >> 32);
}

/* Each is a factor on the way from the other point. */
SHARED_INLINE floats pull_of(floats across, floats down)
{
    return -2 / (1 + across * across + down * down);
}

SHARED_INLINE floats push_of(const layout_epoch *epoch, floats across, floats down)
{
    const float softening = 0.06F; /* so that a push is at most about 4 */
    floats squared = across * across + down * down;
    return 2 * epoch->push / ((softening + squared) * (1 + squared));
}
