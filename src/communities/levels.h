/* The levels of a search: their memory, their objective, and how one is contracted into the next. */
#pragma once

#include "communities/footprint.h"

typedef struct clustering {
    sparsum_context *context;
    graph_device *device;
    clustering_plan plan;
    graph_work work;
    int64_t total, loops;
    int64_t inside;    /* the weight inside the communities, in both directions */
    double most_cross; /* of all masses with themselves */
    int32_t coarse_words;
    uint64_t sweeps;

    graph_level levels[MOST_LEVELS];
    double scores[MOST_LEVELS]; /* the objective when the way down left each */
    int32_t depth;              /* the levels of the last cycle */
    int32_t paired;             /* the first of those, which were contracted in pairs */
    int32_t *refined, *best;

    /* The coarse levels lie in one slab, and in `spilled` once that is full. */
    char *slab;
    int64_t slab_bytes, slab_used;
    arena spilled;
    arena pinned; /* the finest edges, if the GPU has no room for them */

    sparsum_level_callback on_level;
    void *level_data;
    double compute_before;
    double progress;
} clustering;

/* Builds the finest level. The edge list is on the device, unless builds_on_host; it is not needed
 * afterwards. */
void clustering_start(clustering *job, const graph_source *source);
void clustering_release(clustering *job);

static inline void run(const clustering *job, pass_number pass, const graph_work *work, int64_t count)
{
    job->device->steps->run(job->device, pass, work, count);
}

static inline void clear(const clustering *job, void *memory, int64_t count, size_t size)
{
    arena_clear(&job->device->memory, memory, count * (int64_t)size);
}

static inline void copy_labels(const clustering *job, int32_t *to, const int32_t *from, int32_t count)
{
    arena_copy(&job->device->memory, to, from, count * (int64_t)sizeof *to);
}

static inline size_t mass_bytes(const clustering *job)
{
    return (size_t)job->work.sides * sizeof(int64_t);
}

static inline graph_work work_on(const clustering *job, const graph_level *level)
{
    graph_work work = job->work;
    work.level = *level;
    work.groups = level->labels;
    /* The fewer the vertices, the more those of one batch crowd into the same communities. */
    work.batches = level->vertices > 1 << 17 ? 4 : 8;
    return work;
}

/* Of the level's totals, if this much weight is inside its communities. */
double level_objective(const clustering *job, const graph_level *level, int64_t inside);

/* For the constant Potts model, this leaves the totals wrong. */
double level_modularity(const clustering *job, const graph_level *level);

void level_sum_totals(const clustering *job, const graph_level *level);

/* Numbers the groups in `work.numbers`, and returns how many there are. */
int32_t level_count_groups(const clustering *job, const graph_work *work);

/* Makes the next level from the groups in `work`, which have been counted. */
graph_level level_contract(clustering *job, graph_level *level, graph_work work, int32_t groups);

void level_report(clustering *job, const graph_level *level, int32_t cycle, int32_t sweeps);
