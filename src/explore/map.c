/* The section `map`: the groups of one axis, and as many of its members as a page can hold. */
#include <math.h>

#include "base/random.h"
#include "base/top_list.h"
#include "communities/two_sides.h"
#include "explore/edges.h"
#include "explore/labels.h"

enum { MOST_POINTS = 100000 };

static sparsum_status find_groups(explorer *job, json_t *section)
{
    sparsum_context *context = job->context;
    if (!is_graph(job)) {
        sparsum_cluster_options options;
        sparsum_cluster_options_init(&options, sizeof options);
        options.of = job->mapped;
        options.levels = options.map = true;
        job->sizes = job->entries[job->mapped];
        return cluster_table(
            job, section, &options,
            job->mapped == SPARSUM_COLUMNS ? "--of columns --levels --map" : "--levels --map", &job->groups);
    }
    sparsum_communities_options options;
    sparsum_communities_options_init(&options, sizeof options);
    sparsum_partition_init(&job->partition, sizeof job->partition);
    options.levels = options.map = options.confidence = true;
    options.unipartite = kinds_by_shape(context, job->table) == IDS_MAY_DIFFER;
    add_command(job, section, "communities", "%s--confidence --levels --map",
                options.unipartite ? "--unipartite " : "");
    if (UNTIL_FAILURE(context_status(context),
                      sparsum_graph_groups(context, job->table, &options, &job->partition, &job->groups,
                                           context->error)) == SPARSUM_OK &&
        (job->edges = count_edges(job)))
        job->sizes = job->edges->degrees;
    return context_status(context);
}

/* An even sample, in the order of the members. */
static int32_t choose_points(explorer *job, int32_t least)
{
    int32_t members = job->groups->main.rows;
    int32_t candidates = 0;
    for (int32_t member = 0; member < members; member++)
        candidates += job->sizes[member] >= least;
    for (int32_t member = 0, left = candidates; member < members; member++) {
        if (job->sizes[member] < least)
            continue;
        job->drawn[member] =
            (int64_t)(random_mix((uint64_t)member + 1) % (uint64_t)left--) < MOST_POINTS - job->drawn_count;
        job->drawn_count += job->drawn[member];
    }
    return candidates;
}

/* Those with the most entries among the ones that stay with their group. */
static void find_typical(explorer *job, int32_t least)
{
    const sparsum_groups *groups = job->groups;
    uint64_t best[SHOWN_GROUPS][TYPICAL_MEMBERS] = {0};
    for (int32_t member = 0; member < groups->main.rows; member++)
        if (groups->main.labels[member] < SHOWN_GROUPS && job->sizes[member] >= least)
            top_offer(best[groups->main.labels[member]], TYPICAL_MEMBERS,
                      top_key(powf(groups->confidences[member], 2) * (float)job->sizes[member], member));
    for (int group = 0; group < SHOWN_GROUPS; group++) {
        top_sort(best[group], TYPICAL_MEMBERS);
        for (int at = 0; at < TYPICAL_MEMBERS; at++)
            job->typical[group][at] = best[group][at] ? top_index(best[group][at]) : -1;
    }
}

static json_t *numbers_of_points(explorer *job, const int32_t *numbers, int32_t count, int32_t added)
{
    arena scratch = arena_in(job->context, ON_HOST);
    int32_t *kept = arena_take(&scratch, job->drawn_count, sizeof *kept);
    for (int32_t member = 0, point = 0; kept && member < count; member++)
        if (job->drawn[member])
            kept[point++] = numbers[member] + added;
    json_t *made = kept ? page_integers(&job->page, kept, job->drawn_count) : NULL;
    arena_release(&scratch);
    return made;
}

void explore_map(explorer *job, json_t *section)
{
    sparsum_context *context = job->context;
    page_data *page = &job->page;
    if (find_groups(job, section) != SPARSUM_OK)
        return;
    if (is_graph(job))
        read_for_vertices(job);
    int32_t members = job->groups->main.rows;
    job->drawn = arena_take(&job->host, members, sizeof *job->drawn);
    if (!job->drawn)
        return;
    int32_t least = job->least_rows;
    int32_t candidates = choose_points(job, least);
    find_typical(job, least);
    sparsum_result *result = NULL;
    sparsum_groups_members(context, job->groups, &result, context->error);
    page_put(page, section, "table", page_table(page, &result, job->mapped, job->drawn));
    page_put(page, section, "members", json_integer(members));
    page_put(page, section, "candidates", json_integer(candidates));
    page_put(page, section, "leastSize", json_integer(least));
    page_put(page, section, "sizes", numbers_of_points(job, job->sizes, members, 0));
    page_put(page, section, "levels",
             page_integers(page, job->groups->level_groups, job->groups->summary.levels));
    if (job->labels && job->labelled_axis == job->mapped)
        page_put(page, section, "labels", numbers_of_points(job, job->labels, job->groups->ids->count, 1));
}
