#include "cluster/graphs.h"

#include "base/random.h"
#include "base/top_list.h"
#include "dist/communicator.h"

/* Small whole weights let the search store an edge in 8 bytes. */
enum { WEIGHT_STEPS = 8, SWAPS = 4, STRETCHES = 5, THREAD_EDGES = 1 << 16 };

/* With fewer, ranks would spend more on their exchanges than they save, so each finds the same by itself. */
enum { FEWEST_SHARED_EDGES = 1 << 18 };

typedef struct edge_arrays {
    int32_t *from, *to;
    float *weights;
    int64_t count;
} edge_arrays;

static edge_arrays take_edges(arena *host, int64_t room)
{
    return (edge_arrays){arena_take(host, room, sizeof(int32_t)), arena_take(host, room, sizeof(int32_t)),
                         arena_take(host, room, sizeof(float)), 0};
}

static void add_edge(edge_arrays *edges, int32_t from, int32_t to, float weight)
{
    edges->from[edges->count] = from;
    edges->to[edges->count] = to;
    edges->weights[edges->count] = weight;
    edges->count += weight > 0;
}

static listed_graph as_graph(edge_arrays edges, int32_t vertices, int32_t sides, int32_t first_target)
{
    return (listed_graph){
        {edges.count, edges.from, edges.to, edges.weights, first_target, 1}, vertices, sides};
}

static int32_t target_of(const edge_list *edges, int64_t at)
{
    return edges->to[at] + edges->first_target;
}

/* Places alone would tie a group of fewer than k to whatever lies beyond it. So the weight also falls to 0
 * over the last of STRETCHES stretches of the way to the farthest. */
static void weigh_list(const neighbor_lists *nearest, int32_t vector, int32_t k, int32_t *others,
                       float *weights)
{
    int32_t length;
    const uint64_t *keys = neighbor_list(nearest, vector, &length);
    length = (int32_t)smaller(length, k);
    double nearest_one = length ? -top_score(keys[0]) : 0;
    double farthest = length ? -top_score(keys[length - 1]) : 0;
    for (int32_t place = 0; place < k; place++) {
        others[place] = place < length ? top_index(keys[place]) : -1;
        double left = place >= length ? 0
                      : farthest > nearest_one
                          ? (farthest + top_score(keys[place])) / (farthest - nearest_one)
                          : 1;
        weights[place] = (float)floor(WEIGHT_STEPS * fmin(1 - (double)place / k, STRETCHES * left) + 0.5);
    }
}

listed_graph graph_of_neighbors(arena *host, const neighbor_lists *nearest, const points *all, int32_t k)
{
    int32_t vectors = all->count;
    const int32_t *pieces = all->pieces;
    arena scratch = arena_in(host->context, ON_HOST);
    int64_t places = (int64_t)vectors * k;
    int threads = context_threads(host->context, places, THREAD_EDGES);
    float *own = arena_take(&scratch, places, sizeof *own);
    edge_arrays edges = take_edges(host, places + vectors);
    int64_t count = edges.weights ? vectors : 0;
    PARALLEL_FOR(threads)
    for (int64_t vector = 0; vector < count; vector++)
        weigh_list(nearest, (int32_t)vector, k, edges.to + vector * k, own + vector * k);
    PARALLEL_FOR(threads)
    for (int64_t at = 0; at < count * k; at++) {
        int32_t vector = (int32_t)(at / k);
        int64_t other = edges.to[at];
        __builtin_prefetch(edges.to + larger(edges.to[smaller(at + 8, places - 1)], 0) * k);
        int32_t found = 0; /* the place of the way back, from 1 */
        for (int32_t place = 0; place < (own[at] > 0 ? k : 0); place++)
            found += edges.to[other * k + place] == vector ? place + 1 : 0;
        float back = found ? own[other * k + found - 1] : 0;
        edges.weights[at] = back > 0 && other > vector ? 0 : own[at] + back;
    }
    for (int64_t vector = 0; vector < count; vector++)
        for (int64_t at = vector * k; at < (vector + 1) * k; at++)
            if (edges.weights[at] > 0 && (!pieces || pieces[vector] == pieces[edges.to[at]]))
                add_edge(&edges, (int32_t)vector, edges.to[at], edges.weights[at]);
    for (int32_t vector = 0; all->repeated && vector < count; vector++)
        add_edge(&edges, vector, vector, all->repeated[vector] ? 1 : 0);
    arena_release(&scratch);
    return as_graph(edges, vectors, 1, 0);
}

listed_graph graph_copy(arena *host, const graph_source *source)
{
    const edge_list *old = &source->edges;
    edge_arrays edges = take_edges(host, old->count);
    for (int64_t at = 0; edges.weights && at < old->count; at++)
        add_edge(&edges, old->from[at], old->to[at], old->weights ? old->weights[at] : 1);
    return as_graph(edges, source->vertices, source->sides, old->first_target);
}

listed_graph graph_perturbed(arena *host, const listed_graph *graph, uint64_t seed)
{
    const edge_list *edges = &graph->edges;
    listed_graph made = *graph;
    float *weights = arena_take(host, edges->count, sizeof *weights);
    made.edges.weights = weights;
    made.edges.count = weights ? edges->count : 0;
    seed = random_mix(seed);
    PARALLEL_FOR(context_threads(host->context, edges->count, THREAD_EDGES))
    for (int64_t at = 0; at < made.edges.count; at++) {
        uint64_t ends = (uint64_t)smaller(edges->from[at], edges->to[at]) << 32 |
                        (uint64_t)larger(edges->from[at], edges->to[at]);
        weights[at] = edges->weights[at] * (0.25F * (float)(1 + random_mix(seed + ends) % 4));
    }
    return made;
}

listed_graph graph_rewired(arena *host, const listed_graph *graph, uint64_t seed)
{
    const edge_list *old = &graph->edges;
    listed_graph made = *graph;
    int32_t *from = arena_take(host, old->count, sizeof *from);
    int32_t *to = arena_take(host, old->count, sizeof *to);
    made.edges = (edge_list){to ? old->count : 0, from, to, old->weights, old->first_target, 1};
    seed = random_mix(seed);
    for (int64_t at = 0; at < made.edges.count; at++) {
        uint64_t bits = random_mix(seed + (uint64_t)at);
        bool turned = graph->sides == 1 && bits & 1;
        int64_t place = (int64_t)((bits >> 1) % (uint64_t)(at + 1));
        from[at] = turned ? old->to[at] : old->from[at];
        to[at] = to[place];
        to[place] = turned ? old->from[at] : old->to[at];
    }
    /* A loop would count as inside any community. */
    for (int64_t at = 0; at < made.edges.count; at++)
        for (uint64_t turn = 0; turn < SWAPS && from[at] == target_of(&made.edges, at); turn++) {
            int64_t other =
                (int64_t)(random_mix(~seed + SWAPS * (uint64_t)at + turn) % (uint64_t)made.edges.count);
            int32_t own = to[at];
            if (from[other] != from[at]) {
                to[at] = to[other];
                to[other] = own;
            }
        }
    return made;
}

listed_graph graph_of_groups(arena *host, const listed_graph *graph, labelling groups)
{
    const edge_list *old = &graph->edges;
    arena scratch = arena_in(host->context, ON_HOST);
    csr adjacent = graph_adjacency(&scratch, graph);
    group_members members = members_of(&scratch, groups);
    double *sums = arena_take(&scratch, groups.groups, sizeof *sums);
    int32_t *met = arena_take(&scratch, groups.groups + 1LL, sizeof *met);
    double *loops = arena_take(&scratch, groups.groups, sizeof *loops);
    edge_arrays edges =
        take_edges(host, smaller(old->count, (int64_t)groups.groups * groups.groups) + groups.groups + 1);
    for (int64_t at = 0; edges.weights && at < old->count; at++)
        if (groups.labels[old->from[at]] == groups.labels[target_of(old, at)])
            loops[groups.labels[old->from[at]]] += old->weights[at];
    for (int32_t group = 0; adjacent.indices && edges.weights && group < groups.groups; group++) {
        int32_t count = 0;
        for (const int32_t *row = members.rows + members.starts[group];
             row < members.rows + members.starts[group + 1]; row++)
            for (int64_t at = adjacent.offsets[*row]; at < adjacent.offsets[*row + 1]; at++) {
                int32_t other = met[count] = groups.labels[adjacent.indices[at]];
                count += sums[other] == 0;
                sums[other] += adjacent.values[at];
            }
        for (const int32_t *other = met; other < met + count; other++) {
            add_edge(&edges, group, *other, *other < group ? nearest_float(sums[*other]) : 0);
            sums[*other] = 0;
        }
        add_edge(&edges, group, group, nearest_float(loops[group]));
    }
    arena_release(&scratch);
    return as_graph(edges, groups.groups, 1, 0);
}

listed_graph graph_within_groups(arena *host, const listed_graph *graph, labelling groups)
{
    const edge_list *old = &graph->edges;
    float *loops = arena_take(host, graph->vertices, sizeof *loops);
    edge_arrays edges = take_edges(host, old->count + graph->vertices);
    for (int64_t at = 0; edges.weights && at < old->count; at++) {
        bool inside = groups.labels[old->from[at]] == groups.labels[old->to[at]];
        add_edge(&edges, old->from[at], old->to[at], inside ? old->weights[at] : 0);
        loops[old->from[at]] += inside ? 0 : old->weights[at] / 2;
        loops[old->to[at]] += inside ? 0 : old->weights[at] / 2;
    }
    for (int32_t vertex = 0; edges.weights && vertex < graph->vertices; vertex++)
        add_edge(&edges, vertex, vertex, loops[vertex]);
    return as_graph(edges, graph->vertices, 1, 0);
}

csr graph_adjacency(arena *host, const listed_graph *graph)
{
    const edge_list *edges = &graph->edges;
    csr made = {graph->vertices, graph->vertices,
                .offsets = arena_take(host, graph->vertices + 2LL, sizeof(int64_t)),
                .indices = arena_take(host, 2 * edges->count, sizeof(int32_t)),
                .values = arena_take(host, 2 * edges->count, sizeof(float))};
    if (!made.values)
        return (csr){0};
    int64_t *cursors = made.offsets + 1;
    for (int64_t at = 0; at < edges->count; at++) {
        bool loop = edges->from[at] == target_of(edges, at);
        cursors[edges->from[at] + 1] += !loop;
        cursors[target_of(edges, at) + 1] += !loop;
    }
    for (int32_t vertex = 0; vertex < graph->vertices; vertex++)
        cursors[vertex + 1] += cursors[vertex];
    for (int64_t at = 0; at < edges->count; at++) {
        const int32_t ends[2] = {edges->from[at], target_of(edges, at)};
        for (int side = 0; side < 2 && ends[0] != ends[1]; side++) {
            made.indices[cursors[ends[side]]] = ends[!side];
            made.values[cursors[ends[side]]++] = edges->weights[at];
        }
    }
    made.entries = made.offsets[graph->vertices];
    return made;
}

labelling graph_search(arena *host, const listed_graph *graph, const sparsum_communities_options *options,
                       double *modularity)
{
    int32_t *labels = arena_take(host, graph->vertices, sizeof *labels);
    int32_t ranks = graph->edges.count < FEWEST_SHARED_EDGES ? comm_leave(host->context) : 0;
    sparsum_partition found = communities_of_graph(host->context, graph, options, labels);
    if (ranks)
        comm_rejoin(host->context, ranks);
    if (modularity)
        *modularity = found.modularity;
    return context_ok(host->context) ? (labelling){labels, graph->vertices, found.communities}
                                     : (labelling){0};
}
