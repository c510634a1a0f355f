#include "cluster/graphs.h"

#include "base/random.h"
#include "base/top_list.h"
#include "dist/communicator.h"
#include "dist/placement.h"
#include "table/grouping.h"

/* Small whole weights let the search store an edge in 8 bytes. */
enum {
    WEIGHT_STEPS = 8,
    SWAPS = 4,
    STRETCHES = 5,
    THREAD_EDGES = 1 << 16,
    RUNS = 64,
    AHEAD = 16,
    LINE_WORDS = 16
};

/* With fewer, ranks would spend more on their exchanges than they save, so each finds the same by itself. */
enum { FEWEST_SHARED_EDGES = 1 << 18 };

enum { SEARCH_BYTES = 64 }; /* roughly, for an edge */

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
        {edges.count, edges.from, edges.to, edges.weights, first_target, 1, 0}, vertices, sides};
}

static int32_t target_of(const edge_list *edges, int64_t at)
{
    return edges->to[at] + edges->first_target;
}

typedef bool edge_test(const edge_list *edges, int64_t at, const void *data);

/* The edges that pass, in their order, with room for `spare` more. */
static edge_arrays select_edges(arena *host, const edge_list *old, edge_test *passes, const void *data,
                                int64_t spare)
{
    int threads = context_threads(host->context, old->count, THREAD_EDGES);
    int64_t starts[RUNS + 1] = {0};
    PARALLEL_FOR(threads)
    for (int run = 0; run < RUNS; run++) {
        int64_t count = 0;
        for (int64_t at = old->count * run / RUNS, end = old->count * (run + 1) / RUNS; at < end; at++)
            count += passes(old, at, data);
        starts[run + 1] = count;
    }
    add_up_in_place(host->context, starts + 1, RUNS);
    edge_arrays edges = take_edges(host, starts[RUNS] + spare);
    edges.count = edges.weights ? starts[RUNS] : 0;
    PARALLEL_FOR(threads)
    for (int run = 0; run < (edges.weights ? RUNS : 0); run++)
        for (int64_t at = old->count * run / RUNS, to = starts[run]; to < starts[run + 1]; at++) {
            edges.from[to] = old->from[at];
            edges.to[to] = old->to[at];
            edges.weights[to] = old->weights[at];
            to += passes(old, at, data);
        }
    return edges;
}

static bool stays_in_piece(const edge_list *edges, int64_t at, const void *data)
{
    const int32_t *pieces = data;
    return edges->weights[at] > 0 && (!pieces || pieces[edges->from[at]] == pieces[edges->to[at]]);
}

static bool joins_groups(const edge_list *edges, int64_t at, const void *data)
{
    const int32_t *labels = data;
    return labels[edges->from[at]] != labels[target_of(edges, at)];
}

static bool has_marked_end(const edge_list *edges, int64_t at, const void *data)
{
    const bool *marked = data;
    return marked[edges->from[at]] || marked[target_of(edges, at)];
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
    arena scratch = arena_in(host->context, ON_HOST);
    int64_t places = (int64_t)vectors * k;
    int threads = context_threads(host->context, places, THREAD_EDGES);
    float *own = arena_take(&scratch, places, sizeof *own);
    edge_arrays edges = take_edges(&scratch, places);
    int64_t count = edges.weights ? vectors : 0;
    PARALLEL_FOR(threads)
    for (int64_t vector = 0; vector < count; vector++)
        weigh_list(nearest, (int32_t)vector, k, edges.to + vector * k, own + vector * k);
    PARALLEL_FOR(threads)
    for (int64_t at = 0; at < count * k; at++) {
        int32_t vector = (int32_t)(at / k);
        int64_t other = edges.to[at];
        const int32_t *later = edges.to + larger(edges.to[smaller(at + 8, places - 1)], 0) * k;
        for (int32_t place = 0; place < k; place += LINE_WORDS)
            __builtin_prefetch(later + place);
        int32_t found = 0; /* the place of the way back, from 1 */
        for (int32_t place = 0; place < (own[at] > 0 ? k : 0); place++)
            found += edges.to[other * k + place] == vector ? place + 1 : 0;
        float back = found ? own[other * k + found - 1] : 0;
        edges.from[at] = vector;
        edges.weights[at] = back > 0 && other > vector ? 0 : own[at] + back;
    }
    edges = select_edges(host, &(edge_list){count * k, edges.from, edges.to, edges.weights, 0, 1, 0},
                         stays_in_piece, all->pieces, vectors);
    for (int32_t vector = 0; all->repeated && edges.weights && vector < count; vector++)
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

/* Those of the first `links` edges. The others are loops. */
static listed_graph shuffle_ends(arena *host, const listed_graph *graph, int64_t links, uint64_t seed)
{
    const edge_list *old = &graph->edges;
    listed_graph made = *graph;
    int32_t *from = arena_take(host, old->count, sizeof *from);
    int32_t *to = arena_take(host, old->count, sizeof *to);
    made.edges = (edge_list){to ? old->count : 0, from, to, old->weights, old->first_target, 1, 0};
    seed = random_mix(seed);
    arena scratch = arena_in(host->context, ON_HOST);
    int64_t *places = arena_take(&scratch, links, sizeof *places);
    made.edges.count = places ? made.edges.count : 0;
    links = to && places ? links : 0;
    PARALLEL_FOR(context_threads(host->context, links, THREAD_EDGES))
    for (int64_t at = 0; at < links; at++) {
        uint64_t bits = random_mix(seed + (uint64_t)at);
        bool turned = graph->sides == 1 && bits & 1;
        places[at] = (int64_t)((bits >> 1) % (uint64_t)(at + 1));
        from[at] = turned ? old->to[at] : old->from[at];
        to[at] = turned ? old->from[at] : old->to[at];
    }
    for (int64_t at = 0; at < links; at++) {
        __builtin_prefetch(to + places[smaller(at + 4LL * AHEAD, links - 1)], 1);
        int32_t own = to[at];
        to[at] = to[places[at]];
        to[places[at]] = own;
    }
    arena_release(&scratch);
    for (int64_t at = links; at < made.edges.count; at++)
        from[at] = to[at] = old->from[at];
    /* A loop would count as inside any community. */
    for (int64_t at = 0; at < links; at++)
        for (uint64_t turn = 0; turn < SWAPS && from[at] == target_of(&made.edges, at); turn++) {
            int64_t other = (int64_t)(random_mix(~seed + SWAPS * (uint64_t)at + turn) % (uint64_t)links);
            int32_t own = to[at];
            if (from[other] != from[at]) {
                to[at] = to[other];
                to[other] = own;
            }
        }
    return made;
}

static bool is_link(const edge_list *edges, int64_t at, const void *data)
{
    (void)data;
    return edges->from[at] != target_of(edges, at);
}

listed_graph graph_rewired(arena *host, const listed_graph *graph, uint64_t seed)
{
    const edge_list *old = &graph->edges;
    int64_t loops = 0;
    PARALLEL_FOR(context_threads(host->context, old->count, THREAD_EDGES), reduction(+ : loops))
    for (int64_t at = 0; at < old->count; at++)
        loops += !is_link(old, at, NULL);
    if (loops == 0)
        return shuffle_ends(host, graph, old->count, seed);
    edge_arrays edges = select_edges(host, old, is_link, NULL, loops);
    int64_t links = edges.count;
    for (int64_t at = 0; edges.weights && at < old->count; at++)
        if (!is_link(old, at, NULL))
            add_edge(&edges, old->from[at], old->to[at], old->weights[at]);
    listed_graph loops_last = as_graph(edges, graph->vertices, graph->sides, old->first_target);
    return shuffle_ends(host, &loops_last, links, seed);
}

/* The weight inside each group. How the sums are cut up follows the graph alone. */
static const double *weights_inside(arena *host, const edge_list *edges, labelling groups)
{
    int64_t count = groups.groups + LINE_WORDS; /* so that no two runs share a cache line */
    int64_t runs = larger(smaller(edges->count / (THREAD_EDGES + 4 * count), RUNS), 1);
    double *sums = arena_take(host, runs * count, sizeof *sums);
    PARALLEL_FOR(context_threads(host->context, runs, 1))
    for (int64_t run = 0; run < (sums ? runs : 0); run++)
        for (int64_t at = edges->count * run / runs, end = edges->count * (run + 1) / runs; at < end; at++)
            if (!joins_groups(edges, at, groups.labels))
                sums[run * count + groups.labels[edges->from[at]]] += edges->weights[at];
    for (int64_t at = count; sums && at < runs * count; at++)
        sums[at % count] += sums[at];
    return sums;
}

static listed_graph subgraph(arena *host, const listed_graph *graph, edge_test *passes, const void *data)
{
    edge_list edges = graph->edges;
    edges.count = context_ok(host->context) ? edges.count : 0;
    return as_graph(select_edges(host, &edges, passes, data, 0), graph->vertices, graph->sides,
                    edges.first_target);
}

listed_graph graph_at_borders(arena *host, const listed_graph *graph, labelling groups)
{
    const edge_list *edges = &graph->edges;
    bool *marked = arena_take(host, graph->vertices, sizeof *marked);
    PARALLEL_FOR(context_threads(host->context, edges->count, THREAD_EDGES))
    for (int64_t at = 0; at < (marked ? edges->count : 0); at++)
        if (joins_groups(edges, at, groups.labels)) {
            __atomic_store_n(&marked[edges->from[at]], true, __ATOMIC_RELAXED);
            __atomic_store_n(&marked[target_of(edges, at)], true, __ATOMIC_RELAXED);
        }
    return subgraph(host, graph, has_marked_end, marked);
}

listed_graph graph_of_groups(arena *host, const listed_graph *graph, labelling groups)
{
    const edge_list *old = &graph->edges;
    arena scratch = arena_in(host->context, ON_HOST);
    listed_graph between = subgraph(&scratch, graph, joins_groups, groups.labels);
    csr adjacent = graph_adjacency(&scratch, &between);
    group_members members = members_of(&scratch, groups);
    double *sums = arena_take(&scratch, groups.groups, sizeof *sums);
    int32_t *met = arena_take(&scratch, groups.groups + 1LL, sizeof *met);
    const double *loops = weights_inside(&scratch, old, groups);
    edge_arrays edges =
        take_edges(host, smaller(old->count, (int64_t)groups.groups * groups.groups) + groups.groups + 1);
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

/* End 2 e of edge e is its source, and the next its target. */
static void scatter_ends(const edge_list *edges, const int32_t *ends, const grouping *plan, int part, csr *to)
{
    int64_t *cursors = grouping_cursors(plan, part);
    for (int64_t at = grouping_first_item(plan, part), end = grouping_first_item(plan, part + 1); at < end;
         at++) {
        int64_t later = cursors[ends[smaller(at + AHEAD, end - 1)]];
        __builtin_prefetch(to->indices + later, 1);
        __builtin_prefetch(to->values + later, 1);
        int64_t place = cursors[ends[at]]++;
        to->indices[place] = ends[at ^ 1];
        to->values[place] = edges->weights[at / 2];
    }
}

/* The loops go to a row after the last. */
csr graph_adjacency(arena *host, const listed_graph *graph)
{
    const edge_list *edges = &graph->edges;
    sparsum_context *context = host->context;
    arena scratch = arena_in(context, ON_HOST);
    csr made = {graph->vertices, graph->vertices,
                .offsets = arena_take(host, graph->vertices + 1LL, sizeof(int64_t)),
                .indices = arena_take(host, 2 * edges->count, sizeof(int32_t)),
                .values = arena_take(host, 2 * edges->count, sizeof(float))};
    int32_t *ends = arena_take(&scratch, 2 * edges->count, sizeof *ends);
    PARALLEL_FOR(context_threads(context, edges->count, THREAD_EDGES))
    for (int64_t at = 0; at < (ends ? edges->count : 0); at++) {
        bool loop = edges->from[at] == target_of(edges, at);
        ends[2 * at] = loop ? graph->vertices : edges->from[at];
        ends[2 * at + 1] = loop ? graph->vertices : target_of(edges, at);
    }
    grouping plan;
    if (grouping_plan(context, ends, 2 * edges->count, graph->vertices + 1, &plan) == SPARSUM_OK) {
        PARALLEL_FOR(plan.parts)
        for (int part = 0; part < plan.parts; part++)
            scatter_ends(edges, ends, &plan, part, &made);
        memcpy(made.offsets, plan.offsets, (graph->vertices + 1ULL) * sizeof *made.offsets);
        made.entries = made.offsets[graph->vertices];
    }
    grouping_release(&plan);
    arena_release(&scratch);
    return context_ok(context) ? made : (csr){0};
}

device_cache *graph_keep_on_device(sparsum_context *context, const listed_graph *graph)
{
    const edge_list *edges = &graph->edges;
    const void *arrays[] = {edges->from, edges->to, edges->weights};
    double bytes = SEARCH_BYTES * (double)edges->count;
    if (context->helper_count > 0 || !GPU_IS_AT_HAND(context, edges->count, bytes))
        return NULL;
    device_cache *cache = device_cache_new(context->error);
    for (int at = 0; at < COUNT_OF(arrays) && context_ok(context); at++)
        device_cache_add(context, cache, arrays[at], 4 * (size_t)edges->count, NULL);
    device_cache_use(context, cache);
    return cache;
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
