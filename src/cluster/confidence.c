#include "cluster/confidence.h"

#include <math.h>

#include "base/random.h"
#include "runtime/threads/background.h"

enum { RERUNS = 8, THREAD_EDGES = 1 << 16, NULL_EDGES = 1 << 17, MOST_NULLS = 8 };

/* The reruns' resolutions lie within this factor of the search's own. */
static const double RESOLUTION_SPREAD = 1.5;

/* A modularity is clearly higher by this, and by so many standard deviations of the rewired graphs'. */
static const double LEAST_EXCESS = 0.02;
static const double DEVIATIONS = 2;

labelling search_perturbed(arena *host, const judged_graph *judged, double resolution, int32_t number)
{
    sparsum_communities_options quick;
    sparsum_communities_options_init(&quick, sizeof quick);
    quick.effort = SPARSUM_EFFORT_FAST;
    quick.objective = judged->search.objective;
    quick.resolution = resolution * (quick.objective == SPARSUM_CPM ? PERTURBED_WEIGHT : 1);
    listed_graph graph = *judged->graph;
    graph.edges.perturbation = random_mix(random_mix(host->context->seed) + (uint64_t)number);
    return graph_search(host, &graph, &quick, NULL);
}

static void add_rerun(arena *scratch, labelling own, labelling again, float *confidences, float *stabilities)
{
    const int32_t *sizes = group_sizes(scratch, own);
    const int32_t *new_sizes = group_sizes(scratch, again);
    const int32_t *shared = shared_rows(scratch, own, again);
    float *best = arena_take(scratch, own.groups, sizeof *best);
    for (int32_t row = 0; best && row < own.rows; row++) {
        double size = sizes[own.labels[row]];
        double new_size = new_sizes[again.labels[row]];
        confidences[row] += (float)(size > 1 ? (shared[row] - 1) / (size - 1) : new_size == 1) / RERUNS;
        best[own.labels[row]] =
            fmaxf(best[own.labels[row]], (float)(shared[row] / (size + new_size - shared[row])));
    }
    for (int32_t row = 0; best && row < own.rows; row++)
        stabilities[row] += best[own.labels[row]] / RERUNS;
}

/* `sums` are zeros for each group, and are so again afterwards. */
static double margin_of(const csr *adjacent, const int32_t *labels, int32_t vertex, double *sums)
{
    int64_t begin = adjacent->offsets[vertex];
    int64_t end = adjacent->offsets[vertex + 1];
    for (int64_t at = begin; at < end; at++)
        sums[labels[adjacent->indices[at]]] += adjacent->values[at];
    double at_home = sums[labels[vertex]];
    double rival = 0;
    sums[labels[vertex]] = 0;
    for (int64_t at = begin; at < end; at++) {
        double *sum = &sums[labels[adjacent->indices[at]]];
        rival = *sum > rival ? *sum : rival;
        *sum = 0;
    }
    return rival > 0 ? at_home / (at_home + rival) : 1;
}

static void weigh_by_margins(arena *scratch, const judged_graph *judged, float *confidences)
{
    listed_graph borders = graph_at_borders(scratch, judged->graph, judged->groups);
    csr adjacent = graph_adjacency(scratch, &borders);
    int64_t groups = judged->groups.groups;
    int threads = context_threads(scratch->context, adjacent.entries, larger(THREAD_EDGES, groups));
    double *sums = arena_take(scratch, threads * groups, sizeof *sums);
    PARALLEL_FOR(threads, schedule(dynamic, 1024))
    for (int32_t vertex = 0; vertex < (sums ? adjacent.rows : 0); vertex++)
        confidences[vertex] *=
            (float)margin_of(&adjacent, judged->groups.labels, vertex, sums + omp_get_thread_num() * groups);
}

static void judge_vertices(sparsum_context *context, const judged_graph *judged, float *confidences,
                           float *stabilities)
{
    arena scratch = arena_in(context, ON_HOST);
    for (int32_t rerun = 0; rerun < RERUNS && context_ok(context); rerun++) {
        double resolution =
            judged->search.resolution * pow(RESOLUTION_SPREAD, 2.0 * rerun / (RERUNS - 1) - 1);
        add_rerun(&scratch, judged->groups, search_perturbed(&scratch, judged, resolution, rerun),
                  confidences, stabilities);
        arena_release(&scratch);
    }
    weigh_by_margins(&scratch, judged, confidences);
    arena_release(&scratch);
}

/* The first rewired graph. Shuffling keeps one core busy, so it is made beside the searches on a GPU. */
typedef struct rewiring {
    sparsum_context context;
    arena memory;
    listed_graph graph;
    background thread;
} rewiring;

static void rewire(void *data)
{
    rewiring *own = data;
    own->graph = graph_rewired(&own->memory, &own->graph, random_mix(own->context.seed));
}

/* The smaller the graph, the more its rewirings differ. `first` is NULL unless that one is made already. */
static null_test judge_modularity(sparsum_context *context, const judged_graph *judged,
                                  const listed_graph *first)
{
    sparsum_communities_options options = judged->search;
    options.levels = false;
    options.on_level = NULL;
    int64_t count = larger(smaller(NULL_EDGES / (judged->graph->edges.count + 1), MOST_NULLS), 1);
    double sums[2] = {0, 0};
    for (int64_t at = 0; at < count && context_ok(context); at++) {
        arena scratch = arena_in(context, ON_HOST);
        listed_graph rewired = at == 0 && first ? *first
                                                : graph_rewired(&scratch, judged->graph,
                                                                random_mix(context->seed) + (uint64_t)at);
        double modularity = 0;
        graph_search(&scratch, &rewired, &options, &modularity);
        sums[0] += modularity;
        sums[1] += modularity * modularity;
        arena_release(&scratch);
    }
    double mean = sums[0] / (double)count;
    double variance = fmax(sums[1] - sums[0] * mean, 0) / (double)larger(count - 1, 1);
    return (null_test){mean, judged->groups.groups > 1 &&
                                 judged->modularity > mean + LEAST_EXCESS + DEVIATIONS * sqrt(variance)};
}

null_test judge_groups(sparsum_context *context, const judged_graph *judged, float *confidences,
                       float *stabilities)
{
    rewiring first = {.context = {.threads = context->threads, .seed = context->seed},
                      .graph = *judged->graph};
    first.memory = arena_in(context_renew(&first.context), ON_HOST);
    bool aside = context->space == ON_GPU && context_ok(context);
    if (aside)
        background_start(&first.thread, true, rewire, &first);
    judge_vertices(context, judged, confidences, stabilities);
    background_wait(&first.thread);
    error_pass_on(context->error, first.context.error, NULL, 0);
    null_test test = judge_modularity(context, judged, aside ? &first.graph : NULL);
    arena_release(&first.memory);
    return test;
}
