#include "communities/sweep_simd.h"
#include "runtime/simd.h"

enum { AT_ONCE = LANES == 16 ? 1 : 16 / LANES };

static const int32_t PLACES[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

static int32_t list_batch(const graph_work *work, int32_t batch, int32_t begin, int32_t end, int32_t *listed)
{
    int32_t count = 0;
    for (int64_t first = begin; first < end; first += ACTIVE_SLACK) {
        uint64_t flags[ACTIVE_SLACK / 8];
        memcpy(flags, work->active + first, sizeof flags);
        if (!(flags[0] | flags[1] | flags[2] | flags[3]))
            continue;
        uint32_t taken = 0;
        for (int32_t at = 0; at < ACTIVE_SLACK; at++)
            taken |= (uint32_t)(work->active[first + at] & (batch_of(work, (int32_t)(first + at)) == batch))
                     << at;
        for (taken &= UINT32_MAX >> larger(first + ACTIVE_SLACK - end, 0); taken; taken &= taken - 1)
            listed[count++] = (int32_t)first + __builtin_ctz(taken);
    }
    return count;
}

ALWAYS_INLINE integers load(const int32_t *from)
{
    return (integers)simd_load((const float *)from);
}

ALWAYS_INLINE integers larger_lanes(integers a, integers b)
{
    for (int lane = 0; lane < LANES; lane++)
        a[lane] = a[lane] > b[lane] ? a[lane] : b[lane];
    return a;
}

ALWAYS_INLINE void add_up_of(const int32_t *groups, const int32_t *edges, int32_t count, int32_t home,
                             row_sums *found)
{
    integers most = {0};
    integers at_home = {0};
    for (int32_t first = 0; first < count; first += AT_ONCE * LANES) {
        integers own[AT_ONCE];
        integers sums[AT_ONCE] = {0};
        for (int part = 0; part < AT_ONCE; part++)
            own[part] = load(groups + first + part * LANES);
        for (int32_t at = 0; at < count; at++)
            for (int part = 0; part < AT_ONCE; part++)
                sums[part] += edges ? (own[part] == groups[at]) & (int32_t)edge_weight(edges, NARROW, at)
                                    : -(own[part] == groups[at]);
        for (int part = 0; part < AT_ONCE; part++) {
            at_home = larger_lanes(at_home, sums[part] & (own[part] == home));
            sums[part] &=
                (own[part] != home) & (own[part] >= 0) & (load(PLACES) < count - first - part * LANES);
            most = larger_lanes(most, sums[part]);
            simd_store((float *)found->sums + first + part * LANES, (floats)sums[part]);
        }
    }
    int32_t greatest[2] = {0, 0};
    for (int lane = 0; lane < LANES; lane++) {
        greatest[0] = greatest[0] > at_home[lane] ? greatest[0] : at_home[lane];
        greatest[1] = greatest[1] > most[lane] ? greatest[1] : most[lane];
    }
    uint64_t heaviest = 0;
    for (int32_t first = 0; first < count; first += LANES)
        heaviest |= (uint64_t)simd_lanes(load(found->sums + first) == greatest[1]) << first;
    found->at_home = greatest[0];
    found->most = greatest[1];
    found->heaviest = greatest[1] ? heaviest : 0;
}

static void add_up(const int32_t *groups, const int32_t *edges, int32_t count, int32_t home, row_sums *found)
{
    if (edges)
        add_up_of(groups, edges, count, home, found);
    else
        add_up_of(groups, NULL, count, home, found);
}

const sweep_kernel SIMD_NAME(sweep_kernel) = {list_batch, add_up};
