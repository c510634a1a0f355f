/* The section `groups`: those of the map, and where that shows items, also those of the rows, of which
 * nothing but sums is told. */
#include "explore/descriptions.h"
#include "explore/labels.h"

static json_t *typical_members(explorer *job, int32_t shown)
{
    const sparsum_groups *groups = job->groups;
    json_t *lists = json_array();
    for (int32_t group = 0; group < shown; group++) {
        json_t *list = json_array();
        for (const int32_t *member = job->typical[group];
             member < job->typical[group] + TYPICAL_MEMBERS && *member >= 0; member++) {
            bool second = *member >= groups->ids->count;
            page_append(
                &job->page, list,
                json_integer(page_id(&job->page, job->mapped, second ? groups->second_ids : groups->ids,
                                     *member - (second ? groups->ids->count : 0))));
        }
        page_append(&job->page, lists, list);
    }
    return lists;
}

static json_t *tell_groups(explorer *job, const sparsum_groups *groups, sparsum_axis axis)
{
    page_data *page = &job->page;
    const sparsum_groups_summary *found = &groups->summary;
    bool is_mapped = groups == job->groups;
    int32_t shown = (int32_t)smaller(found->count, SHOWN_GROUPS);
    while (!is_mapped && shown > 0 && found->sizes[shown - 1] < FEWEST_HIDDEN_ROWS)
        shown--;
    json_t *grouping =
        json_pack("{s:s, s:i, s:i, s:i, s:f, s:f, s:b, s:f, s:s, s:o, s:o}", "of",
                  axis == SPARSUM_ROWS ? "rows" : "columns", "members", found->members, "count", found->count,
                  "shown", shown, "modularity", found->modularity, "nullModularity", found->null_modularity,
                  "structure", found->structure, "stability", found->stability, "recipe", groups->recipe,
                  "sizes", page_integers(page, found->sizes, shown), "stabilities",
                  page_floats(page, found->stabilities, shown));
    if (is_mapped)
        page_put(page, grouping, "typical", typical_members(job, shown));
    if (axis == SPARSUM_ROWS)
        describe_groups(job, groups, shown, is_mapped, grouping);
    if (job->labels && job->labelled_axis == axis)
        page_put(page, grouping, "labels", cross_table(job, groups, shown));
    return grouping;
}

void explore_groups(explorer *job, json_t *section)
{
    page_put(&job->page, section, "mapped", tell_groups(job, job->groups, job->mapped));
    if (is_graph(job))
        add_command(job, section, "communities", "%s--confidence",
                    job->table->kinds == IDS_MAY_DIFFER ? "--unipartite " : "");
    else
        cluster_table(job, section, NULL, job->page.hides_rows ? "--of columns" : "--markers markers.csv",
                      NULL);
    sparsum_groups *of_rows = NULL;
    if (job->page.hides_rows &&
        cluster_table(job, section, NULL, "--markers markers.csv", &of_rows) == SPARSUM_OK)
        page_put(&job->page, section, "ofRows", tell_groups(job, of_rows, SPARSUM_ROWS));
    sparsum_groups_free(of_rows);
}
