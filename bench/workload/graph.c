/* A graph with planted communities: power-law sizes and degrees, and shuffled vertex numbers. */
#include <math.h>
#include <stdlib.h>

#include "workload.h"

/* Vertices here are in the order of their communities; `name` is the shuffled number that the files use. */
typedef struct plan {
    int64_t vertices;
    int32_t *name;
    int32_t *community_begin, *community_end;
    int32_t *truth;      /* by name */
    double *weights;     /* running sums */
    int64_t *first_edge; /* of those that a vertex draws */
} plan;

static double next_power_law(uint64_t *stream, double low, double high, double exponent)
{
    double from = pow(low, 1 - exponent);
    double to = pow(high, 1 - exponent);
    return pow(from + next_uniform(stream) * (to - from), 1 / (1 - exponent));
}

static plan make_plan(int64_t vertices, double degree, uint64_t stream)
{
    plan made = {vertices,
                 allocate(vertices, sizeof(int32_t)),
                 allocate(vertices, sizeof(int32_t)),
                 allocate(vertices, sizeof(int32_t)),
                 allocate(vertices, sizeof(int32_t)),
                 allocate(vertices + 1, sizeof(double)),
                 allocate(vertices + 1, sizeof(int64_t))};
    double count = (double)vertices;
    for (int32_t vertex = 0; vertex < vertices; vertex++) {
        uint64_t other = next_bits(&stream) % ((uint64_t)vertex + 1);
        made.name[vertex] = made.name[other];
        made.name[other] = vertex;
    }
    for (int32_t vertex = 0, community = 0; vertex < vertices; community++) {
        double size = next_power_law(&stream, 2 * degree, fmax(count / 200.0, 8 * degree), 1.8);
        for (int32_t begin = vertex, end = (int32_t)fmin(count, vertex + size); vertex < end; vertex++) {
            made.community_begin[vertex] = begin;
            made.community_end[vertex] = end;
            made.truth[made.name[vertex]] = community;
        }
    }
    for (int64_t vertex = 0; vertex < vertices; vertex++)
        made.weights[vertex + 1] = made.weights[vertex] + next_power_law(&stream, 1, sqrt(count), 2.4);
    for (int64_t vertex = 0; vertex < vertices; vertex++) {
        double share = (made.weights[vertex + 1] - made.weights[vertex]) / made.weights[vertices];
        made.first_edge[vertex + 1] =
            made.first_edge[vertex] + (int64_t)fmax(1, round(share * count * degree / 2));
    }
    return made;
}

static void free_plan(const plan *made)
{
    free(made->name);
    free(made->community_begin);
    free(made->community_end);
    free(made->truth);
    free(made->weights);
    free(made->first_edge);
}

/* Returns each edge's far end, and adds each vertex's degree to degrees[its name]. */
static int32_t *draw_edges(const plan *made, double mixing, uint64_t seed, int64_t *degrees)
{
    int32_t *targets = allocate(made->first_edge[made->vertices], sizeof *targets);
#pragma omp parallel for schedule(dynamic, 1024)
    for (int64_t vertex = 0; vertex < made->vertices; vertex++) {
        uint64_t stream = stream_for(seed, EDGES, vertex);
        for (int64_t edge = made->first_edge[vertex]; edge < made->first_edge[vertex + 1]; edge++) {
            bool anywhere = next_uniform(&stream) < mixing;
            targets[edge] =
                made->name[next_weighted(&stream, made->weights, anywhere ? 0 : made->community_begin[vertex],
                                         anywhere ? made->vertices : made->community_end[vertex])];
            __atomic_fetch_add(&degrees[targets[edge]], 1, __ATOMIC_RELAXED);
        }
        __atomic_fetch_add(&degrees[made->name[vertex]],
                           made->first_edge[vertex + 1] - made->first_edge[vertex], __ATOMIC_RELAXED);
    }
    return targets;
}

void make_graph(int64_t vertices, double degree, double mixing, uint64_t seed, destination to)
{
    plan made = make_plan(vertices, degree, stream_for(seed, STRUCTURE, 0));
    /* Counted two places up, and used as cursors one place up, these end as the offsets. */
    int64_t *offsets = allocate(vertices + 2, sizeof *offsets);
    int32_t *targets = draw_edges(&made, mixing, seed, offsets + 2);
    for (int64_t vertex = 0; vertex < vertices; vertex++)
        offsets[vertex + 2] += offsets[vertex + 1];
    int32_t *adjacent = allocate(2 * made.first_edge[vertices], sizeof *adjacent);
#pragma omp parallel for schedule(dynamic, 1024)
    for (int64_t vertex = 0; vertex < vertices; vertex++)
        for (int64_t edge = made.first_edge[vertex]; edge < made.first_edge[vertex + 1]; edge++) {
            adjacent[__atomic_fetch_add(&offsets[made.name[vertex] + 1], 1, __ATOMIC_RELAXED)] =
                targets[edge];
            adjacent[__atomic_fetch_add(&offsets[targets[edge] + 1], 1, __ATOMIC_RELAXED)] =
                made.name[vertex];
        }
#pragma omp parallel for schedule(dynamic, 1024)
    for (int64_t vertex = 0; vertex < vertices; vertex++)
        sort_ascending(adjacent + offsets[vertex], offsets[vertex + 1] - offsets[vertex]);
    triplets graph = triplets_new(vertices, vertices, offsets[vertices]);
    for (int64_t vertex = 0; vertex < vertices; vertex++)
        for (int64_t at = offsets[vertex]; at < offsets[vertex + 1]; at++)
            if (adjacent[at] != vertex && (at == offsets[vertex] || adjacent[at] != adjacent[at - 1]))
                triplets_add(&graph, vertex, adjacent[at], 1);
    triplets_save(&graph, to, "", true);
    save_words(made.truth, vertices, to, ".truth");
    free_plan(&made);
    free(offsets);
    free(targets);
    free(adjacent);
}
