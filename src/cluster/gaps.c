#include "cluster/gaps.h"

#include <float.h>
#include <math.h>

#include "base/random.h"
#include "neighbors/nearest.h"

enum { MIXED_POINTS = 32, DRAWS = 4096, SPREAD_DIMENSIONS = 6, RESOLUTIONS = 9, RESOLUTION_STEP = 3 };

/* Of the cloud's 1 less modularity. Points that fill a box evenly have about 0.8. */
static const double MOST_SHARE = 0.7;
static const double LEAST_GAIN = 0.95; /* of a lower resolution, as a factor on that share */

/* A difference of two random points has a mean of 0 and twice the covariance, and sums of many are normal. */
static float *normal_cloud(arena *host, const points *all)
{
    int64_t width = all->width;
    float *cloud = arena_take(host, all->count * width, sizeof *cloud);
    for (int64_t draw = 0; cloud && draw < (int64_t)all->count * MIXED_POINTS; draw++) {
        uint64_t drawn = random_mix(random_mix(host->context->seed) + (uint64_t)draw) % (uint64_t)all->count;
        for (int64_t at = 0; at < width; at++)
            cloud[draw / MIXED_POINTS * width + at] +=
                all->vectors[(int64_t)drawn * width + at] * (draw % 2 ? -1.0F : 1.0F) / sqrtf(MIXED_POINTS);
    }
    for (float *own = cloud; cloud && all->by_direction && own < cloud + all->count * width; own += width) {
        double squares = DBL_MIN;
        for (int64_t at = 0; at < width; at++)
            squares += (double)own[at] * own[at];
        for (int64_t at = 0; at < width; at++)
            own[at] = (float)(own[at] / sqrt(squares));
    }
    return cloud;
}

/* The participation ratio, from the products of random pairs of differences. */
bool fills_few_dimensions(const sparsum_context *context, const points *all)
{
    double squares = 0;
    double products = 0;
    for (uint64_t draw = 0; draw < DRAWS; draw++) {
        const float *four[4];
        for (uint64_t at = 0; at < 4; at++)
            four[at] = all->vectors + random_mix(context->seed + 4 * draw + at) % (uint64_t)all->count *
                                          (uint64_t)all->width;
        double product = 0;
        for (int32_t at = 0; at < all->width; at++) {
            squares += pow((double)four[0][at] - four[1][at], 2) / DRAWS;
            product += ((double)four[0][at] - four[1][at]) * ((double)four[2][at] - four[3][at]);
        }
        products += product * product / DRAWS;
    }
    return all->width <= FEW_DIMENSIONS || squares * squares <= SPREAD_DIMENSIONS * products;
}

double resolution_of_gaps(sparsum_context *context, const points *all, int32_t k, const listed_graph *own,
                          sparsum_communities_options options)
{
    arena host = arena_in(context, ON_HOST);
    const float *cloud = normal_cloud(&host, all);
    neighbor_lists nearest = {0};
    if (cloud)
        search_nearest(context,
                       &(nearest_request){cloud, all->count, all->width, k, NULL, NULL, all->count, false},
                       &nearest);
    listed_graph graph = graph_of_neighbors(&host, &nearest, &(points){.count = all->count}, k);
    arena_release(&nearest.memory);
    double found = 0;
    double least = MOST_SHARE;
    for (int rung = 0; rung < RESOLUTIONS && context_ok(context); rung++) {
        double modularities[2] = {0, 0};
        graph_search(&host, own, &options, &modularities[0]);
        graph_search(&host, &graph, &options, &modularities[1]);
        if (1 - modularities[0] < least * (1 - modularities[1])) {
            least = LEAST_GAIN * (1 - modularities[0]) / (1 - modularities[1]);
            found = options.resolution;
        }
        options.resolution /= RESOLUTION_STEP;
    }
    arena_release(&host);
    return found;
}
