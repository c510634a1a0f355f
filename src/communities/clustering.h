/* The search for communities: Louvain's moves and contractions, with Leiden's refinement. */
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

/* Leaves connected communities in the finest level's labels. */
void clustering_run(clustering *job);

/* Of the finest level's labels. */
double clustering_modularity(clustering *job);

/* How many connected components the graph has. */
int32_t clustering_components(clustering *job);

/* Numbers the groups of the finest vertices: the communities for a level of 0, or else their connected parts
 * that the last cycle had contracted at that level. Leaves the numbers in `work.members`, in the order of
 * each group's first vertex, and the sizes in `work.starts`. Returns how many there are. */
int32_t clustering_number(clustering *job, int32_t level);

void clustering_release(clustering *job);
