/* How far a partition of a graph can be trusted. */
#pragma once

#include "cluster/graphs.h"

typedef struct judged_graph {
    const listed_graph *graph;
    sparsum_communities_options search; /* that found the groups */
    labelling groups;
    double modularity;
} judged_graph;

/* A quick search, at another resolution, of the graph with random weights. Each number gives other ones. */
labelling search_perturbed(arena *host, const judged_graph *judged, double resolution, int32_t number);

typedef struct null_test {
    double modularity; /* of rewired graphs */
    bool passed;       /* the graph's own is clearly higher */
} null_test;

/* Fills two numbers for each vertex, from 0 to 1, and tests the whole.
 *
 * Its confidence is the share of its group that stays with it over perturbed searches, times its weight to
 * that group as a share of its weight to that and the strongest other. Its stability is that of its group:
 * the mean Jaccard index with the most similar group of each search (Hennig, 2007). */
null_test judge_groups(sparsum_context *context, const judged_graph *judged, float *confidences,
                       float *stabilities);
