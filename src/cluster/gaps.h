/* In few dimensions, even one cloud of points has tight patches of neighbours, which no rewired graph has. */
#pragma once

#include "cluster/graphs.h"
#include "cluster/points.h"

/* They have few, or spread along only a few of theirs. There must be a point. */
bool fills_few_dimensions(const sparsum_context *context, const points *all);

/* The resolution, up to that of `options`, at which the points' graph is easiest to cut beside that of one
 * normal cloud with their covariance; or 0 if it is never clearly easier. */
double resolution_of_gaps(sparsum_context *context, const points *all, int32_t k, const listed_graph *own,
                          sparsum_communities_options options);
