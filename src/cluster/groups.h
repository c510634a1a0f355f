/* What `cluster` and `communities` have found. A result is one more owner. */
#pragma once

#include "cluster/labels.h"
#include "cluster/markers.h"
#include "communities/footprint.h"
#include "table/ids/ids.h"

struct sparsum_groups {
    int owners;
    sparsum_groups_summary summary;
    bool of_graph;
    sparsum_ids *ids;        /* of the members; in a bipartite graph, of the first */
    sparsum_ids *second_ids; /* of a bipartite graph's other members, or NULL */
    sparsum_ids *items;      /* of the markers */
    bool members_are_items;  /* so names are for those, and not for the markers */
    labelling main;
    int32_t *levels[MOST_LEVELS];
    int32_t level_groups[MOST_LEVELS];
    double level_resolutions[MOST_LEVELS];
    float *confidences;  /* or NULL, like the next */
    float *places;       /* x for all, and then y */
    bool marked_by_mean; /* as for find_markers */
    marker *markers;
    int64_t marker_count;
    char recipe[192];
};

/* With zeros for the labels, and for the confidences and places if they are asked for. Free it in any case.
 */
sparsum_groups *groups_new(sparsum_context *context, int32_t members, bool confidence, bool map);

/* Adds a level with zeros for its labels, and returns those. */
int32_t *groups_add_level(sparsum_context *context, sparsum_groups *groups, int32_t count, double resolution);

/* Fills the sizes; and the groups' stabilities and their mean from those of the members, unless they are
 * NULL. */
void groups_sum_up(sparsum_context *context, sparsum_groups *groups, const float *stabilities);

/* Ends the making: frees them and leaves NULL unless `status`, which it returns, is fine. */
sparsum_status groups_finish(sparsum_status status, sparsum_groups **groups);
