/* What the sections of a page share. Each section fills its JSON object, or fails the context; the driver
 * then puts the reason in its place and goes on. A section calls the public functions with the options that
 * its command gives, so that the two agree. */
#pragma once

#include "cluster/groups.h"
#include "explore/page_data.h"
#include "table/table.h"

/* Groups that are described, the largest first. */
enum { SHOWN_GROUPS = 24, TYPICAL_MEMBERS = 5 };

/* Where rows are hidden, nothing is said of fewer than these together. */
enum { FEWEST_HIDDEN_ROWS = 5 };

typedef struct explorer {
    sparsum_context *context;
    sparsum_table *table;
    sparsum_explore_options options; /* with the kind */
    page_data page;
    json_t *gathered; /* all of it, in the end */
    arena host;
    csr cells;           /* with repeats added up */
    int32_t least_rows;  /* an item of fewer could tell of one row, and stays off the page; or 0 */
    int32_t *entries[2]; /* of each row and column */

    const sparsum_ids *named; /* those that the names are for */
    item_names names;
    sparsum_axis labelled_axis;
    int32_t *labels; /* or NULL */
    sparsum_ids *label_words;

    /* From the map. */
    sparsum_axis mapped; /* a graph's vertices count as columns */
    sparsum_groups *groups;
    sparsum_partition partition;
    int32_t *sizes;            /* of the members: their entries, or their degrees */
    struct edge_counts *edges; /* of a graph */
    bool *drawn;
    int32_t drawn_count;
    int32_t typical[SHOWN_GROUPS][TYPICAL_MEMBERS]; /* -1 where there are fewer */
} explorer;

void explore_data(explorer *job, json_t *section);
void explore_map(explorer *job, json_t *section);
void explore_groups(explorer *job, json_t *section);
void explore_neighbors(explorer *job, json_t *section);
void explore_parts(explorer *job, json_t *section);
void explore_recommending(explorer *job, json_t *section);
void explore_rules(explorer *job, json_t *section);
void explore_network(explorer *job, json_t *section);

static inline bool is_graph(const explorer *job)
{
    return job->options.kind == SPARSUM_KIND_GRAPH;
}

/* Adds "sparsum COMMAND DATA OPTIONS" to the section's commands. */
void add_command(explorer *job, json_t *section, const char *command, const char *options, ...)
    __attribute__((format(printf, 4, 5)));

/* The same cells under another weighting, as a table keeps one. NULL after a failure. */
sparsum_table *weighted_table(explorer *job, sparsum_weighting weighting);

/* Runs `cluster`, and adds its command with these `flags`. Without `groups` it only adds that. */
sparsum_status cluster_table(explorer *job, json_t *section, const sparsum_cluster_options *options,
                             const char *flags, sparsum_groups **groups);

/* Fills `top` with up to `count` of the highest, and returns how many are above 0. */
int32_t pick_highest(arena *host, const int32_t *scores, int32_t among, int32_t count, int32_t *top);

/* How many of these sizes are 0, 1, 2, 3 to 4, 5 to 8 and so on; with their median and the largest. */
json_t *spread_of_sizes(explorer *job, const int32_t *sizes, int32_t count);
