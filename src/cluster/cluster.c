/* sparsum_cluster: weight, embed, link each row to its nearest, and find that graph's communities. */
#include <math.h>
#include <stdio.h>

#include "cluster/gaps.h"
#include "cluster/groups.h"
#include "cluster/levels.h"
#include "cluster/map.h"
#include "cluster/points.h"
#include "dist/communicator.h"
#include "dist/placement.h"
#include "neighbors/nearest.h"
#include "runtime/options.h"

enum { USUAL_NEIGHBORS = 50, MAP_NEIGHBORS = 15 };

static const double USUAL_RESOLUTION = 0.5;

/* Neighbours of pure noise can form tight patches too, but other ones in each rerun. */
static const double LEAST_STABILITY = 0.6;

#define OPTIONS_TYPE sparsum_cluster_options
DEFINE_OPTIONS(cluster,
               {OPTION(of), AXIS_WORDS(SPARSUM_ROWS, SPARSUM_COLUMNS),
                .help = "what to group (default rows)"},
               {OPTION(rank), OPTION_RANK, 1, SPARSUM_MAX_RANK,
                .help = "the components of the embedding (default 30, or fewer in a small table)"},
               {OPTION_NAMED("neighbors", k), INTEGER_FROM(1), .letter = 'k', .keyword = "k",
                .help = "neighbours for each (default 50, or fewer in a small table)"},
               {OPTION(resolution), NUMBER_FROM(0), -1,
                .help = "higher gives smaller groups (default 0.5; lower in few dimensions)"},
               {OPTION(levels), OPTION_FLAG, .help = "add nested groups, from coarse to fine"},
               {OPTION(map), OPTION_FLAG, .help = "add x and y, which place similar ones together"})

/* What is found for the points. The rows without one are added at the end. */
typedef struct clusterer {
    sparsum_cluster_options options;
    arena host;
    points all;
    listed_graph graph, map_graph;
    judged_graph judged;
    nested_levels nested;
    null_test test;
    bool is_flat, has_gaps;
    int32_t empty_rows;
    float *confidences, *stabilities, *places;
} clusterer;

static void link_points(clusterer *job)
{
    const points *all = &job->all;
    int64_t k =
        job->options.k ? job->options.k : (int64_t)fmin(USUAL_NEIGHBORS, ceil(1.2 * sqrt(all->count)));
    job->options.k = (int32_t)larger(smaller(k, all->count - 1), 1);
    neighbor_lists nearest;
    search_nearest(job->host.context,
                   &(nearest_request){all->vectors, all->count, all->width, job->options.k, NULL, NULL,
                                      all->count, false},
                   &nearest);
    job->graph = graph_of_neighbors(&job->host, &nearest, all, job->options.k);
    if (job->options.map)
        job->map_graph =
            graph_of_neighbors(&job->host, &nearest, all, (int32_t)smaller(job->options.k, MAP_NEIGHBORS));
    arena_release(&nearest.memory);
}

static void group_points(clusterer *job)
{
    sparsum_context *context = job->host.context;
    judged_graph *judged = &job->judged;
    judged->graph = &job->graph;
    sparsum_communities_options_init(&judged->search, sizeof judged->search);
    judged->search.resolution = USUAL_RESOLUTION;
    job->is_flat = context_ok(context) && !job->all.are_counts && fills_few_dimensions(context, &job->all);
    double of_gaps = job->is_flat
                         ? resolution_of_gaps(context, &job->all, job->options.k, &job->graph, judged->search)
                         : 0;
    job->has_gaps = of_gaps > 0;
    if (job->options.resolution < 0)
        job->options.resolution = job->has_gaps ? of_gaps : USUAL_RESOLUTION;
    judged->search.resolution = job->options.resolution;
    judged->groups = graph_search(&job->host, &job->graph, &judged->search, &judged->modularity);
    job->confidences = arena_take(&job->host, job->all.count, sizeof(float));
    job->stabilities = arena_take(&job->host, job->all.count, sizeof(float));
    job->places = arena_take(&job->host, job->options.map ? 2LL * job->all.count : 0, sizeof(float));
    if (!context_ok(context))
        return;
    job->test = judge_groups(context, judged, job->confidences, job->stabilities);
    if (job->options.levels)
        job->nested = find_levels(&job->host, judged);
    if (job->options.map)
        draw_map(context, &job->graph, &job->map_graph, judged->groups, job->places);
}

/* The empty rows are one more group. */
static labelling label_rows(const clusterer *job, labelling of_points, int32_t *labels)
{
    labelling all = {labels, job->all.cells.rows, of_points.groups + (job->empty_rows > 0)};
    for (int32_t row = 0; labels && row < all.rows; row++)
        labels[row] = job->all.of_rows[row] < 0 ? of_points.groups : of_points.labels[job->all.of_rows[row]];
    if (job->all.count < all.rows)
        number_by_size(job->host.context, all);
    return all;
}

static void spread_to_rows(const points *all, const float *of_points, float otherwise, float *to)
{
    for (int32_t row = 0; row < all->cells.rows; row++)
        to[row] = all->of_rows[row] < 0 ? otherwise : of_points[all->of_rows[row]];
}

/* The empty rows lie in a corner. */
static void place_rows(const clusterer *job, float *places)
{
    for (int64_t axis = 0; axis < 2; axis++) {
        const float *own = job->places + axis * job->all.count;
        float lowest = 0;
        for (int32_t point = 0; point < job->all.count; point++)
            lowest = fminf(lowest, own[point]);
        spread_to_rows(&job->all, own, 1.1F * lowest - 1, places + axis * job->all.cells.rows);
    }
}

static bool has_structure(const clusterer *job, const sparsum_groups *groups)
{
    sparsum_context *context = job->host.context;
    if (job->is_flat)
        return job->has_gaps && job->judged.groups.groups > 1;
    return job->test.passed && groups->summary.stability >= LEAST_STABILITY &&
           (!job->all.are_counts || counts_differ(context, &job->all.cells, groups->main));
}

static void fill_groups(clusterer *job, sparsum_groups *groups)
{
    sparsum_context *context = job->host.context;
    const points *all = &job->all;
    for (int32_t row = 0; row < all->cells.rows; row++)
        job->empty_rows += all->of_rows[row] < 0;
    groups->main = label_rows(job, job->judged.groups, groups->main.labels);
    for (int32_t level = 0; level < job->nested.count; level++) {
        labelling own = job->nested.levels[level];
        label_rows(job, own,
                   groups_add_level(context, groups, own.groups + (job->empty_rows > 0),
                                    job->nested.resolutions[level]));
    }
    float *stabilities = arena_take(&job->host, all->cells.rows, sizeof *stabilities);
    if (!stabilities)
        return;
    spread_to_rows(all, job->confidences, 0, groups->confidences);
    spread_to_rows(all, job->stabilities, 1, stabilities);
    if (groups->places)
        place_rows(job, groups->places);
    groups_sum_up(context, groups, stabilities);
    groups->marked_by_mean =
        !all->are_counts && all->cells.entries >= (int64_t)all->cells.rows * all->cells.columns / 2;
    groups->markers =
        find_markers(context, &all->cells, groups->marked_by_mean, groups->main, &groups->marker_count);
    sparsum_groups_summary *summary = &groups->summary;
    summary->empty_rows = job->empty_rows;
    summary->stability = 0;
    for (int32_t point = 0; point < all->count; point++)
        summary->stability += (double)job->stabilities[point] / all->count;
    summary->modularity = job->judged.modularity;
    summary->null_modularity = job->test.modularity;
    summary->structure = has_structure(job, groups);
    snprintf(groups->recipe, sizeof groups->recipe, "%s; %d neighbour%s; resolution %.3g", all->recipe,
             job->options.k, job->options.k == 1 ? "" : "s", job->options.resolution);
}

static sparsum_groups *cluster(clusterer *job, sparsum_table *table)
{
    sparsum_context *context = job->host.context;
    job_counts before = context->jobs;
    job->all = find_points(&job->host, table, job->options.of, job->options.rank);
    if (job->all.count == 0)
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "the values are all 0 or all alike, so there is nothing to cluster");
    if (context_ok(context))
        link_points(job);
    device_cache *cache = graph_keep_on_device(context, &job->graph);
    group_points(job);
    device_cache_drop(context, cache);
    device_report_since(context, before);
    sparsum_groups *groups = groups_new(context, job->all.cells.rows, true, job->options.map);
    if (context_ok(context)) {
        groups->members_are_items = job->options.of == SPARSUM_COLUMNS;
        groups->ids = ids_share(table->ids[job->options.of]);
        groups->items = ids_share(table->ids[!job->options.of]);
        fill_groups(job, groups);
    }
    return groups;
}

sparsum_status sparsum_cluster(sparsum_context *context, sparsum_table *table,
                               const sparsum_cluster_options *options, sparsum_groups **groups,
                               sparsum_error *error)
{
    if (!context || !table || !groups)
        return fail_null(error);
    call own = comm_call_begin(context, PHASE_COMPUTE, error);
    clusterer job = {.host = arena_in(context, ON_HOST)};
    *groups = options_take(&cluster_options, options, &job.options, context->error) == SPARSUM_OK
                  ? cluster(&job, table)
                  : NULL;
    csr_release(&job.all.cells);
    arena_release(&job.host);
    return groups_finish(comm_call_end(own), groups);
}
