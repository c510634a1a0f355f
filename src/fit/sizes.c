#include "fit/sizes.h"

#include <math.h>
#include <stdio.h>

#include "dist/placement.h"
#include "linear/ease.h"
#include "linear/filter.h"
#include "neighbors/engine.h"

typedef struct budget {
    double head_work;    /* the cube of the head, for each pair */
    double weights;      /* of a sparse candidate */
    double vector_cells; /* items x the SVD's rank */
    int32_t most_rank, rounds, als_rank, als_iterations;
    int64_t tuning_records;
    int32_t judged_users;
} budget;

static const budget BUDGETS[] = {
    [SPARSUM_EFFORT_FAST] = {3e4, 6e6, 6e6, 128, 3, 32, 6, 1 << 21, 1 << 12},
    [SPARSUM_EFFORT_DEFAULT] = {2e5, 1e7, 2.4e7, 512, 4, 64, 8, 1 << 23, 1 << 13},
    [SPARSUM_EFFORT_BEST] = {5e6, 2e7, 5e7, 896, 6, 128, 15, 1 << 27, 1 << 15}};

enum {
    LEAST_HEAD = 1024,
    ALS_SCRATCH = 16 << 20,
    MOST_HEAD = 1 << 15,
    PAIRS_FOR_A_VECTOR = 1024,
    WEIGHTS_FOR_A_PAIR = 32,
    STREAMED_SHARE = 16, /* of the pairs: what a GPU holds at the least, as a search has two of 32 parts */
    STREAMING_SCRATCH = 8 << 20,
    LISTED_AT_ONCE = 1 << 23
};

static int32_t between(double wanted, double least, double most)
{
    return (int32_t)fmax(fmin(fmax(wanted, least), most), 1);
}

/* With room for this many floats. */
static fit_sizes sizes_within(double floats, sparsum_effort effort, table_shape shape, int32_t count)
{
    const budget *own = &BUDGETS[effort];
    double pairs = (double)shape.pairs;
    double weights = fmin(fmin(own->weights, floats / 64), WEIGHTS_FOR_A_PAIR * pairs);
    double rank = fmin(fmin(own->vector_cells, floats / 32) / shape.items, floats / 8 / shape.users);
    fit_sizes sizes = {.head =
                           between(cbrt(own->head_work * pairs), LEAST_HEAD,
                                   fmin(fmin(MOST_HEAD, shape.items), fmax(sqrt(floats / 4), LEAST_HEAD))),
                       .neighbors = between(weights / shape.items, 32, fmin(512, shape.items)),
                       .rank = between(fmin(rank, pairs / PAIRS_FOR_A_VECTOR), 16, own->most_rank),
                       .rounds = own->rounds,
                       .als_rank = own->als_rank,
                       .als_iterations = own->als_iterations,
                       .tuning_records = own->tuning_records,
                       .depth = between(5.0 * count, 100, shape.items)};
    sizes.head_kept = between(fmax(weights, 1e5) / 2 / sizes.head, 128, sizes.head);
    sizes.judged_users = between((double)LISTED_AT_ONCE / sizes.depth, 64, own->judged_users);
    return sizes;
}

/* Bounds. The candidates are fitted one after another, so the device needs room for the largest. A ranker's
 * scores take a sixteenth of the memory, and the histories of a batch up to half of that. */
static void find_need(const fit_sizes *sizes, table_shape shape, memory_space space, bool streaming,
                      double bytes[SPACES])
{
    double all_pairs = (double)shape.pairs;
    double pairs =
        streaming ? fmin(all_pairs / STREAMED_SHARE + 4.0 * shape.users + STREAMING_SCRATCH / 40.0, all_pairs)
                  : all_pairs;
    double items = shape.items;
    double both = items + shape.users;
    double weights = 8 * (3 * items * sizes->neighbors + (double)sizes->head * sizes->head_kept) +
                     4 * items * (sizes->rank + sizes->als_rank);
    double pools = 100.0 * sizes->depth * fmin(sizes->judged_users, shape.users);
    double width = filter_width(sizes->rank) + 16;
    const double needs[] = {5.0 * sizes->head * sizes->head + 12.0 * EASE_STRIPE * sizes->head + 40 * pairs,
                            8 * both * width + 40 * pairs + 16 * width * width * fmin(both / 32 + 4, 1024),
                            16 * both * sizes->als_rank + 48 * pairs + ALS_SCRATCH * (space == ON_GPU),
                            part_bytes(both, pairs) + 16 * items * sizes->neighbors, weights + 16 * pairs};
    double most = 0;
    for (int at = 0; at < COUNT_OF(needs); at++)
        most = fmax(most, needs[at]);
    bytes[ON_GPU] = 0;
    bytes[ON_HOST] = (streaming ? 64 : 40) * all_pairs + 3 * weights + pools;
    bytes[space] = (bytes[space] + most) * (streaming ? 32.0 / 29 : 16.0 / 15);
}

fit_sizes sizes_for(const sparsum_context *context, sparsum_effort effort, table_shape shape, int32_t count)
{
    double room = device_budget(context);
    for (int64_t floats = (int64_t)(room / sizeof(float));; floats /= 2) {
        fit_sizes sizes = sizes_within((double)floats, effort, shape, count);
        double bytes[SPACES];
        for (int streaming = 0; streaming <= (context->space == ON_GPU); streaming++) {
            find_need(&sizes, shape, context->space, streaming, bytes);
            if (ceil(bytes[context->space]) <= room || floats == 0)
                return sizes;
        }
    }
}

typedef struct planned_fit {
    sparsum_effort effort;
    table_shape shape;
    int32_t count;
} planned_fit;

static void plan(sparsum_context *context, const void *data)
{
    const planned_fit *job = data;
    fit_sizes sizes = sizes_for(context, job->effort, job->shape, job->count);
    double bytes[SPACES];
    find_need(&sizes, job->shape, context->space, context->streaming, bytes);
    bytes[ON_HOST] *= context->comm ? 1 : context->ranks; /* each GPU of the process has its own weights */
    for (memory_space space = ON_HOST; space < SPACES; space++)
        plan_bytes(context, space, bytes[space]);
}

sparsum_status sizes_choose_device(sparsum_context *context, sparsum_effort effort, table_shape shape,
                                   int32_t count)
{
    char what[128];
    snprintf(what, sizeof what, "fitting a recommender to %.32s records", phrase_count(shape.pairs).text);
    double seconds = (effort == SPARSUM_EFFORT_FAST ? 1e-5 : 2.5e-5) * (double)shape.pairs;
    return device_choose(context, &(job_needs){what, "give it more memory, or fewer records", seconds, plan,
                                               &(planned_fit){effort, shape, count}, true});
}
