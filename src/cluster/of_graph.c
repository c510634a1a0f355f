/* sparsum_communities and sparsum_graph_groups: a graph's communities, with their confidence and a map. */
#include "cluster/confidence.h"
#include "cluster/groups.h"
#include "cluster/map.h"
#include "dist/communicator.h"
#include "dist/placement.h"
#include "runtime/options.h"
#include "runtime/result.h"

static void copy_members(sparsum_context *context, const membership *found, sparsum_groups *groups)
{
    int64_t bytes = found->vertices * (int64_t)sizeof(int32_t);
    context_copy(context, groups->main.labels, found->columns[0], bytes);
    for (int32_t level = 1; level < found->count; level++) {
        int32_t count = 0;
        for (int32_t vertex = 0; vertex < found->vertices; vertex++)
            count = (int32_t)larger(count, found->columns[level][vertex] + 1);
        int32_t *labels = groups_add_level(context, groups, count, 0);
        if (labels)
            context_copy(context, labels, found->columns[level], bytes);
    }
}

static int32_t place_of(const membership *found, int32_t vertex)
{
    return found->places ? found->places[vertex] : vertex;
}

static void put_in_order(const membership *found, const float *searched, float *to)
{
    for (int32_t vertex = 0; to && vertex < found->vertices; vertex++)
        to[vertex] = searched[place_of(found, vertex)];
}

/* The edges have the search's order of the vertices. */
static void judge(arena *host, const table_communities *found, sparsum_groups *groups)
{
    sparsum_context *context = host->context;
    const membership *members = &found->members;
    int64_t count = members->vertices;
    listed_graph graph = graph_copy(host, &found->graph.source);
    judged_graph judged = {&graph, found->options, groups->main, found->partition.modularity};
    judged.groups.labels = arena_take(host, count, sizeof(int32_t));
    float *stabilities = arena_take(host, count, sizeof *stabilities);
    float *figures = arena_take(host, 4 * count, sizeof *figures); /* confidences, stabilities and places */
    if (!figures)
        return;
    for (int32_t vertex = 0; vertex < count; vertex++)
        judged.groups.labels[place_of(members, vertex)] = groups->main.labels[vertex];
    if (groups->places) {
        draw_map(context, &graph, &graph, judged.groups, figures + 2 * count);
        put_in_order(members, figures + 2 * count, groups->places);
        put_in_order(members, figures + 3 * count, groups->places + count);
    }
    if (groups->confidences) {
        device_cache *cache = graph_keep_on_device(context, judged.graph);
        null_test test = judge_groups(context, &judged, figures, figures + count);
        device_cache_drop(context, cache);
        groups->summary.null_modularity = test.modularity;
        groups->summary.structure = test.passed;
        put_in_order(members, figures, groups->confidences);
        put_in_order(members, figures + count, stabilities);
    }
    groups_sum_up(context, groups, groups->confidences ? stabilities : NULL);
}

static sparsum_groups *make_groups(sparsum_context *context, const sparsum_table *table,
                                   const table_communities *found)
{
    const membership *members = &found->members;
    sparsum_groups *groups =
        groups_new(context, members->vertices, found->options.confidence, found->options.map);
    if (!context_ok(context))
        return groups;
    groups->of_graph = groups->members_are_items = true;
    groups->ids = ids_share(members->ids ? members->ids : table->ids[SPARSUM_ROWS]);
    groups->second_ids = members->ids ? NULL : ids_share(table->ids[SPARSUM_COLUMNS]);
    groups->main.groups = found->partition.communities;
    groups->summary.modularity = found->partition.modularity;
    copy_members(context, members, groups);
    arena host = arena_in(context, ON_HOST);
    if (found->options.confidence || found->options.map)
        judge(&host, found, groups);
    else
        groups_sum_up(context, groups, NULL);
    arena_release(&host);
    return groups;
}

sparsum_status sparsum_graph_groups(sparsum_context *context, sparsum_table *table,
                                    const sparsum_communities_options *options, sparsum_partition *partition,
                                    sparsum_groups **groups, sparsum_error *error)
{
    if (!context || !table || !groups)
        return fail_null(error);
    call own = comm_call_begin(context, PHASE_COMPUTE, error);
    table_communities found;
    job_counts before = context->jobs;
    *groups = communities_of_table(context, table, options, &found) == SPARSUM_OK
                  ? make_groups(context, table, &found)
                  : NULL;
    communities_release(&found);
    device_report_since(context, before);
    if (comm_end(context) == SPARSUM_OK && partition)
        sized_copy_out(partition, partition->size, &found.partition, sizeof found.partition);
    return groups_finish(call_end(own), groups);
}

sparsum_status sparsum_communities(sparsum_context *context, sparsum_table *table,
                                   const sparsum_communities_options *options, sparsum_partition *partition,
                                   sparsum_result **result, sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    *result = NULL;
    call own = comm_call_begin(context, PHASE_COMPUTE, error);
    sparsum_groups *groups = NULL;
    UNTIL_FAILURE(sparsum_graph_groups(context, table, options, partition, &groups, context->error),
                  sparsum_groups_members(context, groups, result, context->error));
    sparsum_groups_free(groups);
    return result_finish(comm_call_end(own), result);
}
