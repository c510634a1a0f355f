/* In few dimensions, even one cloud of points has tight patches of neighbours, which no rewired graph has. */
#pragma once

#include "cluster/confidence.h"
#include "cluster/points.h"

/* Whether the points' graph is clearly easier to cut than that of one normal cloud with their covariance. */
bool has_gaps(sparsum_context *context, const points *all, int32_t k, const judged_graph *judged);
