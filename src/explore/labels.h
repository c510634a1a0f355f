/* The names and the known labels that come with a table. */
#pragma once

#include "explore/explorer.h"

/* Before any work, so that a wrong file is refused at once. */
void read_names_and_labels(explorer *job);

/* Once more for a graph, whose vertices are known only with its communities. */
void read_for_vertices(explorer *job);

/* The scores of groups against the labels, and how many of each shown group have each label. */
json_t *cross_table(explorer *job, const sparsum_groups *groups, int32_t shown);
