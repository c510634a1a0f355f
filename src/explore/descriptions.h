/* What marks each group of rows. */
#pragma once

#include "explore/explorer.h"

/* Adds to `grouping` the markers of its first groups, the share of each such group that has each marker, and
 * the conjunction of markers that describes it best. With `drawn`, also which of the map's points have each
 * marker. */
void describe_groups(explorer *job, const sparsum_groups *groups, int32_t shown, bool drawn,
                     json_t *grouping);
